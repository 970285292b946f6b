"""One side of a comparison: a stack's plan, and the fleet that it was read from."""

from dataclasses import dataclass
from typing import Any

from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.problems import Refused
from talos_tenants_cli.review.keys import rekeyed_secrets


@dataclass(frozen=True)
class Revision:
    fleet: Fleet
    plan: StackPlan

    @property
    def stack(self) -> str:
        return self.plan.site.stack

    @property
    def document(self) -> Any:
        return self.fleet.file(self.stack).data


def revision_in(fleet: Fleet | None, stack: str) -> Revision | None:
    """None where the stack has no file, or has errors."""
    try:
        return Revision(fleet, fleet.plan(stack)) if fleet and stack in fleet.sources else None
    except Refused:
        return None


def other_ciphertexts(old: Revision, new: Revision) -> set[str]:
    before, after = old.plan.config.secrets, new.plan.config.secrets
    return {key for key in before.keys() & after.keys() if before[key] != after[key]}


def changed_secrets(old: Revision, new: Revision) -> set[str]:
    """Those that may have another value. Nothing here can decrypt them."""
    keys = other_ciphertexts(old, new)
    return keys - rekeyed_secrets(old.document, new.document) if keys else keys
