"""What the annotations of a load balancer's Service ask of the management cluster's controllers."""

import re
from collections.abc import Iterator, Mapping
from ipaddress import IPv6Address, ip_address
from typing import Any

_ADDRESS_KEY = re.compile(r"(.*[-./_]|.*loadbalancer)?(ips?|ipv[46]|(ip-?)?address(es)?|vip)")
_NOT_ADDRESS_KEYS = re.compile(r".*(shared-ip|private-ip|disable-ipv6|use-.*)")
_HOST_KEY = re.compile(r".*(hostnames?|hosts?|domains?|fqdns?|dns-?names?|aliases)")
_PLAINLY_A_HOST = re.compile(r"([-a-z0-9*]+\.){2,}(com|org|net|io)\.?")
_CONTROLLER_DOMAINS = (
    "kubernetes.io",
    "k8s.io",
    "k8s.aws",
    "cilium.io",
    "io.cilium",
    "metallb.io",
    "metallb.universe.tf",
    "kube-vip.io",
    "projectcalico.org",
    "purelb.io",
    "loxilb.io",
    "ovn.org",
    "antrea.io",
    "hetzner.cloud",
    "cloud.google.com",
    "gke.io",
    "openstack.org",
    "oraclecloud.com",
    "digitalocean.com",
    "cozystack.io",
    "coredns.io",
    "tailscale.com",
    "openshift.io",
    "istio.io",
    "linkerd.io",
)
"""Of load balancers, DNS controllers and meshes. A key of any other domain is taken for a note."""


def _address(word: str) -> str | None:
    try:
        address = ip_address(word)
    except ValueError:
        return None
    return str(address.ipv4_mapped or address) if isinstance(address, IPv6Address) else str(address)


def _lists_endpoints(key: str) -> bool:
    key = key.lower()
    is_of_addresses = _ADDRESS_KEY.fullmatch(key) and not _NOT_ADDRESS_KEYS.fullmatch(key)
    return bool(is_of_addresses or _HOST_KEY.fullmatch(key))


def endpoints_in(annotations: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key with a host or address that it asks for, in one spelling."""
    for key, value in annotations.items():
        for word in re.findall(r"""[^\s,;"'=\[\]{}]+""", str(value).lower()):
            if address := _address(word):
                yield key, address
            elif _PLAINLY_A_HOST.fullmatch(word) or (_lists_endpoints(key) and re.search("[.:*]", word)):
                yield key, word.rstrip(".")


def is_an_instruction(key: str, value: Any) -> bool:
    """Whether a controller acts on it in a way that `hosts` and `addresses` do not cover."""
    domain = key.lower().partition("/")[0]
    if not any(domain == known or domain.endswith(f".{known}") for known in _CONTROLLER_DOMAINS):
        return False
    if domain == "app.kubernetes.io" or key == "kubernetes.io/description":
        return False
    names_only_endpoints = len([*endpoints_in({key: value})]) == len(re.findall(r"[^\s,]+", str(value)))
    return not (_lists_endpoints(key) and names_only_endpoints)
