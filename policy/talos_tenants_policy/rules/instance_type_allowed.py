"""A node has an instance type that its tenant has, or a custom size if it may choose them."""

from collections.abc import Iterator

from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.platform import granted
from talos_tenants.spec.problems import listing
from talos_tenants.trees import Tree, dig
from talos_tenants_policy.rule import Finding, Review, Rule
from talos_tenants_policy.shapes import KUBEVIRT, vm_spec

_COMMON = "virtualmachineclusterinstancetype"


def on_object(review: Review, body: Tree) -> Iterator[Finding]:
    vm, grant = vm_spec(body), review.backend_grant(KUBEVIRT)
    if vm is None or grant is None:
        return
    allowed, name = listing(grant.instance_types), dig(vm, "instancetype", "name")
    # A namespaced instance type is the tenant's own, so it can be of any size.
    is_common = dig(vm, "instancetype", "kind", default=_COMMON).lower() == _COMMON
    if not (name and is_common):
        if not grant.custom_sizes:
            yield (
                ("backend", "resources"),
                f"{review.tenant} may not choose custom sizes. Allowed types: {allowed}.",
            )
    elif not granted(str(name), grant.instance_types):
        yield ("backend", "instanceType"), f"{review.tenant} may not use {name}. Allowed: {allowed}."


def on_plan(review: Review, plan: StackPlan) -> Iterator[Finding]:
    for planned in plan.pools.values():
        pool, grant = planned.pool, review.backend_grant(planned.backend.type)
        name = getattr(pool.backend, "instance_type", None)
        # On its own account, a tenant is limited only if the platform lists types.
        if not (grant and name and pool.location) or (pool.owns_location and not grant.instance_types):
            continue
        if not granted(name, grant.instance_types):
            message = f"{review.tenant} may not use {name}. Allowed: {listing(grant.instance_types)}."
            yield (*pool.path, "backend", "instanceType"), message


RULE = Rule("instance-type-allowed", __doc__, on_object=on_object, on_plan=on_plan)
