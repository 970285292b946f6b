"""A pool uses only a backend that its tenant has."""

from collections.abc import Iterator

from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.problems import listing
from talos_tenants.trees import Tree
from talos_tenants_policy.rule import Finding, Review, Rule
from talos_tenants_policy.shapes import KUBEVIRT, vm_spec


def _refusal(review: Review, backend: str) -> str:
    return f"{review.tenant} may not use {backend}. Allowed: {listing(review.grants.backends)}."


def on_object(review: Review, body: Tree) -> Iterator[Finding]:
    if vm_spec(body) is not None and review.backend_grant(KUBEVIRT) is None:
        yield ("backend", "type"), _refusal(review, KUBEVIRT)


def on_plan(review: Review, plan: StackPlan) -> Iterator[Finding]:
    for pool in plan.pools.values():
        if review.backend_grant(pool.backend.type) is None:
            yield (*pool.pool.path, "backend", "type"), _refusal(review, pool.backend.type)


RULE = Rule("backend-allowed", __doc__, on_object=on_object, on_plan=on_plan)
