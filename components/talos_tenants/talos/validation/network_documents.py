"""The document kinds that configure the network."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from talos_tenants.talos.validation.bonds import DOCUMENT_BOND
from talos_tenants.talos.validation.cel import LINK_SELECTOR
from talos_tenants.talos.validation.machine_network import KUBESPAN_SWITCHES, SMALLEST_KUBESPAN_MTU
from talos_tenants.talos.validation.main_document import HOST_DNS
from talos_tenants.talos.validation.shapes import (
    Changed,
    Checked,
    Fault,
    Fields,
    ListOf,
    MapOf,
    Required,
    Shape,
    Since,
    at_most_one,
    is_unknown_offline,
)
from talos_tenants.talos.validation.values import (
    ADDRESS,
    ADDRESS_AND_PORT,
    ADDRESS_FILTER,
    FLAG,
    HEX,
    INT,
    PERIOD,
    PREFIX,
    TEXT,
    TEXTS,
    UINT32,
    WIREGUARD_KEY,
    address_of,
    as_text,
    is_on,
    matching,
    one_in_any_case,
    text,
    whole,
)
from talos_tenants.trees import Tree

_RESERVED_PRIORITIES = (0, 32500, 32766, 32767)
_NUMBERED_TABLES = [str(number) for number in range(1, 253)]
_NAMED_TABLES = ["unspec", "default", "main", "local"]


def _port_range(value: Any) -> tuple[int, int]:
    if type(value) is int:
        return value, value
    match = re.fullmatch(r"([0-9]{1,5})-([0-9]{1,5})", as_text(value))
    return (int(match[1]), int(match[2])) if match else (-1, -1)


def _ports_are_apart(ports: list[Any]) -> Iterator[Fault]:
    ranges = sorted(_port_range(port) for port in ports if port is not None and not is_unknown_offline(port))
    if not all(0 <= low <= high <= 65535 for low, high in ranges):
        yield Fault((), "each must be a port with no quotes, or a range like 30000-32767.")
    elif any(later[0] <= earlier[1] for earlier, later in pairwise(ranges)):
        yield Fault((), "two of these overlap. Name each port once.")


def _duid_goes_with_its_kind(dhcp: Tree) -> Iterator[Fault]:
    if bool(dhcp.get("duidRaw")) != (as_text(dhcp.get("clientIdentifier")).lower() == "duid"):
        yield Fault((), "duidRaw and `clientIdentifier: duid` go together. Set both, or neither.")


def _has_one_source_of_names(config: Tree) -> Iterator[Fault]:
    is_automatic = as_text(config.get("auto", "off")).lower() != "off"
    if not is_automatic and not config.get("hostname"):
        yield Fault((), "needs `auto: stable` or a hostname. Add one.")
    elif is_automatic and config.get("hostname"):
        yield Fault(("hostname",), 'Talos refuses this beside auto. Remove one, or set `auto: "off"`.')


def _rule_has_an_effect(rule: Tree) -> Iterator[Fault]:
    has_table = as_text(rule.get("table", "unspec")).lower() != "unspec"
    if not has_table and as_text(rule.get("action", "unspec")).lower() in ("unspec", "unicast"):
        yield Fault((), "needs a table, or an action that drops packets. Add one.")
    if rule.get("fwMask") and not rule.get("fwMark"):
        yield Fault(("fwMask",), "needs fwMark beside it. Add that.")


def _encryption_names_its_server(server: Tree) -> Iterator[Fault]:
    if bool(server.get("tlsServerName")) != (as_text(server.get("protocol")).lower() in ("dot", "doh")):
        yield Fault((), "tlsServerName goes with the protocol DoT or DoH. Set both, or neither.")


def _host_dns_is_on(host_dns: Tree) -> Iterator[Fault]:
    for key in ("forwardKubeDNSToHost", "resolveMemberNames"):
        if is_on(host_dns.get(key)) and not is_on(host_dns.get("enabled")):
            yield Fault((key,), "needs `enabled: true` beside it. Add that.")


def _secure_time_has_names(ntp: Tree) -> Iterator[Fault]:
    if is_on(ntp.get("useNTS")) and any(map(ADDRESS.accepts, ntp.get("servers") or ())):
        yield Fault(("servers",), "NTS needs host names. Replace the IP addresses.")


def _is_host_name(name: str) -> bool:
    return len(name) <= 253 and 0 < len(name.partition(".")[0]) <= 63


def _is_priority(name: str) -> bool:
    return (
        bool(re.fullmatch("[0-9]{1,10}", name))
        and int(name) < 2**32
        and int(name) not in _RESERVED_PRIORITIES
    )


_NAME: Fields = {"name": Required(TEXT)}
_REAL_ADDRESS = text("an IP address", lambda value: "/" not in value and not address_of(value).is_unspecified)
_REAL_PREFIX = text(
    "an address with its prefix length, like 192.0.2.0/24. A default route has no destination",
    lambda value: "/" in value and not address_of(value).is_unspecified,
)
_TABLE = text(
    "a number from 1 to 252, or main",
    lambda value: value.lower() in (*_NUMBERED_TABLES, *_NAMED_TABLES),
    blank_is_omitted=False,
)
_ROUTE: Fields = {
    "destination": _REAL_PREFIX,
    "gateway": _REAL_ADDRESS,
    "metric": UINT32,
    "mtu": UINT32,
    "source": _REAL_ADDRESS,
    "table": _TABLE,
}
_LINK: Fields = {
    **_NAME,
    "addresses": ListOf({"address": Required(_REAL_PREFIX), "routePriority": UINT32}),
    "mtu": UINT32,
    "multicast": FLAG,
    "routes": ListOf(_ROUTE),
    "up": FLAG,
}
_DHCP: Fields = {
    **_NAME,
    "clientIdentifier": one_in_any_case("none", "mac", "duid"),
    "duidRaw": HEX,
    "ignoreHostname": FLAG,
    "routeMetric": UINT32,
}
_RINGS: Fields = {
    "cqe-size": UINT32,
    "rx": UINT32,
    "rx-buf-len": UINT32,
    "rx-jumbo": UINT32,
    "rx-mini": UINT32,
    "rx-push": FLAG,
    "tcp-data-split": FLAG,
    "tx": UINT32,
    "tx-push": FLAG,
    "tx-push-buf-len": UINT32,
}
_NAME_SERVER: Fields = {
    "address": ADDRESS,
    "protocol": Since("v1.14.0", one_in_any_case("Do53", "DoT", "DoH")),
    "tlsServerName": Since("v1.14.0", TEXT),
}
_CHECKED_NAME_SERVER = Checked({**_NAME_SERVER, "address": Required(ADDRESS)}, _encryption_names_its_server)
_PEER: Fields = {
    "allowedIPs": ListOf(PREFIX),
    "endpoint": ADDRESS_AND_PORT,
    "persistentKeepaliveInterval": PERIOD,
    "presharedKey": WIREGUARD_KEY,
    "publicKey": Required(WIREGUARD_KEY),
}
_PORTS: Fields = {
    "ports": Required(Checked(TEXTS, _ports_are_apart)),
    "protocol": one_in_any_case("tcp", "udp", "icmp", "icmpv6"),
}
_ALIAS_NAME = Changed("v1.13.0", TEXT, matching("a name, or one that ends in %d", "[^%]+(%d)?"))
_WAKE_ON = one_in_any_case("phy", "unicast", "multicast", "broadcast", "magic", "magicsecure", "filter")

LINK_DOCUMENTS: dict[str, Shape] = {
    "BondConfig": {**_LINK, **DOCUMENT_BOND, "hardwareAddr": HEX},
    "BridgeConfig": {
        **_LINK,
        "hardwareAddr": HEX,
        "links": TEXTS,
        "stp": {"enabled": FLAG},
        "vlan": {"filtering": FLAG},
    },
    "DummyLinkConfig": {**_LINK, "hardwareAddr": HEX},
    "LinkConfig": _LINK,
    "VLANConfig": {
        **_LINK,
        "parent": Required(TEXT),
        "vlanID": Required(whole(1, 4094)),
        "vlanMode": one_in_any_case("802.1q", "802.1ad"),
    },
    "VRFConfig": Since(
        "v1.13.0",
        {
            **_LINK,
            "hardwareAddr": HEX,
            "links": TEXTS,
            "table": Required(text("a number from 1 to 252", lambda value: value in _NUMBERED_TABLES)),
        },
    ),
    "WireguardConfig": {
        **_LINK,
        "firewallMark": INT,
        "listenPort": whole(0, 65535),
        "peers": ListOf(_PEER),
        "privateKey": Required(WIREGUARD_KEY),
    },
}

NETWORK_DOCUMENTS: dict[str, Shape] = {
    **LINK_DOCUMENTS,
    "BlackholeRouteConfig": Since("v1.13.0", {"metric": UINT32, "name": Required(PREFIX)}),
    "DHCPv4Config": Checked({**_DHCP, "ignoreRoutes": Since("v1.14.0", FLAG)}, _duid_goes_with_its_kind),
    "DHCPv6Config": Checked(_DHCP, _duid_goes_with_its_kind),
    "EthernetConfig": {
        **_NAME,
        "channels": {"combined": UINT32, "other": UINT32, "rx": UINT32, "tx": UINT32},
        "features": MapOf(FLAG),
        "rings": _RINGS,
        "wakeOnLan": ListOf(_WAKE_ON),
    },
    "HostnameConfig": Checked(
        {"auto": one_in_any_case("stable", "off"), "hostname": text("a host name", _is_host_name)},
        _has_one_source_of_names,
    ),
    "KubeSpanConfig": Since(
        "v1.13.0",
        {
            **KUBESPAN_SWITCHES,
            "filters": {"endpoints": ListOf(ADDRESS_FILTER), "excludeAdvertisedNetworks": ListOf(PREFIX)},
            "mtu": whole(SMALLEST_KUBESPAN_MTU, 2**32 - 1),
        },
    ),
    "KubeSpanEndpointsConfig": {"extraAnnouncedEndpoints": ListOf(ADDRESS_AND_PORT)},
    "LinkAliasConfig": {
        "name": Required(_ALIAS_NAME),
        "selector": Required({"match": Required(LINK_SELECTOR)}),
    },
    "NetworkDefaultActionConfig": {"ingress": one_in_any_case("accept", "block")},
    "NetworkRuleConfig": {
        **_NAME,
        "ingress": ListOf({"except": PREFIX, "subnet": Required(PREFIX)}),
        "portSelector": Required(_PORTS),
    },
    "ResolverConfig": {
        "hostDNS": Since("v1.14.0", Checked(HOST_DNS, _host_dns_is_on)),
        "nameservers": ListOf(Changed("v1.14.0", _NAME_SERVER, _CHECKED_NAME_SERVER)),
        "searchDomains": {"disableDefault": FLAG, "domains": TEXTS},
    },
    "RoutingRuleConfig": Since(
        "v1.13.0",
        Checked(
            {
                "action": one_in_any_case(
                    "unicast", "blackhole", "unreachable", "prohibit", also=("unspec",)
                ),
                "dst": PREFIX,
                "fwMark": UINT32,
                "fwMask": UINT32,
                "iifName": TEXT,
                "name": Required(text("a priority from 1 to 32765, other than 32500", _is_priority)),
                "oifName": TEXT,
                "src": PREFIX,
                "table": _TABLE,
            },
            _rule_has_an_effect,
        ),
    ),
    "StaticHostConfig": {"hostnames": Required(TEXTS), "name": Required(ADDRESS)},
    "TCPProbeConfig": Since(
        "v1.13.0",
        {
            **_NAME,
            "endpoint": Required(TEXT),
            "failureThreshold": whole(0, 2**63 - 1),
            "interval": PERIOD,
            "timeout": PERIOD,
        },
    ),
    "TimeSyncConfig": Checked(
        {
            "bootTimeout": PERIOD,
            "enabled": FLAG,
            "ntp": Checked({"servers": TEXTS, "useNTS": Since("v1.14.0", FLAG)}, _secure_time_has_names),
            "ptp": {"devices": TEXTS},
        },
        at_most_one("ntp", "ptp"),
    ),
}
