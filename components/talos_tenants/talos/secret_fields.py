"""The fields of a worker's machine config that hold secrets, and the hiding of those in plain text."""

import re
from collections.abc import Iterator
from typing import Any

from talos_tenants.deferred import Slot
from talos_tenants.talos.patches import Documents
from talos_tenants.trees import Tree, TreePath, dig, walk

PLAIN_TEXT = "written-in-plain-text"
_ENDINGS = [
    ("password",),
    ("auth", "auth"),
    ("identityToken",),
    ("clientIdentity", "key"),
    ("privateKey",),
    ("presharedKey",),
    ("static", "passphrase"),
    ("apiToken",),
    ("uniqueToken",),
]
"""Of paths. Talos has most of these both in the main document and in a kind of their own."""
_LAST_KEYS = {ending[-1] for ending in _ENDINGS}
_FREE_MAPS = ("nodeLabels", "nodeAnnotations", "sysctls", "sysfs", "pods")
"""Their keys are the user's own, and no fields of Talos."""
_URL_WITH_A_SECRET = re.compile(r"://[^/@\s:]*:[^/@\s]+@|[?&]jointoken=")
"""As in a proxy's address, or SideroLink's."""
_WITH_NO_SCHEME = re.compile(r"[^/@\s:]*:[^/@\s]+@(?!sha\d+:)")
"""A proxy's or an image's address that starts with a password, and not with a tag before a digest."""


def has_a_url_with_a_secret(text: str) -> bool:
    return bool(_URL_WITH_A_SECRET.search(text))


def _is_secret(document: Tree, path: TreePath, value: Any) -> bool:
    if not isinstance(value, str | int | float) or value == "":
        return False
    key, text = str(path[-1]) if path else "", str(value)
    if has_a_url_with_a_secret(text) or (
        key.lower().endswith(("proxy", "image")) and _WITH_NO_SCHEME.match(text)
    ):
        return True
    if path[:2] == ("cluster", "extraManifestHeaders"):
        return True
    if key not in _LAST_KEYS:
        return False
    if path[:1] == ("machine",) and dig(path, 1) in _FREE_MAPS:
        return False
    if path == ("auth",):
        return document.get("kind") == "RegistryAuthConfig"
    return any(path[-len(end) :] == end for end in _ENDINGS)


def plain_secrets(documents: Documents) -> Iterator[tuple[int, TreePath, Any]]:
    """The number of each one's document, its path there, and its value."""
    for number, document in enumerate(documents):
        for path, value in walk(document):
            if _is_secret(document, path, value):
                yield number, path, value


def _replaced(tree: Any, path: TreePath, value: Any) -> Any:
    """A copy, since configs share their parts."""
    if not path:
        return value
    copy = tree.copy()
    copy[path[0]] = _replaced(tree[path[0]], path[1:], value)
    return copy


def concealed(documents: Documents) -> Documents:
    """Nodes get the same config. Whatever shows it to a person shows placeholders."""
    for number, path, value in list(plain_secrets(documents)):
        documents = _replaced(documents, (number, *path), Slot(PLAIN_TEXT, written=value))
    return documents


def as_written(tree: Any) -> Any:
    """Undoes `concealed`, for a hash that deployed pools rest on."""
    for path, value in list(walk(tree)):
        if isinstance(value, Slot) and value.written is not None:
            tree = _replaced(tree, path, value.written)
    return tree
