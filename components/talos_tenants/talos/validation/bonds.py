"""A bond's options, in the main document and in a BondConfig."""

from collections.abc import Iterator

from talos_tenants.talos.validation.shapes import (
    Checked,
    Fault,
    Fields,
    ListOf,
    Required,
    all_of,
    at_most_one,
)
from talos_tenants.talos.validation.values import (
    ADDRESS,
    FLAG,
    TEXT,
    TEXTS,
    UINT8,
    UINT16,
    UINT32,
    one_in_any_case,
    one_of,
)
from talos_tenants.trees import Tree

_LACP = "802.3ad"
_BALANCING = ("balance-tlb", "balance-alb")
_WITH_ARP = ("balance-rr", "active-backup", "balance-xor", "broadcast")
_MODES = (*_WITH_ARP, _LACP, *_BALANCING)
_CHOICES = {
    "adSelect": ("stable", "bandwidth", "count"),
    "arpAllTargets": ("any", "all"),
    "arpValidate": ("none", "active", "backup", "all", "filter", "filter-active", "filter-backup"),
    "lacpRate": ("slow", "fast"),
    "primaryReselect": ("always", "better", "failure"),
    "xmitHashPolicy": ("layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4"),
}
_FAIL_OVER = ("none", "active", "follow")
_NUMBERS: Fields = {
    "adActorSysPrio": UINT16,
    "adUserPortKey": UINT16,
    "allSlavesActive": UINT8,
    "arpInterval": UINT32,
    "downdelay": UINT32,
    "lpInterval": UINT32,
    "miimon": UINT32,
    "minLinks": UINT32,
    "numPeerNotif": UINT8,
    "packetsPerSlave": UINT32,
    "updelay": UINT32,
}
_MODES_OF_OPTION = {
    "adActorSysPrio": (_LACP,),
    "adUserPortKey": (_LACP,),
    "lacpRate": (_LACP,),
    "arpInterval": _WITH_ARP,
    "arpValidate": _WITH_ARP,
    "primary": ("active-backup", *_BALANCING),
    "tlbDynamicLb": _BALANCING,
}

DEVICE_SELECTOR: Fields = {
    "busPath": TEXT,
    "driver": TEXT,
    "hardwareAddr": TEXT,
    "pciID": TEXT,
    "permanentAddr": TEXT,
    "physical": FLAG,
}


def _options_fit_the_mode(bond: Tree) -> Iterator[Fault]:
    mode = bond.get("mode") or "balance-rr"
    for option, modes in _MODES_OF_OPTION.items():
        if bond.get(option) and mode not in modes:
            yield Fault((option,), f"needs the mode {' or '.join(modes)}. Set that, or remove this.")
    if (bond.get("packetsPerSlave") or 0) > 1 and mode != "balance-rr":
        yield Fault(("packetsPerSlave",), "needs the mode balance-rr. Set that, or remove this.")
    for option in ("adActorSystem", "arpIPTarget"):
        if bond.get(option):
            yield Fault((option,), "Talos does not support this here. Remove it, or use a BondConfig.")


def _delays_fit_the_monitor(bond: Tree) -> Iterator[Fault]:
    for option in ("updelay", "downdelay"):
        if bond.get(option) and (not bond.get("miimon") or bond[option] % bond["miimon"]):
            yield Fault((option,), "must be a multiple of miimon. Set both.")


INTERFACE_BOND = Checked(
    {
        **_NUMBERS,
        **{key: one_of(*names) for key, names in _CHOICES.items()},
        "adActorSystem": TEXT,
        "arpIPTarget": TEXTS,
        "deviceSelectors": ListOf(DEVICE_SELECTOR),
        "failOverMac": one_of(*_FAIL_OVER),
        "interfaces": TEXTS,
        "mode": one_of(*_MODES),
        "peerNotifyDelay": UINT32,
        "primary": TEXT,
        "resendIgmp": UINT32,
        "tlbDynamicLb": UINT8,
        "useCarrier": FLAG,
    },
    all_of(at_most_one("interfaces", "deviceSelectors"), _options_fit_the_mode, _delays_fit_the_monitor),
)

DOCUMENT_BOND: Fields = {
    **_NUMBERS,
    **{key: one_in_any_case(*names) for key, names in _CHOICES.items()},
    "adLACPActive": one_in_any_case("on", "off"),
    "arpIpTargets": ListOf(ADDRESS),
    "bondMode": Required(one_in_any_case(*_MODES)),
    "failOverMac": one_of(*_FAIL_OVER, "0", "1", "2"),
    "links": Required(TEXTS),
    "missedMax": UINT8,
    "nsIp6Targets": ListOf(ADDRESS),
    "peerNotifDelay": UINT32,
    "resendIGMP": UINT32,
    "tlbLogicalLb": UINT8,
    "useCarrier": FLAG,
}
