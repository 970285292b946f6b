"""What a change does to the keys that stacks are encrypted under."""

from collections.abc import Iterator
from typing import Any

from talos_tenants.origins.copies import Copies
from talos_tenants.origins.traces import setting_of
from talos_tenants.spec.encryption import Encryption, ciphertexts, decoded, second_field
from talos_tenants.spec.platform import PlatformFile
from talos_tenants.spec.problems import Code, Problem
from talos_tenants.trees import dotted
from talos_tenants_cli.keys.cipher import mark_of
from talos_tenants_cli.keys.derive import reuse_message


def _length(ciphertext: str) -> int:
    return len(decoded(ciphertext.rpartition(":")[2]))


def rekeyed_secrets(old_document: Any, new_document: Any) -> set[str]:
    """Those that `tenantctl rekey` has encrypted again. Its mark and their lengths are all that shows it."""
    old, new = Encryption.of(old_document), Encryption.of(new_document)
    if new.key_id is None or second_field(old.salt) == second_field(new.salt):
        return set()
    lengths = {setting_of(path): _length(text) for path, text in ciphertexts(old_document)}
    return {
        dotted(setting_of(path))
        for path, text in ciphertexts(new_document)
        if mark_of(text) and lengths.get(setting_of(path)) == _length(text)
    }


def keys_handed_on(old: PlatformFile, copies: Copies) -> Iterator[Problem]:
    """Keys that the change gives to a tenant, and that another has had."""
    new = copies.fleet.platform
    namespaces = {old.key_id(name): tenant.namespace for name, tenant in old.tenants.items()}
    for name, tenant in new.tenants.items():
        key_id = new.key_id(name)
        if namespaces.get(key_id) == tenant.namespace or key_id not in copies.history.key_ids:
            continue
        if key_id in namespaces or copies.platform_history.has_retired(key_id):
            yield Problem(("tenants", name, "keyId"), reuse_message(name, key_id), Code.NOT_THE_OWNER)
