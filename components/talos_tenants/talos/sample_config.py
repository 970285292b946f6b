"""A config for talosctl to judge: with no secret, and alike for pools that differ only in their cluster."""

from typing import Any, NamedTuple

from talos_tenants.deferred import slots
from talos_tenants.encoding import b64
from talos_tenants.talos.patches import Documents
from talos_tenants.talos.validation.shapes import is_unknown_offline
from talos_tenants.trees import Tree, deep_merge

_BASE64 = b64("x" * 32)
"""It passes for a certificate and for a WireGuard key."""
_KEYS_OF_BASE64 = ("ca", "crt", "key", "privateKey", "publicKey")
_FENCED: Tree = {
    "machine": {
        "token": "a.b",
        "ca": {"crt": _BASE64},
        "acceptedCAs": [],
        "kubelet": {"image": "kubelet:v1.35.0"},
        "network": {"extraHostEntries": []},
    },
    "cluster": {
        "id": "a",
        "secret": "b",
        "token": "a.b",
        "ca": {"crt": _BASE64},
        "clusterName": "a",
        "controlPlane": {"endpoint": "https://api.example.org:6443"},
    },
}
"""No patch can change these, except the host entries, of which Talos checks only the types."""


class Sample(NamedTuple):
    documents: Documents
    """Made-up values stand for a user's secrets."""
    without_secrets: Documents


def _made_up(tree: Any, key: str = "") -> Any:
    if isinstance(tree, dict):
        return {name: _made_up(value, name) for name, value in tree.items()}
    if isinstance(tree, list):
        return [_made_up(item, key) for item in tree]
    if is_unknown_offline(tree):
        return _BASE64 if key in _KEYS_OF_BASE64 else "x"
    return tree


def _without_secrets(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _without_secrets(value) for key, value in tree.items() if not is_unknown_offline(value)}
    if isinstance(tree, list):
        return [_without_secrets(item) for item in tree if not is_unknown_offline(item)]
    return tree


def sample_of(documents: Documents) -> Sample:
    """Other documents that hold a secret are left out, since nothing here knows its form."""
    main = deep_merge(documents[0], _FENCED)
    others = [document for document in documents[1:] if not any(slots(document))]
    return Sample([_made_up(main), *others], [_without_secrets(main), *others])
