"""Credentials that stand in a kubeconfig or in files beside it."""

import pytest

from support.kubeconfigs import CONTEXT, ClientFailed, list_with_api
from support.loopback_cluster import AUTHORITY, ApiServer
from talos_tenants.encoding import b64
from talos_tenants.live.client import NAMESPACE, Api
from talos_tenants_cli.sandbox.authority import client_user, issue

ALICE = client_user(issue("CN=alice", AUTHORITY))


def test_an_inline_certificate_is_presented(station, list_namespaces):
    station.write(ALICE)
    list_namespaces()
    assert (station.server.seen[0].common_name, station.authorizations) == ("alice", [None])


def test_a_username_and_password_are_sent_as_basic_auth(station, list_namespaces):
    station.write({"username": "alice", "password": "pä:ss"})
    list_namespaces()
    assert station.authorizations == [f"Basic {b64('alice:pä:ss')}"]


def test_a_token_file_wins_over_an_inline_token(station, list_namespaces):
    station.write({"token": "inline", "tokenFile": str(station.file("token", "filed\n"))})
    list_namespaces()
    assert station.authorizations == ["Bearer filed"]


def test_an_inline_token_stands_in_for_a_missing_token_file(station, list_namespaces):
    station.write({"token": "inline", "tokenFile": "missing"})
    list_namespaces()
    assert station.authorizations == ["Bearer inline"]


def test_a_rotated_token_file_is_read_again(station):
    station.write({"tokenFile": str(station.file("token", "old"))})
    api = Api.connect(CONTEXT)
    api.items(NAMESPACE)
    station.file("token", "new")
    api.items(NAMESPACE)
    assert station.authorizations == ["Bearer old", "Bearer new"]


def test_impersonation_is_sent_as_headers(station, list_namespaces):
    extra = {"example.com/scope%": ["a", "b"]}
    station.write({**ALICE, "as": "bob", "as-uid": "7", "as-groups": ["dev", "ops"], "as-user-extra": extra})
    list_namespaces()
    headers = station.server.seen[0].headers
    assert (headers["Impersonate-User"], headers["Impersonate-Uid"]) == ("bob", "7")
    assert headers.get_all("Impersonate-Group") == ["dev", "ops"]
    assert headers.get_all("Impersonate-Extra-example.com%2Fscope%25") == ["a", "b"]


def test_an_impersonated_name_beyond_ascii_is_sent_as_utf8(station, list_namespaces):
    station.write({**ALICE, "as": "zoë"})
    list_namespaces()
    assert station.server.seen[0].headers["Impersonate-User"].encode("latin-1").decode() == "zoë"


@pytest.mark.parametrize("scheme", ["http://", ""], ids=["http", "no scheme"])
def test_a_server_without_tls_gets_no_credentials(station, list_namespaces, scheme):
    station.server = station.start(ApiServer(station.home, certified_for=()))
    station.write(cluster={"server": f"{scheme}127.0.0.1:{station.server.server_port}"})
    list_namespaces()
    assert station.authorizations == [None]


UNUSABLE = {
    "token and password": ({"token": "hidden", "username": "a", "password": "hidden"}, "token and username"),
    "groups without a user": ({"token": "hidden", "as-groups": ["dev"]}, "need `as`"),
    "certificate without a key": ({**ALICE, "client-key-data": ""}, "needs client-key"),
    "key twice": ({**ALICE, "client-key": "config"}, "client-key and client-key-data"),
    "key that is no key": ({**ALICE, "client-key-data": b64("hidden")}, "certificate and key"),
    "key that is no base64": ({**ALICE, "client-key-data": "hidden!"}, "client-key-data"),
    "missing token file": ({"tokenFile": "missing"}, "missing cannot be read"),
    "token of two lines": ({"token": "hidden\nhidden"}, "control character"),
    "token that is a list": ({"token": ["hidden"]}, "token"),
    "removed provider": ({"auth-provider": {"name": "gcp"}}, "exec plugin"),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_an_unusable_user_sends_nothing(station, list_namespaces, case):
    station.write(UNUSABLE[case][0])
    with pytest.raises(ClientFailed):
        list_namespaces()
    assert not station.server.seen


@pytest.mark.parametrize("case", UNUSABLE)
def test_an_unusable_user_is_explained_and_not_quoted(station, case):
    user, cause = UNUSABLE[case]
    station.write(user)
    with pytest.raises(ClientFailed, match=cause) as failed:
        list_with_api()
    assert "hidden" not in str(failed.value)
