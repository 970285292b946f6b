"""The names under which released backends import from `deferred` and `encoding`."""

from talos_tenants.deferred import Computed, Slot, encoded, fill, hashed, is_secret, slots
from talos_tenants.deferred import DeferredText as Text
from talos_tenants.encoding import b64, digest, unb64

__all__ = [
    "Computed",
    "Slot",
    "Text",
    "b64",
    "digest",
    "encoded",
    "fill",
    "hashed",
    "is_secret",
    "slots",
    "unb64",
]
