"""How tokens are spelt, and their public ids. Deployed clusters rest on every byte here."""

import hashlib

_ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789"
SCHEME = "talos-tenants/v1"


def base36(material: bytes, length: int) -> str:
    number = int.from_bytes(material)
    return "".join(_ALPHABET[number // 36**place % 36] for place in range(length))


def bootstrap_token_id(namespace: str, cluster: str, generation: int) -> str:
    """Kubernetes treats the id as public. Without the seed in it, any old token can be expired by name."""
    label = f"{SCHEME}\0bootstrap-token-id\0{namespace}\0{cluster}\0{generation}"
    return base36(hashlib.sha256(label.encode()).digest(), 6)
