"""What a plan tells Pulumi beside the bodies that `render` prints: keys, order, retention and outputs."""

from dataclasses import MISSING, fields

import pytest

from support.golden import FOLDER, assert_matches_golden
from talos_tenants.deferred import fill
from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.platform import plan_platform_of
from talos_tenants.trees import dotted
from talos_tenants.yaml_text import dump

STACKS = FOLDER / "stacks"


def line(item):
    """With each option that is not at its default."""
    options = [
        f"{field.name}={getattr(item, field.name)}"
        for field in fields(item)
        if field.default is not MISSING
        and field.name != "stage"
        and getattr(item, field.name) != field.default
    ]
    return " ".join([item.stage.name, item.kind, item.key, *options])


def pool_outline(pool):
    machines = pool.machines
    parts = {
        "outputs": fill(machines.outputs),
        "quota": pool.backend.quota_share(pool.pool),
        "cloud": [" ".join([item.type, item.key, *item.ignore_changes]) for item in machines.cloud],
        "judged": [line(item) for item in machines.judged],
        "pinned": [" ".join([*kind, name]) for kind, name in machines.pinned_objects],
        "pin": pool.pin and pool.pin.fingerprint,
    }
    return {key: value for key, value in parts.items() if value}


def outline(fleet, stack):
    if fleet.is_platform_stack(stack):
        plan = plan_platform_of(fleet, stack, fleet.config(stack))
        return {"objects": list(map(line, plan.objects)), "schematics": [each.id for each in plan.schematics]}
    plan, objects = fleet.plan(stack), {}
    for path, item in plan.placed_objects():
        objects.setdefault(dotted(path), []).append(line(item))
    return {
        "objects": objects,
        "outputs": fill(plan.cluster.outputs) if plan.cluster else {},
        "pools": {name: pool_outline(pool) for name, pool in plan.pools.items()},
    }


@pytest.mark.parametrize("stack", sorted(path.name.split(".")[1] for path in STACKS.glob("Pulumi.*.yaml")))
def test_an_outline_equals_its_golden_file(stack):
    text = dump(outline(Fleet.open(STACKS), stack), sort_keys=False)
    assert_matches_golden(FOLDER / "outlines" / f"{stack}.yaml", text)
