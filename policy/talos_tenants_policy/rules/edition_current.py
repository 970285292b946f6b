"""A cluster is on the newest edition, whose defaults are the corrected ones."""

from collections.abc import Iterator

from talos_tenants.plan.stack import StackPlan, plan_at_edition
from talos_tenants.spec.editions import NEWEST_EDITION
from talos_tenants.spec.problems import Refused, listing
from talos_tenants_policy.rule import Finding, Review, Rule


def _releases(plan: StackPlan) -> dict[str, object]:
    return {
        item.key.removeprefix("addon-"): item.body for item in plan.objects() if item.kind == "HelmRelease"
    }


def _nodes(plan: StackPlan) -> dict[str, object]:
    return {name: (pool.configs, pool.machines.spec) for name, pool in plan.pools.items()}


def _differing(before: dict[str, object], after: dict[str, object]) -> list[str]:
    return [name for name in {*before, *after} if before.get(name) != after.get(name)]


def _effects(plan: StackPlan) -> Iterator[str]:
    try:
        raised = plan_at_edition(plan, NEWEST_EDITION)
    except Refused as refused:
        yield f"refuse {listing({problem.setting for problem in refused.problems})}"
        return
    changed = _differing(_nodes(plan), _nodes(raised))
    yield f"change the nodes of {listing(changed)}" if changed else "replace no node of this stack"
    if addons := _differing(_releases(plan), _releases(raised)):
        yield f"change the add-ons {listing(addons)}"
    if "cilium" in addons:
        yield "interrupt traffic between nodes while Cilium moves to another tunnel port"
    if plan.record.address:
        yield f"move the load balancer to {plan.record.address} if it has another address"


def on_plan(_: Review, plan: StackPlan) -> Iterator[Finding]:
    if plan.cluster and plan.record.edition < NEWEST_EDITION:
        message = (
            f"this cluster is on edition {plan.record.edition}. Edition {NEWEST_EDITION} would "
            f"{'; '.join(_effects(plan))}. Set it when that suits you; `tenantctl diff` shows it first."
        )
        yield ("cluster", "edition"), message


RULE = Rule("edition-current", __doc__, "advisory", on_plan=on_plan)
