"""One line of what `status` or `doctor` prints."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from talos_tenants.trees import Tree
from talos_tenants.views.objects import ObjectView, first_reason


@dataclass(frozen=True)
class PartHealth:
    name: str
    ready: bool
    detail: str
    reason: str | None = None
    facts: Tree = field(default_factory=dict)
    """Further keys of the JSON output."""


def health_of(
    view: ObjectView,
    name: str,
    detail: str,
    *,
    ready: bool,
    causes: Sequence[ObjectView] = (),
    facts: Tree | None = None,
) -> PartHealth:
    """`causes` are the objects under it, which know better why it is stuck."""
    if ready and not view.is_being_deleted:
        return PartHealth(name, True, detail, None, facts or {})
    reason = first_reason(*causes, view) or "its controller has not finished, and gives no reason"
    return PartHealth(name, False, detail, reason, facts or {})


@dataclass(frozen=True)
class Diagnosis:
    check: str
    state: Literal["ok", "warning", "failed"]
    detail: str = ""
    """What is wrong, and what to do."""


def diagnosis(check: str, fault: str | None, *, fatal: bool = True) -> Diagnosis:
    if not fault:
        return Diagnosis(check, "ok")
    return Diagnosis(check, "failed" if fatal else "warning", fault)
