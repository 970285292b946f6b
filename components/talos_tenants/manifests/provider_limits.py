"""Plain data that Pulumi or its Kubernetes provider cannot carry as the fields of an object."""

from typing import Any

_SIGNATURE_KEY = "4dabf18193072939515e22adb298388d"
"""Pulumi takes a map that has it for a secret, an asset or a resource."""
_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
"""Pulumi takes this text for a value that is not known yet."""
_RENAMED_PREFIX = "x_kubernetes_"
"""The provider writes such keys with dashes."""


def _crashes_the_provider(items: list[Any]) -> bool:
    """It stores such a list, and in every later run takes each item to be of the first one's kind."""
    if None in items:
        return True
    first = type(items[0]) if items else None
    return first in (dict, list) and any(type(item) is not first for item in items)


def _is_a_usable_key(key: str) -> bool:
    # The engine cannot read the path of a change under an empty key, or one that ends in a backslash.
    return key[-1:] not in ("", "\\") and key != _SIGNATURE_KEY and not key.startswith(_RENAMED_PREFIX)


def fits_in_fields(node: Any) -> bool:
    if isinstance(node, dict):
        return all(_is_a_usable_key(str(key)) and fits_in_fields(value) for key, value in node.items())
    if isinstance(node, list):
        return not _crashes_the_provider(node) and all(map(fits_in_fields, node))
    return bool(node != _UNKNOWN)
