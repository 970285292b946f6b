"""Chooses a proxy by Go's rules. httpx2's differ on loopback, address ranges and ALL_PROXY."""

import os
import ssl
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from talos_tenants.live.connection.documents import Unusable

_DEFAULT_PORTS = {"http": 80, "https": 443}


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _exempts(entry: str, host: str, port: int) -> bool:
    if entry == "*":
        return True
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, only_port = entry.rpartition(":")
        if only_port not in ("", str(port)):
            return False
    if (address := _address(host)) is not None:
        try:
            return address in ip_network(entry.strip("[]"), strict=False)
        except ValueError:
            return False
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return host == entry or host.endswith(f".{entry}")


def _from_environment(url: httpx2.URL) -> str:
    address, port = _address(url.host), url.port or _DEFAULT_PORTS.get(url.scheme, 0)
    if url.host == "localhost" or (address is not None and address.is_loopback):
        return ""
    entries = filter(None, map(str.strip, _variable("NO_PROXY").lower().split(",")))
    if any(_exempts(entry, url.host, port) for entry in entries):
        return ""
    proxy = _variable(f"{url.scheme.upper()}_PROXY")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def proxy_for(url: httpx2.URL, proxy_url: str, trust: ssl.SSLContext) -> httpx2.Proxy | None:
    """As in Go, an https proxy is verified by the same authority as the server."""
    if not (chosen := proxy_url or _from_environment(url)):
        return None
    try:
        address = httpx2.URL(chosen)
        return httpx2.Proxy(address, ssl_context=trust if address.scheme == "https" else None)
    except (httpx2.InvalidURL, ValueError):
        # Not quoted, since it may hold a password.
        setting = "proxy-url" if proxy_url else f"{url.scheme.upper()}_PROXY"
        raise Unusable(f"{setting} is no http, https or socks5 URL") from None
