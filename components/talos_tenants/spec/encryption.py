"""How a stack file says that it is encrypted, read as Pulumi reads it. None of this needs a secret."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from talos_tenants.trees import TreePath, dig, walk

ENCRYPTION_KEYS = ("secretsprovider", "encryptedkey", "encryptionsalt")
PLATFORM_KEY_ID = "_platform"
"""No tenant can have it, since a name has no underscore."""
SALT_LABEL = b"tenant-key:"
"""A salt is any bytes, so it can name its key: this, the key's id, a colon and random bytes.

A ciphertext opens only under the salt that it was made with, so nobody can relabel one.
"""
SANDBOX_LABEL = b"sandbox:"
"""Starts the salt of a stack that `tenantctl new` made under a sandbox's passphrase."""
_KEY_ID = re.compile(re.escape(SALT_LABEL) + rb"([-\w]+):")


def decoded(text: str) -> bytes:
    """Empty for what is no base64. Go skips line ends and unused bits, so one value has many spellings."""
    try:
        return base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        return b""


def second_field(text: str) -> bytes:
    """The nonce of `v1:NONCE:BODY`, and the salt of `v1:SALT:CIPHERTEXT`."""
    fields = text.split(":", 2)
    return decoded(fields[1]) if len(fields) == 3 and fields[0] == "v1" else b""


def key_id_in(salt: bytes) -> str | None:
    match = _KEY_ID.match(salt)
    return match[1].decode() if match else None


@dataclass(frozen=True, slots=True)
class Encryption:
    provider: str = ""
    """The URL of a key service. Empty for a passphrase, and for the backend's default."""
    encrypted_key: str = ""
    salt: str = ""
    """As it is written. Empty beside a provider, where Pulumi ignores it."""

    @classmethod
    def of(cls, document: Any) -> "Encryption":
        provider, encrypted_key, salt = (str(dig(document, key, default="")) for key in ENCRYPTION_KEYS)
        if provider in ("", "passphrase", "default"):
            return cls("", encrypted_key, salt)
        return cls(provider, encrypted_key)

    @property
    def key_id(self) -> str | None:
        """None unless the salt names its key."""
        return key_id_in(second_field(self.salt))

    @property
    def is_of_a_sandbox(self) -> bool:
        return second_field(self.salt).startswith(SANDBOX_LABEL)


def ciphertexts(document: Any) -> Iterator[tuple[TreePath, str]]:
    """Of every package's config, by their paths under `config`."""
    for path, value in walk(dig(document, "config")):
        if path and isinstance(value, dict) and len(value) == 1 and isinstance(value.get("secure"), str):
            yield path, value["secure"]
