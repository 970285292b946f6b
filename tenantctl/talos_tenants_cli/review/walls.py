"""Finds the platform's stacks that edits to tenants' stacks change, from plans that were made anyway."""

from collections.abc import Iterator

from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.stack import StackPlan
from talos_tenants.plan.stack_needs import needs_of
from talos_tenants.spec.problems import Refused, listing


class WallChanges:
    def __init__(self, base: Fleet, fleet: Fleet) -> None:
        self._base, self._fleet = base, fleet
        self._stacks: dict[str, set[str]] = {}
        """By management cluster."""

    def note(self, old: StackPlan | None, new: StackPlan | None) -> None:
        if self._fleet.platform.behaviour.builds_walls and needs_of(self._base, old) != needs_of(
            self._fleet, new
        ):
            for plan in filter(None, (old, new)):
                self._stacks.setdefault(plan.site.management_name, set()).add(plan.site.stack)

    def platform_stacks(self) -> Iterator[tuple[str, str]]:
        """Each with the reason. Only files that are no tenant's are read."""
        if not self._stacks:
            return
        fleet = self._fleet
        owned = {stack for tenant in fleet.platform.tenants for stack in fleet.stacks_of(tenant)}
        for name in sorted(fleet.sources.keys() - owned):
            try:
                cluster = str(fleet.config(name).settings.get("managementCluster"))
            except Refused:
                continue
            if cluster in self._stacks:
                yield name, f"the walls around {listing(self._stacks[cluster])}"
