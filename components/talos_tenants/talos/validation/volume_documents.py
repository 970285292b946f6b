"""The document kinds that configure volumes."""

import re
from collections.abc import Iterator
from typing import Any

from talos_tenants.talos.validation.cel import DISK_SELECTOR, VOLUME_SELECTOR
from talos_tenants.talos.validation.encryption import VOLUME_ENCRYPTION
from talos_tenants.talos.validation.shapes import (
    Changed,
    Checked,
    Fault,
    Fields,
    Required,
    Shape,
    Since,
    all_of,
    at_least_one,
    items_of,
)
from talos_tenants.talos.validation.values import (
    FLAG,
    PERIOD,
    SIZE,
    TEN_SECONDS_OR_MORE,
    TEXT,
    as_text,
    bytes_of,
    is_on,
    is_size,
    matching,
    one_in_any_case,
    one_of,
    text,
    whole,
)
from talos_tenants.trees import Tree, dig

_SYSTEM_VOLUMES = ("STATE", "EPHEMERAL", "IMAGECACHE")
_SEPARABLE_VOLUMES = ("ETCD", "CRI", "KUBELET", "LOG")


def _is_size_or_share(written: str) -> bool:
    if not written:
        return True
    if match := re.fullmatch(r"([0-9]{1,20}\.?[0-9]{0,20})%", written):
        return float(match[1]) <= 100
    return is_size(written)


def _says_something(value: Any) -> bool:
    return any(map(_says_something, value.values())) if isinstance(value, dict) else value not in (None, "")


def _sizes_are_in_order(provisioning: Tree) -> Iterator[Fault]:
    least, most = provisioning.get("minSize"), provisioning.get("maxSize")
    if SIZE.accepts(least) and SIZE.accepts(most) and bytes_of(as_text(least)) > bytes_of(as_text(most)):
        yield Fault(("minSize",), "is above maxSize. Lower it.")


def _names_a_disk(volume: Tree) -> Iterator[Fault]:
    if dig(volume, "provisioning", "diskSelector", "match", default="") == "":
        yield Fault(("provisioning", "diskSelector", "match"), "is required. Add it, like `!system_disk`.")


def _has_a_size(volume: Tree) -> Iterator[Fault]:
    for fault in at_least_one("minSize", "maxSize")(volume.get("provisioning") or {}):
        yield fault.under("provisioning")


def _fits_its_type(volume: Tree) -> Iterator[Fault]:
    volume_type = as_text(volume.get("volumeType", "partition")).lower()
    if volume_type == "directory":
        for key in ("provisioning", "encryption", "filesystem", "mount"):
            if _says_something(volume.get(key)):
                yield Fault((key,), "a directory has none of its own. Remove it.")
        return
    yield from _names_a_disk(volume)
    if volume_type == "partition":
        yield from _has_a_size(volume)
        return
    for key in ("minSize", "maxSize", "grow"):
        if _says_something(dig(volume, "provisioning", key)):
            yield Fault(("provisioning", key), "a volume of the type disk takes all of it. Remove this.")


def _options_fit_the_filesystem(filesystem: Tree) -> Iterator[Fault]:
    if as_text(filesystem.get("type", "xfs")).lower() not in ("xfs", "none"):
        if is_on(filesystem.get("projectQuotaSupport")):
            yield Fault(("projectQuotaSupport",), "needs the type xfs. Set that, or remove this.")
        if "xfs" in filesystem:
            yield Fault(("xfs",), "needs the type xfs. Set that, or remove this.")


def _state_stands_alone(volume: Tree) -> Iterator[Fault]:
    if volume["name"] != "STATE":
        return
    if _says_something(volume.get("provisioning")):
        yield Fault(("provisioning",), "Talos lays out STATE itself. Remove this.")
    for index, key in items_of(volume.get("encryption") or {}, "keys"):
        if is_on(key.get("lockToState")):
            yield Fault(
                ("encryption", "keys", index, "lockToState"), "STATE cannot be locked to itself. Remove this."
            )


def _options_fit_the_system_volume(volume: Tree) -> Iterator[Fault]:
    name = volume["name"]
    is_a_directory = name in _SEPARABLE_VOLUMES and not _says_something(volume.get("provisioning"))
    if _says_something(volume.get("mount")) and (name in ("STATE", "IMAGECACHE") or is_a_directory):
        yield Fault(("mount",), "Talos takes no mount options for this volume. Remove them.")
    if _says_something(volume.get("filesystem")) and name == "IMAGECACHE":
        yield Fault(("filesystem",), "Talos takes no such options for this volume. Remove them.")


_NAME = Required(matching("up to 34 letters, digits and dashes", "[-A-Za-z0-9]{1,34}"))
_LARGEST = Changed(
    "v1.13.0",
    text("a size like 10GiB, or a share like 50%", _is_size_or_share),
    text(
        "a size like 10GiB or a share like 50%, with a - before one to leave free",
        lambda value: _is_size_or_share(value.removeprefix("-")),
    ),
)
_PROVISIONING = Checked(
    {"diskSelector": {"match": DISK_SELECTOR}, "grow": FLAG, "maxSize": _LARGEST, "minSize": SIZE},
    _sizes_are_in_order,
)
_PARTITION: Fields = {"encryption": VOLUME_ENCRYPTION, "name": _NAME, "provisioning": _PROVISIONING}
_UPKEEP: Fields = {
    "scrub": Since("v1.14.0", {"enabled": FLAG, "interval": TEN_SECONDS_OR_MORE}),
    "trim": Since("v1.14.0", {"enabled": FLAG, "interval": PERIOD}),
}
_XFS: Fields = {"minAllocationGroupSize": SIZE}
_FILESYSTEM: Fields = {
    "projectQuotaSupport": FLAG,
    "type": Changed(
        "v1.14.0",
        one_in_any_case("xfs", "ext4", also=("none",)),
        one_in_any_case("xfs", "ext4", "btrfs", also=("none",)),
    ),
    "xfs": Since("v1.14.0", _XFS),
}
_SYSTEM_VOLUME = Checked(
    {
        **_PARTITION,
        **_UPKEEP,
        "filesystem": Since("v1.14.0", {"xfs": _XFS}),
        "mount": Since("v1.13.0", {"disableAccessTime": Since("v1.14.0", FLAG), "secure": FLAG}),
        "name": Required(
            Changed("v1.14.0", one_of(*_SYSTEM_VOLUMES), one_of(*_SYSTEM_VOLUMES, *_SEPARABLE_VOLUMES))
        ),
    },
    _state_stands_alone,
)

VOLUME_DOCUMENTS: dict[str, Shape] = {
    "ExistingVolumeConfig": {
        **_UPKEEP,
        "discovery": Required({"volumeSelector": Required({"match": Required(VOLUME_SELECTOR)})}),
        "mount": {
            "disableAccessTime": Since("v1.13.0", FLAG),
            "readOnly": FLAG,
            "secure": Since("v1.13.0", FLAG),
        },
        "name": Required(matching("letters, digits and dashes", "[-A-Za-z0-9]+")),
    },
    "ExternalVolumeConfig": Since(
        "v1.13.0",
        {
            "filesystemType": Required(one_in_any_case("virtiofs")),
            "mount": Required(
                {
                    "disableAccessTime": FLAG,
                    "readOnly": FLAG,
                    "secure": FLAG,
                    "virtiofs": Required({"tag": Required(TEXT)}),
                }
            ),
            "name": _NAME,
        },
    ),
    "RawVolumeConfig": Checked(_PARTITION, all_of(_names_a_disk, _has_a_size)),
    "SwapVolumeConfig": Checked(_PARTITION, all_of(_names_a_disk, _has_a_size)),
    "UserVolumeConfig": Checked(
        {
            **_PARTITION,
            **_UPKEEP,
            "filesystem": Checked(_FILESYSTEM, _options_fit_the_filesystem),
            "mount": Since("v1.13.0", {"disableAccessTime": FLAG, "secure": FLAG}),
            "volumeType": one_in_any_case("partition", "disk", "directory"),
        },
        _fits_its_type,
    ),
    "VolumeConfig": Changed(
        "v1.14.0", _SYSTEM_VOLUME, Checked(_SYSTEM_VOLUME, _options_fit_the_system_volume)
    ),
    "ZswapConfig": {"maxPoolPercent": whole(0, 100), "shrinkerEnabled": FLAG},
}
