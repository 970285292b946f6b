"""Talos's CEL selectors. This finds slips in names and brackets, and leaves types to talosctl."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from talos_tenants.spec.problems import suggestion
from talos_tenants.talos.validation.shapes import Checked, Fault, is_unknown_offline
from talos_tenants.talos.validation.values import TEXT, as_text

_DISK = (
    "bus_path",
    "cdrom",
    "dev_path",
    "firmware_version",
    "io_size",
    "modalias",
    "model",
    "pretty_size",
    "readonly",
    "rotational",
    "secondary_disks",
    "sector_size",
    "serial",
    "size",
    "sub_system",
    "symlinks",
    "transport",
    "uuid",
    "wwid",
)
_VOLUME = (
    "block_size",
    "dev_path",
    "device_path",
    "filesystem_block_size",
    "io_size",
    "label",
    "name",
    "offset",
    "parent",
    "parent_dev_path",
    "partition_index",
    "partition_label",
    "partition_type",
    "partition_uuid",
    "pretty_size",
    "probed_size",
    "sector_size",
    "size",
    "type",
    "uuid",
)
_LINK = (
    "alias",
    "alt_names",
    "bond_master",
    "bridge_master",
    "broadcast_addr",
    "bus_path",
    "driver",
    "driver_version",
    "duplex",
    "firmware_version",
    "flags",
    "hardware_addr",
    "index",
    "kind",
    "link_index",
    "link_state",
    "master_index",
    "mtu",
    "operational_state",
    "pciid",
    "permanent_addr",
    "port",
    "product",
    "product_id",
    "queue_disc",
    "slave_kind",
    "speed_megabits",
    "type",
    "vendor",
    "vendor_id",
    "veth",
    "vlan",
    "vrf_master",
    "wireguard",
)
_UNITS = ("kB", "MB", "GB", "TB", "PB", "EB", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
_LITERALS = ("true", "false", "null", "in")
_STRING = r"""[rRbB]{0,2}(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_LONGEST_READ = 4096
_CLOSING = {"(": ")", "[": "]", "{": "}"}


def _is_balanced(code: str) -> bool:
    expected: list[str] = []
    for character in code:
        if character in _CLOSING:
            expected.append(_CLOSING[character])
        elif character in _CLOSING.values() and (not expected or expected.pop() != character):
            return False
    return not expected


def _slip(expression: str, variables: Mapping[str, tuple[str, ...]] | None, is_a_test: bool) -> str | None:
    if len(expression) > _LONGEST_READ:
        return None
    code = re.sub(r"//.*", "", re.sub(_STRING, "0", expression)).strip()
    if not _is_balanced(code) or re.search("['\"]", code):
        return "a quote or a bracket is not closed. Close it."
    if re.search(r"(?<![=!<>])=(?!=)|(?<!&)&(?!&)|(?<!\|)\|(?!\|)|[-+*/=<>&|!.]$|^[*/=<>&|]", code):
        return "an operator is incomplete. Compare with ==, and join with && or ||."
    if re.search(
        r"[\w)]\s+[\w(]|\b[0-9]+[a-df-tv-wyzA-DF-TV-WYZ]|[0-9]\.[0-9]+\.", re.sub(r"\bin\b", "==", code)
    ):
        return "two values stand side by side. Put an operator between them, and text in quotes."
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?" if is_a_test else "-?[0-9]+", code):
        return "this is a constant of the wrong type. Write an expression."
    if variables is None:
        return None
    bound = re.findall(r"\.(?:exists|exists_one|all|filter|map)\(\s*(\w+)", code)
    for name, field, call in re.findall(r"(?<![\w.])([A-Za-z_]\w*)(?:\.(\w+))?\s*(\(?)", code):
        if name in (*_LITERALS, *_UNITS, *bound) or (call and not field):
            continue
        if name not in variables:
            return f"there is no {name} here. Put text in quotes. {suggestion(name, variables)}"
        if field and variables[name] and field not in variables[name]:
            return f"a {name} has no {field}. {suggestion(field, variables[name])}"
    if re.search(r"\bdisk\.size\s*[<>=!]=?\s*[0-9]+\b", code):
        return "a size is unsigned. Write the number with a u, like 100u * GiB."
    return None


def _expression(variables: Mapping[str, tuple[str, ...]] | None, *, is_a_test: bool = True) -> Checked:
    """`variables` gives the fields of each, where they are listed here."""

    def rule(value: Any) -> Iterator[Fault]:
        if (
            value != ""
            and not is_unknown_offline(value)
            and (slip := _slip(as_text(value), variables, is_a_test))
        ):
            yield Fault((), f"is no valid CEL: {slip}")

    return Checked(TEXT, rule)


DISK_SELECTOR = _expression({"disk": _DISK, "system_disk": ()})
VOLUME_SELECTOR = _expression({"disk": _DISK, "volume": _VOLUME})
LINK_SELECTOR = _expression({"link": _LINK})
CONDITION = _expression(None)
SCORE = _expression(None, is_a_test=False)
