"""Derives secrets from a seed. Deployed clusters rest on every byte here, so none of it may change."""

import base64
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from talos_tenants.talos.tokens import SCHEME, base36, bootstrap_token_id


@dataclass(frozen=True)
class Root:
    seed: str = field(repr=False)
    namespace: str
    cluster: str

    def derive(self, purpose: str, generation: int = 1, length: int = 32) -> bytes:
        label = "\0".join((purpose, self.namespace, self.cluster, str(generation)))
        return HKDF(SHA256(), length, SCHEME.encode(), label.encode()).derive(self.seed.encode())

    def machine_token(self, generation: int) -> str:
        characters = base36(self.derive("machine-token", generation), 22)
        return f"{characters[:6]}.{characters[6:]}"

    def bootstrap_token(self, generation: int) -> str:
        secret = base36(self.derive("bootstrap-token", generation), 16)
        return f"{bootstrap_token_id(self.namespace, self.cluster, generation)}.{secret}"

    def cluster_id(self) -> str:
        return base64.urlsafe_b64encode(self.derive("cluster-id")).decode()

    def cluster_secret(self) -> str:
        return base64.b64encode(self.derive("cluster-secret")).decode()
