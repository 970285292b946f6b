"""`machine.network`."""

from collections.abc import Iterator
from typing import Any

from talos_tenants.talos.validation.bonds import DEVICE_SELECTOR, INTERFACE_BOND
from talos_tenants.talos.validation.shapes import (
    ANYTHING,
    Checked,
    Fault,
    Fields,
    ListOf,
    Required,
    Since,
    all_of,
    at_least_one,
    at_most_one,
    items_of,
)
from talos_tenants.talos.validation.values import (
    ADDRESS,
    ADDRESS_FILTER,
    ADDRESS_OR_PREFIX,
    DURATION,
    FLAG,
    HOST_AND_PORT,
    INT,
    PREFIX,
    TEXT,
    TEXTS,
    UINT16,
    UINT32,
    WIREGUARD_KEY,
    as_text,
    is_on,
)
from talos_tenants.trees import Tree, dig

SMALLEST_KUBESPAN_MTU = 1280
KUBESPAN_SWITCHES: Fields = {
    "advertiseKubernetesNetworks": FLAG,
    "allowDownPeerBypass": FLAG,
    "enabled": FLAG,
    "harvestExtraEndpoints": FLAG,
}
NO_SHARED_ADDRESS = "only control planes can share an IP address, since etcd elects its holder. Remove it."


def _no_shared_address(_: Any) -> Iterator[Fault]:
    yield Fault((), NO_SHARED_ADDRESS)


def _selects_something(selector: Tree) -> Iterator[Fault]:
    if all(value in (None, "") for value in selector.values()):
        yield Fault((), "is empty. Give it a driver, a hardwareAddr or `physical: true`.")


def _members_are_plain(network: Tree) -> Iterator[Fault]:
    """The links of a bond or a bridge."""
    interfaces = items_of(network, "interfaces")
    masters: dict[str, Any] = {}
    for index, interface in interfaces:
        group = "bridge" if "bridge" in interface else "bond"
        for member in map(as_text, dig(interface, group, "interfaces", default=())):
            if masters.setdefault(member, interface.get("interface")) != interface.get("interface"):
                message = "one of these is in another bond or bridge too. Keep it in one."
                yield Fault(("interfaces", index, group, "interfaces"), message)
    for index, interface in interfaces:
        is_addressed = is_on(interface.get("dhcp")) or interface.get("cidr") or interface.get("addresses")
        if is_addressed and as_text(interface.get("interface")) in masters:
            message = "is in a bond or a bridge, and so can have no address. Give it to that instead."
            yield Fault(("interfaces", index), message)


def _kubespan_has_room(kubespan: Tree) -> Iterator[Fault]:
    if is_on(kubespan.get("enabled")) and 0 < (kubespan.get("mtu") or 0) < SMALLEST_KUBESPAN_MTU:
        yield Fault(("mtu",), f"must be {SMALLEST_KUBESPAN_MTU} or more.")


_ADDRESSING: Fields = {
    "addresses": ListOf(ADDRESS_OR_PREFIX),
    "cidr": ADDRESS_OR_PREFIX,
    "dhcp": FLAG,
    "dhcpOptions": {"duidv6": TEXT, "ipv4": FLAG, "ipv6": FLAG, "routeMetric": UINT32},
    "vip": Checked(ANYTHING, _no_shared_address),
}
_ROUTE: Fields = {"gateway": ADDRESS, "metric": UINT32, "mtu": UINT32, "network": PREFIX, "source": ADDRESS}
_VLAN_ROUTE: Fields = {**_ROUTE, "gateway": TEXT, "network": TEXT, "source": TEXT}
"""Talos does not look at these addresses until it adds the route."""
_VLAN = Checked(
    {**_ADDRESSING, "mtu": UINT32, "routes": ListOf(_VLAN_ROUTE, takes_no_null=True), "vlanId": UINT16},
    at_most_one("addresses", "cidr"),
)
_PEER: Fields = {
    "allowedIPs": ListOf(PREFIX),
    "endpoint": HOST_AND_PORT,
    "persistentKeepaliveInterval": DURATION,
    "publicKey": Required(WIREGUARD_KEY),
}
_INTERFACE = Checked(
    {
        **_ADDRESSING,
        "bond": INTERFACE_BOND,
        "bridge": {"interfaces": TEXTS, "stp": {"enabled": FLAG}, "vlan": {"vlanFiltering": FLAG}},
        "bridgePort": {"master": TEXT},
        "deviceSelector": Checked(DEVICE_SELECTOR, _selects_something),
        "dummy": FLAG,
        "ignore": FLAG,
        "interface": TEXT,
        "mtu": INT,
        "routes": ListOf(Checked(_ROUTE, at_least_one("network", "gateway")), takes_no_null=True),
        "vlans": ListOf(_VLAN, takes_no_null=True),
        "wireguard": {
            "firewallMark": INT,
            "listenPort": INT,
            "peers": ListOf(_PEER, takes_no_null=True),
            "privateKey": Required(WIREGUARD_KEY),
        },
    },
    all_of(
        at_least_one("interface", "deviceSelector"),
        at_most_one("interface", "deviceSelector"),
        at_most_one("bond", "bridge"),
        at_most_one("addresses", "cidr"),
    ),
)
_KUBESPAN_FILTERS: Fields = {
    "endpoints": ListOf(ADDRESS_FILTER),
    "excludeAdvertisedNetworks": Since("v1.12.4", ListOf(PREFIX)),
}

MACHINE_NETWORK = Checked(
    {
        "disableSearchDomain": FLAG,
        "extraHostEntries": ListOf({"aliases": TEXTS, "ip": TEXT}, takes_no_null=True),
        "hostname": TEXT,
        "interfaces": ListOf(_INTERFACE, takes_no_null=True),
        "kubespan": Checked(
            {**KUBESPAN_SWITCHES, "filters": _KUBESPAN_FILTERS, "mtu": UINT32}, _kubespan_has_room
        ),
        "nameservers": TEXTS,
        "searchDomains": TEXTS,
    },
    _members_are_plain,
)
