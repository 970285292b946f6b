"""A later release derives the same secrets, and rolls no node."""

import pytest

from support.promise import STACKS, recorded
from support.talos import values_of
from talos_tenants.backends.kubevirt import fingerprint
from talos_tenants.late import digest, fill
from talos_tenants.plan.fleet import Fleet
from talos_tenants.yaml_text import dump_all

FLEET = Fleet.open(STACKS)


def frozen_facts(plan):
    values = values_of(plan)
    facts = {f"SHA-256 of {name}": digest(value, 64) for name, value in values.items()}
    facts["data store schema"] = plan.record.data_store_schema
    for name, pool in plan.pools.items():
        facts[f"{name}: outputs"] = fill(pool.machines.outputs, values)
        facts[f"{name}: machines"] = digest(fill(pool.machines.spec), 64)
        facts[f"{name}: cloud resources"] = [f"{item.type} {item.key}" for item in pool.machines.cloud]
        if "vm" in pool.machines.spec:
            facts[f"{name}: pin"] = fingerprint(pool.pool, pool.machines.spec["vm"], pool.configs[""])
        for host, documents in pool.configs.items():
            facts[f"{name}: config {host}".strip()] = digest(dump_all(fill(documents, values)), 64)
    return facts


@pytest.mark.parametrize("stack", [name for name in FLEET.sources if not FLEET.is_platform_stack(name)])
def test_secrets_template_names_and_configs_are_as_recorded(stack):
    facts = frozen_facts(FLEET.plan(stack))
    promised = recorded(f"{stack}.plan", lambda: facts)
    assert {key: facts.get(key) for key in promised} == promised
