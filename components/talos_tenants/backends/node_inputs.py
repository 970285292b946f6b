"""All that a node is made from. A Cluster API pool's templates are named by it."""

from dataclasses import dataclass
from typing import Any

from talos_tenants.backends.pool import Configs, Pool
from talos_tenants.trees import Tree, is_same


@dataclass(frozen=True, eq=False)
class NodeInputs:
    """Template names, the fingerprints of pins and the reasons of a roll all come from this one value."""

    kubernetes_version: str
    talos_version: str
    machine: Tree
    """The backend's `Machines.spec`."""
    configs: Configs

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NodeInputs) and is_same(vars(self), vars(other))

    @classmethod
    def of(cls, pool: Pool[Any], machine: Tree, configs: Configs) -> "NodeInputs":
        return cls(pool.kubernetes_version, pool.schematic.version, machine, configs)
