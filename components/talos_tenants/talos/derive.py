"""Derives secrets from a seed. Deployed clusters rest on every byte here, so none of it may change."""

import base64
import hashlib
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789"
_SCHEME = "talos-tenants/v1"


def _base36(material: bytes, length: int) -> str:
    number = int.from_bytes(material)
    return "".join(_ALPHABET[number // 36**place % 36] for place in range(length))


def bootstrap_token_id(namespace: str, cluster: str, generation: int) -> str:
    """Kubernetes treats the id as public. Without the seed in it, any old token can be expired by name."""
    label = f"{_SCHEME}\0bootstrap-token-id\0{namespace}\0{cluster}\0{generation}"
    return _base36(hashlib.sha256(label.encode()).digest(), 6)


@dataclass(frozen=True)
class Root:
    seed: str = field(repr=False)
    namespace: str
    cluster: str

    def derive(self, purpose: str, generation: int = 1, length: int = 32) -> bytes:
        label = "\0".join((purpose, self.namespace, self.cluster, str(generation)))
        return HKDF(SHA256(), length, _SCHEME.encode(), label.encode()).derive(self.seed.encode())

    def machine_token(self, generation: int) -> str:
        characters = _base36(self.derive("machine-token", generation), 22)
        return f"{characters[:6]}.{characters[6:]}"

    def bootstrap_token(self, generation: int) -> str:
        secret = _base36(self.derive("bootstrap-token", generation), 16)
        return f"{bootstrap_token_id(self.namespace, self.cluster, generation)}.{secret}"

    def cluster_id(self) -> str:
        return base64.urlsafe_b64encode(self.derive("cluster-id")).decode()

    def cluster_secret(self) -> str:
        return base64.b64encode(self.derive("cluster-secret")).decode()
