"""Finding, reading and merging kubeconfigs."""

import json
import os

import pytest

from support.kubeconfigs import CONTEXT, ClientFailed, list_with_api
from support.loopback_cluster import AUTHORITY
from talos_tenants.encoding import b64
from talos_tenants.live.client import Api
from talos_tenants.spec.problems import Refused
from talos_tenants.yaml_text import dump
from talos_tenants_cli.sandbox.authority import issue


def use(monkeypatch, *files):
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))


def test_a_user_in_a_second_file_is_found(station, list_namespaces, monkeypatch):
    config = station.config()
    users = {"users": config.pop("users")}
    use(monkeypatch, station.file("a", dump(config)), station.file("b", dump(users)))
    list_namespaces()
    assert station.authorizations == ["Bearer inline"]


@pytest.mark.parametrize(
    "text",
    ["", "# nothing\n", "{}", "clusters: null\nusers: null\n"],
    ids=["empty", "comment", "{}", "nulls"],
)
def test_a_first_file_without_entries_is_skipped(station, list_namespaces, monkeypatch, text):
    use(monkeypatch, station.file("first", text), station.write())
    assert list_namespaces() == ["default"]


def test_missing_blank_and_repeated_paths_are_skipped(station, list_namespaces, monkeypatch):
    use(monkeypatch, station.folder / "missing", "", station.write(), station.write())
    assert list_namespaces() == ["default"]


def test_of_two_users_of_one_name_the_first_wins_whole(station, list_namespaces, monkeypatch):
    second = station.file("second", dump(station.config({"token": "second", "as": "other"})))
    use(monkeypatch, station.write({"token": "first"}), second)
    list_namespaces()
    assert station.authorizations == ["Bearer first"]
    assert "Impersonate-User" not in station.server.seen[0].headers


def test_relative_paths_start_at_the_file_of_their_entry(station, list_namespaces, monkeypatch):
    pair = issue("CN=alice", AUTHORITY)
    config = station.config(
        {"client-certificate": "crt", "client-key": "../users/key", "tokenFile": "token"},
        {"certificate-authority-data": None, "certificate-authority": "ca"},
    )
    station.file("ca", AUTHORITY.certificate)
    for name, text in {"crt": pair.certificate, "key": pair.key, "token": "filed\n"}.items():
        station.file(f"users/{name}", text)
    station.file("users/config", dump({"users": config.pop("users")}))
    station.file("config", dump(config))
    use(monkeypatch, ".kube/config", ".kube/users/config")
    list_namespaces()
    assert (station.server.seen[0].common_name, station.authorizations) == ("alice", ["Bearer filed"])


def test_json_with_tabs_is_read(station, list_namespaces):
    station.file("config", json.dumps(station.config(), indent="\t"))
    assert list_namespaces() == ["default"]


def test_only_the_first_yaml_document_is_read(station, list_namespaces):
    station.file("config", dump(station.config()) + "---\n" + dump(station.config({"token": "second"})))
    list_namespaces()
    assert station.authorizations == ["Bearer inline"]


@pytest.mark.parametrize("word", ["2026-01-31", "12:30:45", "="])
def test_a_bare_word_that_go_reads_as_text_is_text(station, list_namespaces, word):
    station.file("config", dump(station.config()).replace("inline", word))
    list_namespaces()
    assert station.authorizations == [f"Bearer {word}"]


def test_null_and_unknown_fields_are_ignored(station, list_namespaces):
    station.write({"token": "inline", "exec": None, "as-groups": None, "colour": "blue"})
    assert list_namespaces() == ["default"]


def test_base64_over_several_lines_is_read(station, list_namespaces):
    data = b64(AUTHORITY.certificate)
    station.write(cluster={"certificate-authority-data": f"{data[:64]}\n{data[64:]}\n"})
    assert list_namespaces() == ["default"]


def test_an_unusable_entry_of_another_context_does_no_harm(station, list_namespaces):
    config = station.config()
    config["users"].append({"name": "other", "user": {"client-certificate": "missing", "exec": {}}})
    station.file("config", dump(config))
    assert list_namespaces() == ["default"]


def test_a_name_twice_in_one_file_is_refused(station, list_namespaces):
    config = station.config()
    station.file("config", dump({**config, "users": config["users"] * 2}))
    with pytest.raises(ClientFailed, match=r"duplicate|twice"):
        list_namespaces()


def test_a_missing_context_is_refused_with_the_known_ones(station):
    station.write()
    with pytest.raises(Refused, match=f"has no context other .it has: {CONTEXT}") as refused:
        Api.connect("other")
    assert refused.value.problems[0].rule == "management-cluster"


@pytest.mark.parametrize(
    ("section", "named"), [("clusters", "no cluster cluster"), ("users", "no user user")]
)
def test_a_context_that_names_a_missing_entry_is_refused(station, section, named):
    station.file("config", dump({**station.config(), section: []}))
    with pytest.raises(ClientFailed, match=named):
        list_with_api()


@pytest.mark.parametrize(
    "text", ["users: [{token: hidden", "- hidden", "users: hidden"], ids=["syntax", "list", "wrong type"]
)
def test_a_broken_file_is_named_and_not_quoted(station, text):
    path = station.file("config", text)
    with pytest.raises(ClientFailed, match=f"{path} is not a whole kubeconfig") as failed:
        list_with_api()
    assert "hidden" not in str(failed.value)
