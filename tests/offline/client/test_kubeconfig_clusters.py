"""The way to the server: its URL, its certificate and proxies."""

import ssl

import httpx2
import pytest

from support.kubeconfigs import ClientFailed, list_with_api
from support.loopback_cluster import AUTHORITY, ApiServer, Proxy, SocksHandler
from talos_tenants.encoding import b64
from talos_tenants.live.connection.proxies import proxy_for
from talos_tenants_cli.sandbox.authority import issue

NAME = "api.cluster.test"
"""Only the tests' proxies are asked for it."""
UNSPECIFIED = "0.0.0.0"
"""Leads to loopback, and yet is not exempt from proxies as 127.0.0.1 is."""
NO_CA = {"certificate-authority-data": None}


@pytest.fixture
def named(station):
    station.server = station.start(ApiServer(station.home, certified_for=[NAME]))
    return station.server


@pytest.fixture
def proxy(station, named):
    return station.start(Proxy(station.home, named))


def write_for(station, host, cluster=None):
    server = {"server": f"https://{host}:{station.server.server_port}", "tls-server-name": NAME}
    station.write(cluster={**server, **(cluster or {})})


@pytest.mark.parametrize("ending", ["", "/", "?ignored=1"])
def test_a_path_in_the_server_url_is_a_prefix(station, list_namespaces, ending):
    station.server.prefix = "/k8s/clusters/c-1"
    station.write(cluster={"server": f"{station.server.url}/k8s/clusters/c-1{ending}"})
    assert list_namespaces() == ["default"]


def test_tls_server_name_is_the_name_that_is_verified(station, named, list_namespaces):
    station.write(cluster={"tls-server-name": NAME})
    assert list_namespaces() == ["default"]


@pytest.mark.parametrize(
    "cluster",
    [
        {"tls-server-name": "other.test"},
        {"certificate-authority-data": b64(issue("CN=other").certificate)},
        NO_CA,
        {"insecure-skip-tls-verify": True},
        {"certificate-authority": "config"},
        {"certificate-authority-data": b64("no PEM")},
        {**NO_CA, "certificate-authority": "missing"},
    ],
    ids=["other name", "other CA", "no CA", "insecure with a CA", "CA twice", "broken CA", "missing CA"],
)
def test_without_sound_trust_nothing_is_sent(station, list_namespaces, cluster):
    station.write(cluster=cluster)
    with pytest.raises(ClientFailed, match="certificate"):
        list_namespaces()
    assert not station.server.seen


def test_insecure_skip_tls_verify_takes_any_certificate(station, named, list_namespaces):
    station.write(cluster={**NO_CA, "insecure-skip-tls-verify": True})
    assert list_namespaces() == ["default"]


def test_without_a_ca_the_systems_are_trusted(station, list_namespaces, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(station.file("system", AUTHORITY.certificate)))
    station.write(cluster=NO_CA)
    assert list_namespaces() == ["default"]


def test_disable_compression_asks_for_no_gzip(station, list_namespaces):
    station.write(cluster={"disable-compression": True})
    list_namespaces()
    assert "gzip" not in station.server.seen[0].headers.get("Accept-Encoding", "")


def test_proxy_url_is_used_despite_no_proxy(station, proxy, list_namespaces, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    write_for(station, "127.0.0.1", {"proxy-url": proxy.url})
    list_namespaces()
    assert set(proxy.hosts) == {"127.0.0.1"}


def test_a_password_in_proxy_url_goes_to_the_proxy_alone(station, proxy, list_namespaces):
    write_for(station, "127.0.0.1", {"proxy-url": proxy.url.replace("//", "//alice:a%40b@")})
    list_namespaces()
    assert proxy.authorization == f"Basic {b64('alice:a@b')}"
    assert "Proxy-Authorization" not in station.server.seen[0].headers


def test_an_https_proxy_is_verified_by_the_clusters_ca(station, list_namespaces):
    proxy = station.start(Proxy(station.home, station.server, certified_for=["127.0.0.1"]))
    station.write(cluster={"proxy-url": proxy.url})
    list_namespaces()
    assert proxy.hosts


def test_a_socks5_proxy_is_given_the_servers_name(station, named, list_namespaces):
    proxy = station.start(Proxy(station.home, named, SocksHandler))
    write_for(station, "localhost", {"proxy-url": f"socks5://127.0.0.1:{proxy.server_port}"})
    list_namespaces()
    assert set(proxy.hosts) == {"localhost"}


def test_a_proxy_url_of_another_scheme_is_refused_and_not_quoted(station):
    station.write(cluster={"proxy-url": "ftp://alice:hidden@127.0.0.1"})
    with pytest.raises(ClientFailed, match="proxy-url") as failed:
        list_with_api()
    assert "hidden" not in str(failed.value)


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy"])
@pytest.mark.parametrize("scheme", ["http://", ""], ids=["http", "no scheme"])
def test_the_environments_proxy_is_used(station, proxy, list_namespaces, monkeypatch, variable, scheme):
    monkeypatch.setenv(variable, f"{scheme}127.0.0.1:{proxy.server_port}")
    write_for(station, NAME)
    list_namespaces()
    assert set(proxy.hosts) == {NAME}


@pytest.mark.parametrize(
    ("variable", "host"),
    [("HTTPS_PROXY", "127.0.0.1"), ("HTTP_PROXY", UNSPECIFIED), ("ALL_PROXY", UNSPECIFIED)],
)
def test_a_variable_that_does_not_apply_is_ignored(
    station, proxy, list_namespaces, monkeypatch, variable, host
):
    monkeypatch.setenv(variable, proxy.url)
    write_for(station, host)
    assert (list_namespaces(), proxy.hosts) == (["default"], [])


@pytest.mark.parametrize(
    ("no_proxy", "proxied"),
    [
        ("*", False),
        (f"other.test, {UNSPECIFIED}", False),
        (f"{UNSPECIFIED}/8", False),
        (f"{UNSPECIFIED}:{{port}}", False),
        (f"{UNSPECIFIED}:1", True),
        ("10.0.0.0/8,::1", True),
    ],
)
def test_no_proxy_exempts_matching_addresses(station, proxy, list_namespaces, monkeypatch, no_proxy, proxied):
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", no_proxy.format(port=station.server.server_port))
    write_for(station, UNSPECIFIED)
    assert (list_namespaces(), bool(proxy.hosts)) == (["default"], proxied)


@pytest.mark.parametrize(
    ("no_proxy", "host", "proxied"),
    [
        ("Cluster.test", "cluster.test", False),
        ("cluster.test", NAME, False),
        (".cluster.test", NAME, False),
        ("*.cluster.test", NAME, False),
        ("cluster.test:443", NAME, False),
        ("fd00::/8", "[fd00::1]", False),
        ("[fd00::1]:443", "[fd00::1]", False),
        (".cluster.test", "cluster.test", True),
        ("luster.test", NAME, True),
        ("cluster.test:6443", NAME, True),
    ],
)
def test_no_proxy_exempts_matching_hosts(station, monkeypatch, no_proxy, host, proxied):
    """Without kubectl or a request, since a direct connection would leave this machine."""
    monkeypatch.setenv("HTTPS_PROXY", station.server.url)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (
        bool(proxy_for(httpx2.URL(f"https://{host}"), "", ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))) == proxied
    )
