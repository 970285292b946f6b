"""What a rule is, and what it may look at."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from talos_tenants.backends.models import Grant
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.platform import PlatformFile, TenantGrants, Thresholds
from talos_tenants.spec.problems import Level
from talos_tenants.spec.site import Site
from talos_tenants.trees import Path, Tree

if TYPE_CHECKING:
    from talos_tenants_policy.claims import Ledger

Finding = tuple[Path, str]
"""The setting, and a message that says what is allowed instead."""


@dataclass(frozen=True)
class Review:
    platform: PlatformFile
    tenant: str
    site: Site
    today: date

    @property
    def grants(self) -> TenantGrants:
        return self.platform.tenants[self.tenant]

    @property
    def thresholds(self) -> Thresholds:
        return self.platform.policy.thresholds

    def backend_grant(self, backend: str) -> Grant | None:
        return self.grants.backends.get(backend)


@dataclass(frozen=True)
class Rule:
    name: str
    description: str
    level: Level = "mandatory"
    on_object: Callable[[Review, Tree], Iterable[Finding]] | None = None
    """Sees each Kubernetes object, planned or hand-written. Its paths start at the object's setting."""
    on_plan: Callable[[Review, StackPlan], Iterable[Finding]] | None = None
    on_fleet: Callable[[Review, "Ledger"], Iterable[Finding]] | None = None
    """Sees what this stack and the others claim."""
    on_hand_written: Callable[[Review, "Ledger", Tree], Iterable[Finding]] | None = None
    """Sees an object that is in no plan, and so in no stack's claims, beside those claims."""
