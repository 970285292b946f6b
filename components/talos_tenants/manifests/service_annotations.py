"""What the annotations of a load balancer's Service ask of the management cluster's controllers."""

import re
from collections.abc import Iterator, Mapping
from ipaddress import IPv6Address, ip_address
from typing import Any

# These must match whole texts, and are in the syntax that Python and the API server's CEL share.
ADDRESS_KEY = r"(.*[-./_]|.*loadbalancer)?(ips?|ipv[46]|(ip-?)?address(es)?|vip)"
NOT_ADDRESS_KEY = r".*(shared-ip|private-ip|disable-ipv6|use-.*)"
HOST_KEY = r".*(hostnames?|hosts?|domains?|fqdns?|dns-?names?|aliases)"
NOTE_KEY = r"(app|kubectl)\.kubernetes\.io/.*|kubernetes\.io/description"
PLAINLY_A_HOST = r"([-a-z0-9*]+\.){2,}(com|org|net|io)\.?"
WORD = r"""[^\s,;"'=\[\]{}]+"""
_LONGEST_HOST = 254
"""With its last dot. No controller can publish a longer word."""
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
    "harvesterhci.io",
    "civo.com",
    "f5.com",
    "vmware.com",
    "citrix.com",
    "kubesphere.io",
    "k8c.io",
)
"""Of load balancers, DNS controllers and meshes. A key of any other domain is taken for a note."""
CONTROLLER_KEY = rf"([^/]*\.)?({'|'.join(map(re.escape, _CONTROLLER_DOMAINS))})(/.*)?"


def _address(word: str) -> str | None:
    try:
        address = ip_address(word)
    except ValueError:
        return None
    return str(address.ipv4_mapped or address) if isinstance(address, IPv6Address) else str(address)


def _lists_endpoints(key: str) -> bool:
    key = key.lower()
    is_of_addresses = re.fullmatch(ADDRESS_KEY, key) and not re.fullmatch(NOT_ADDRESS_KEY, key)
    return bool(is_of_addresses or re.fullmatch(HOST_KEY, key))


def endpoints_in(annotations: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key with a host or address that it asks for, in one spelling."""
    for key, value in annotations.items():
        for word in re.findall(WORD, str(value).lower()):
            if len(word) > _LONGEST_HOST:
                continue
            if address := _address(word):
                yield key, address
            elif re.fullmatch(PLAINLY_A_HOST, word) or (_lists_endpoints(key) and re.search("[.:*]", word)):
                yield key, word.rstrip(".")


def is_an_instruction(key: str, value: Any) -> bool:
    """Whether a controller acts on it in a way that `hosts` and `addresses` do not cover."""
    if not re.fullmatch(CONTROLLER_KEY, key.lower()) or re.fullmatch(NOTE_KEY, key.lower()):
        return False
    names_only_endpoints = len([*endpoints_in({key: value})]) == len(re.findall(r"[^\s,]+", str(value)))
    return not (_lists_endpoints(key) and names_only_endpoints)
