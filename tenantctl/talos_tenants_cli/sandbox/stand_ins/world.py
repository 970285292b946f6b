"""What every stand-in is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from talos_tenants.trees import Tree
from talos_tenants_cli.sandbox.settings import SandboxSettings
from talos_tenants_cli.sandbox.stand_ins.store import Store
from talos_tenants_cli.sandbox.stand_ins.tenants import Tenants


@dataclass(frozen=True)
class World:
    folder: Path
    settings: SandboxSettings
    store: Store
    tenants: Tenants

    @property
    def is_stock(self) -> bool:
        return self.settings.choices.profile == "stock"

    @property
    def runs_tenants(self) -> bool:
        return self.settings.choices.tenants

    def tool(self, name: str) -> Path:
        return Path(self.settings.tools) / name


@dataclass(frozen=True)
class Handler:
    kind: str
    reconcile: Callable[[World, Tree], None]
    finalize: Callable[[World, Tree], None] | None = None
    """For an object that is being deleted."""
