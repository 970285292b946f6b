"""The `oidc` auth provider."""

from urllib.parse import parse_qsl

import jwt
import pytest

from support.kubeconfigs import ClientFailed, list_with_api
from support.loopback_cluster import AUTHORITY, Issuer
from talos_tenants.encoding import b64
from talos_tenants.yaml_text import load_all

EXPIRED, FRESH = (jwt.encode({"exp": expiry}, None, "none") + "AA" for expiry in (1, 1 << 35))


@pytest.fixture
def issuer(station):
    return station.start(Issuer(station.home, {"id_token": FRESH, "refresh_token": "next"}))


def write(station, issuer, changes=None):
    config = {
        "idp-issuer-url": issuer.url,
        "idp-certificate-authority-data": b64(AUTHORITY.certificate),
        "client-id": "cli",
        "client-secret": "hidden",
        "id-token": EXPIRED,
        "refresh-token": "hidden",
    }
    return station.write({"auth-provider": {"name": "oidc", "config": {**config, **(changes or {})}}})


def test_a_valid_id_token_is_sent_without_asking_the_issuer(station, issuer, list_namespaces):
    write(station, issuer, {"id-token": FRESH})
    list_namespaces()
    assert (station.authorizations, issuer.seen) == ([f"Bearer {FRESH}"], [])


def test_an_expired_id_token_is_refreshed(station, issuer, list_namespaces):
    write(station, issuer)
    list_namespaces()
    (asked,) = issuer.seen
    assert dict(parse_qsl(asked.body.decode())) == {"grant_type": "refresh_token", "refresh_token": "hidden"}
    assert asked.headers["Authorization"] == f"Basic {b64('cli:hidden')}"
    assert station.authorizations == [f"Bearer {FRESH}"]


def test_refreshed_tokens_are_saved_in_the_kubeconfig(station, issuer, list_namespaces):
    path = write(station, issuer)
    path.chmod(0o600)
    list_namespaces()
    saved = load_all(path.read_text())[0]["users"][0]["user"]["auth-provider"]["config"]
    assert (saved["id-token"], saved["refresh-token"], path.stat().st_mode & 0o777) == (FRESH, "next", 0o600)
    assert list_namespaces() == ["default"]
    assert len(issuer.seen) == 1


def test_an_issuer_that_refuses_basic_auth_gets_the_client_in_the_form(station, issuer, list_namespaces):
    issuer.takes_basic_auth = False
    write(station, issuer)
    list_namespaces()
    assert dict(parse_qsl(issuer.seen[-1].body.decode()))["client_id"] == "cli"


def test_an_expired_id_token_without_a_refresh_token_fails(station, issuer, list_namespaces):
    write(station, issuer, {"refresh-token": ""})
    with pytest.raises(ClientFailed, match="refresh-token"):
        list_namespaces()


def test_a_refused_refresh_quotes_no_secret_and_leaves_the_file(station, issuer):
    issuer.tokens = {}
    before = write(station, issuer).read_text()
    with pytest.raises(ClientFailed, match=r"HTTP 400.*Sign in again") as failed:
        list_with_api()
    assert "hidden" not in str(failed.value)
    assert (station.folder / "config").read_text() == before


def test_a_locked_kubeconfig_fails_before_the_refresh_token_is_spent(station, issuer, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    write(station, issuer)
    lock = station.file("config.lock", "")
    with pytest.raises(ClientFailed, match=str(lock)):
        list_with_api()
    assert (issuer.seen, lock.exists()) == ([], True)
