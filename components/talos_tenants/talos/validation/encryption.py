"""Disk encryption, in the main document and in a volume's."""

from collections.abc import Iterator

from talos_tenants.talos.validation.shapes import (
    Checked,
    Fault,
    Fields,
    ListOf,
    Required,
    Since,
    at_least_one,
    items_of,
)
from talos_tenants.talos.validation.values import FLAG, INT, TEXT, TEXTS, UINT64, one_in_any_case, whole
from talos_tenants.trees import Tree

_CIPHER: Fields = {"blockSize": UINT64, "cipher": TEXT, "keySize": UINT64, "options": TEXTS}
_TPM: Fields = {"checkSecurebootStatusOnEnroll": FLAG}
_KEY: Fields = {
    "kms": {"endpoint": TEXT},
    "nodeID": {},
    "slot": INT,
    "static": {"passphrase": TEXT},
    "tpm": _TPM,
}
_VOLUME_KEY: Fields = {
    **_KEY,
    "lockToState": FLAG,
    "tpm": {**_TPM, "options": {"pcrs": ListOf(whole(0, 23))}},
}


def _key(fields: Fields) -> Checked:
    return Checked(fields, at_least_one("nodeID", "static", "kms", "tpm"))


def _slots_differ(encryption: Tree) -> Iterator[Fault]:
    taken = set()
    for index, key in items_of(encryption, "keys"):
        if (slot := key.get("slot") or 0) in taken:
            yield Fault(("keys", index, "slot"), "an earlier key has this slot. Give each its own.")
        taken.add(slot)


def _is_whole_or_absent(encryption: Tree) -> Iterator[Fault]:
    if encryption.get("provider") or encryption.get("keys"):
        for key in ("provider", "keys"):
            if not encryption.get(key):
                yield Fault((key,), "is required. Add it.")
        yield from _slots_differ(encryption)


SYSTEM_DISK_ENCRYPTION = Checked(
    {**_CIPHER, "keys": Required(ListOf(_key(_KEY), takes_no_null=True)), "provider": TEXT}, _slots_differ
)
VOLUME_ENCRYPTION = Checked(
    {
        **_CIPHER,
        "allowDiscards": Since("v1.14.0", FLAG),
        "keys": ListOf(_key(_VOLUME_KEY)),
        "provider": one_in_any_case("luks2"),
    },
    _is_whole_or_absent,
)
