"""A later release derives the same secrets, and rolls no node."""

import pytest

from support.golden import FOLDER, assert_matches_golden, changed_lines
from support.promise import STACKS, recorded
from support.talos import values_of
from talos_tenants.backends.cluster_api.templates import fingerprint
from talos_tenants.deferred import fill
from talos_tenants.encoding import digest
from talos_tenants.plan.fleet import Fleet
from talos_tenants.yaml_text import dump_all

FLEET = Fleet.open(STACKS)
PROMISED = [name for name in FLEET.sources if not FLEET.is_platform_stack(name)]


def frozen_facts(plan):
    values = values_of(plan)
    facts = {f"SHA-256 of {name}": digest(value, 64) for name, value in values.items()}
    facts["data store schema"] = plan.record.data_store_schema
    for name, pool in plan.pools.items():
        facts[f"{name}: outputs"] = fill(pool.machines.outputs, values)
        facts[f"{name}: machines"] = digest(fill(pool.machines.spec), 64)
        facts[f"{name}: cloud resources"] = [f"{item.type} {item.key}" for item in pool.machines.cloud]
        if "vm" in pool.machines.spec:
            facts[f"{name}: pin"] = fingerprint(pool.node_inputs)
        for host, documents in pool.configs.items():
            facts[f"{name}: config {host}".strip()] = digest(dump_all(fill(documents, values)), 64)
    return facts


def what_is_hashed(plan):
    """The machines and configs behind the fixture's hashes, with placeholders for secrets."""
    parts = []
    for name, pool in plan.pools.items():
        parts.append(f"# {name}: machines\n{dump_all([fill(pool.machines.spec)])}")
        for host, documents in pool.configs.items():
            parts.append(f"# {name}: config {host}".strip() + f"\n{dump_all(fill(documents))}")
    return "".join(parts)


def readable_copy(stack):
    return FOLDER / "promise" / f"{stack}.txt"


@pytest.mark.parametrize("stack", PROMISED)
def test_secrets_template_names_and_configs_are_as_recorded(stack):
    plan = FLEET.plan(stack)
    facts = frozen_facts(plan)
    promised = recorded(f"{stack}.plan", lambda: facts)
    broken = [
        f"{key}: promised {value}, now {facts.get(key)}"
        for key, value in promised.items()
        if facts.get(key) != value
    ]
    if broken:
        lines = changed_lines(readable_copy(stack).read_text(), what_is_hashed(plan), stack)
        where = lines or "No line differs but for its secrets, so look at how those or the names are derived."
        pytest.fail("\n".join([*broken, where]), pytrace=False)


@pytest.mark.parametrize("stack", PROMISED)
def test_the_readable_copy_of_a_promise_is_current(stack):
    assert_matches_golden(readable_copy(stack), what_is_hashed(FLEET.plan(stack)))
