"""Credentials that a program prints."""

import json
import os
import pty

import pytest

from support.kubeconfigs import (
    CONTEXT,
    V1,
    V1BETA1,
    ClientFailed,
    exec_credential,
    list_with_api,
    standard_input,
)
from support.loopback_cluster import AUTHORITY
from talos_tenants.encoding import b64
from talos_tenants.live.client import NAMESPACE, Api, ApiError
from talos_tenants_cli.sandbox.authority import client_user, issue

PRINTED = exec_credential(token="printed")
PAST, FUTURE = "2001-01-01T00:00:00Z", "2999-01-01T00:00:00+02:00"


def certificate_of(name, **status):
    pair = issue(f"CN={name}", AUTHORITY)
    return exec_credential(clientCertificateData=pair.certificate, clientKeyData=pair.key, **status)


def exec_info(station):
    return json.loads(station.plugin_runs()[0]["KUBERNETES_EXEC_INFO"])


@pytest.fixture
def terminal(station):
    controller, device = pty.openpty()
    with standard_input(device):
        yield
    os.close(device)
    os.close(controller)


@pytest.mark.parametrize("version", [V1, V1BETA1])
def test_a_printed_token_is_sent(station, list_namespaces, version):
    plugin = station.plugin(exec_credential(version, token="printed"))
    station.write({"exec": {**plugin, "apiVersion": version}})
    list_namespaces()
    assert station.authorizations == ["Bearer printed"]
    assert exec_info(station) == {
        "apiVersion": version,
        "kind": "ExecCredential",
        "spec": {"interactive": False},
    }


def test_a_printed_certificate_is_presented(station, list_namespaces):
    station.write({"exec": station.plugin(certificate_of("alice"))})
    list_namespaces()
    assert (station.server.seen[0].common_name, station.authorizations) == ("alice", [None])


def test_output_in_yaml_is_read(station, list_namespaces):
    text = f"apiVersion: {V1}\nkind: ExecCredential\nstatus: {{token: printed}}"
    station.write({"exec": station.plugin(text)})
    list_namespaces()
    assert station.authorizations == ["Bearer printed"]


def test_the_plugin_gets_its_arguments_and_both_environments(station, list_namespaces, monkeypatch):
    monkeypatch.setenv("INHERITED", "yes")
    monkeypatch.setenv("REGION", "outer")
    given = {"args": ["a b", "$HOME"], "env": [{"name": "REGION", "value": "inner"}]}
    station.write({"exec": {**station.plugin(PRINTED), **given}})
    list_namespaces()
    run = station.plugin_runs()[0]
    assert (run["args"], run["REGION"], run["INHERITED"]) == (["a b", "$HOME"], "inner", "yes")


def test_provide_cluster_info_passes_the_cluster(station, list_namespaces):
    station.file("ca", AUTHORITY.certificate)
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "dc1", "port": 1}}
    cluster = {"certificate-authority-data": None, "certificate-authority": "ca", "extensions": [extension]}
    same = {"tls-server-name": "127.0.0.1", "disable-compression": True}
    station.write({"exec": {**station.plugin(PRINTED), "provideClusterInfo": True}}, {**cluster, **same})
    list_namespaces()
    assert exec_info(station)["spec"]["cluster"] == {
        "server": station.server.url,
        "certificate-authority-data": b64(AUTHORITY.certificate),
        "config": extension["extension"],
        **same,
    }


def test_a_relative_command_starts_at_the_kubeconfig(station, list_namespaces):
    station.write({"exec": {**station.plugin(PRINTED), "command": "./bin/plugin"}})
    assert list_namespaces() == ["default"]


def test_a_bare_command_is_found_on_the_callers_path(station, list_namespaces, monkeypatch):
    monkeypatch.setenv("PATH", str(station.folder / "bin"))
    given = {"command": "plugin", "env": [{"name": "PATH", "value": str(station.home)}]}
    station.write({"exec": {**station.plugin(PRINTED), **given}})
    assert list_namespaces() == ["default"]


def test_a_missing_plugin_fails_with_its_install_hint(station, list_namespaces):
    given = {"command": "no-such-plugin", "installHint": "Ask the platform team"}
    station.write({"exec": {**station.plugin(), **given}})
    with pytest.raises(ClientFailed, match=r"(?s)no-such-plugin.*Ask the platform team"):
        list_namespaces()


@pytest.mark.parametrize(
    "user", [{"token": "inline"}, client_user(issue("CN=alice", AUTHORITY))], ids=["token", "certificate"]
)
def test_beside_other_credentials_the_plugin_is_not_run(station, list_namespaces, user):
    station.write({**user, "exec": station.plugin(PRINTED)})
    list_namespaces()
    assert not station.plugin_runs()


@pytest.mark.parametrize(("mode", "interactive"), [("Never", False), ("IfAvailable", True), ("Always", True)])
def test_at_a_terminal_the_mode_decides_who_gets_it(station, list_namespaces, terminal, mode, interactive):
    station.write({"exec": {**station.plugin(PRINTED), "interactiveMode": mode}})
    list_namespaces()
    assert station.plugin_runs()[0]["terminal"] == exec_info(station)["spec"]["interactive"] == interactive


def test_v1beta1_without_a_mode_takes_the_terminal(station, list_namespaces, terminal):
    plugin = station.plugin(exec_credential(V1BETA1, token="printed"))
    station.write({"exec": {**plugin, "apiVersion": V1BETA1, "interactiveMode": None}})
    list_namespaces()
    assert station.plugin_runs()[0]["terminal"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"interactiveMode": "Always"}, "terminal"),
        ({"interactiveMode": None}, "interactiveMode"),
        ({"apiVersion": "client.authentication.k8s.io/v1alpha1"}, "apiVersion"),
    ],
    ids=["needs a terminal", "v1 without a mode", "v1alpha1"],
)
def test_an_unusable_plugin_is_not_run(station, list_namespaces, given, cause):
    station.write({"exec": {**station.plugin(PRINTED), **given}})
    with pytest.raises(ClientFailed, match=cause):
        list_namespaces()
    assert not station.plugin_runs()


BAD_OUTPUT = {
    "no document": "{hidden",
    "nothing": "",
    "no version": '{"status": {"token": "hidden"}}',
    "other version": exec_credential(V1BETA1, token="hidden"),
    "empty status": exec_credential(),
    "key alone": exec_credential(clientKeyData="hidden"),
    "no PEM": exec_credential(clientKeyData="hidden", clientCertificateData="hidden"),
    "bad expiry": exec_credential(token="hidden", expirationTimestamp="hidden"),
    "token of two lines": exec_credential(token="hidden\nhidden"),
}


@pytest.mark.parametrize("case", BAD_OUTPUT)
def test_bad_output_sends_nothing(station, list_namespaces, case):
    station.write({"exec": station.plugin(BAD_OUTPUT[case])})
    with pytest.raises(ClientFailed):
        list_namespaces()
    assert not station.server.seen


@pytest.mark.parametrize("case", BAD_OUTPUT)
def test_bad_output_is_not_quoted(station, capfd, case):
    station.write({"exec": station.plugin(BAD_OUTPUT[case])})
    with pytest.raises(ClientFailed) as failed:
        list_with_api()
    assert "hidden" not in f"{failed.value}{capfd.readouterr()}"


def test_a_failing_plugin_shows_its_code_and_its_stderr_alone(station, capfd):
    plugin = station.plugin(exec_credential(token="hidden"), code=3, says="Sign in first")
    station.write({"exec": {**plugin, "args": ["hidden"]}})
    with pytest.raises(ApiError, match="exit code 3") as failed:
        Api.connect(CONTEXT).items(NAMESPACE)
    shown = f"{failed.value}{capfd.readouterr()}"
    assert (failed.value.status, "Sign in first" in shown, "hidden" in shown) == (0, True, False)


def test_a_credential_that_has_not_expired_is_kept(station, list_namespaces):
    station.server.names = [f"n{number}" for number in range(501)]
    station.write({"exec": station.plugin(exec_credential(token="printed", expirationTimestamp=FUTURE))})
    list_namespaces()
    assert (len(station.server.seen), len(station.plugin_runs())) == (2, 1)


def test_two_connections_share_one_run(station):
    station.write({"exec": station.plugin(PRINTED)})
    list_with_api()
    list_with_api()
    assert len(station.plugin_runs()) == 1


def test_an_expired_certificate_is_replaced_on_a_new_connection(station):
    outputs = certificate_of("old", expirationTimestamp=PAST), certificate_of("new")
    station.write({"exec": station.plugin(*outputs)})
    api = Api.connect(CONTEXT)
    api.items(NAMESPACE)
    api.items(NAMESPACE)
    assert [seen.common_name for seen in station.server.seen] == ["old", "new"]


def test_a_rejected_token_is_replaced_and_the_request_repeated(station):
    station.server.failures = [(401, {})]
    station.write({"exec": station.plugin(exec_credential(token="old"), exec_credential(token="new"))})
    list_with_api()
    assert station.authorizations == ["Bearer old", "Bearer new"]


def test_a_second_rejection_is_final(station):
    station.server.failures = [(401, {})] * 3
    station.write({"exec": station.plugin(*(exec_credential(token=word) for word in "abc"))})
    with pytest.raises(ApiError) as failed:
        Api.connect(CONTEXT).items(NAMESPACE)
    assert (failed.value.status, len(station.server.seen)) == (401, 2)
