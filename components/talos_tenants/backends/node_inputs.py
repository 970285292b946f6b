"""All that a node is made from. A pool's nodes are replaced exactly when this changes."""

from dataclasses import dataclass
from typing import Any

from talos_tenants.backends.pool import Configs, Pool
from talos_tenants.trees import Tree


@dataclass(frozen=True)
class NodeInputs:
    """Template names, the fingerprints of pins and `diff` are all computed from this one value."""

    kubernetes_version: str
    talos_version: str
    machine: Tree
    """The backend's `Machines.spec`."""
    configs: Configs

    @classmethod
    def of(cls, pool: Pool[Any], machine: Tree, configs: Configs) -> "NodeInputs":
        return cls(pool.kubernetes_version, pool.schematic.version, machine, configs)
