"""The Pulumi program: reads the stack's config, builds the tenant and exports its outputs."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pulumi

from talos_tenants.engine.copies import refuse_copies
from talos_tenants.engine.values import reported
from talos_tenants.plan.fleet import Fleet
from talos_tenants.platform import Platform
from talos_tenants.spec.stack import SEEDS, StackConfig, read_config
from talos_tenants.spec.yaml_file import CONFIG_PREFIX
from talos_tenants.tenant import Tenant


def _engine_config(fleet: Fleet, stack: str) -> tuple[StackConfig, dict[str, str]]:
    """What the engine passed, which may be more than the stack file holds, and the secrets' values."""
    passed = pulumi.runtime.get_config_env()
    own: dict[str, Any] = {
        key.removeprefix(CONFIG_PREFIX): value
        for key, value in passed.items()
        if key.startswith(CONFIG_PREFIX)
    }
    secrets: dict[str, str] = {}

    def sealed(key: str, name: str, value: Any) -> Any:
        secrets[name] = str(value)
        return {"secure": name} if pulumi.runtime.is_config_secret(CONFIG_PREFIX + key) else "plain"

    for key in own.keys() & SEEDS:
        own[key] = sealed(key, key, own[key])
    if str(own.get("secrets", "")).startswith("{"):
        entries = json.loads(own["secrets"])
        own["secrets"] = {
            name: sealed("secrets", f"secrets.{name}", value) for name, value in entries.items()
        }
    config = read_config({"config": {key: value for key, value in own.items() if value != ""}})
    # Only the file tells which entries of a map are encrypted, and how a value was spelt.
    written = fleet.config(stack) if stack in fleet.sources else StackConfig({})
    problems = (*config.problems, *written.problems)
    if any(len(problem.path) > 1 and problem.path[0] != "secrets" for problem in problems):
        # An encrypted setting arrives decrypted, and a message about it could quote it.
        return StackConfig({}, problems=problems), {}
    foreign = tuple(sorted(key for key in passed if not key.startswith((CONFIG_PREFIX, "pulumi:"))))
    return replace(config, problems=problems, foreign=foreign, rewritten=written.rewritten), secrets


def run(stacks: Path, name: str = "tenant", opts: pulumi.ResourceOptions | None = None) -> None:
    """`stacks` is the folder of the stack files and the platform file."""
    stack = pulumi.get_stack()
    with reported():
        fleet = Fleet.around(stacks)
        config, secrets = _engine_config(fleet, stack)
        refuse_copies(fleet, stack)
    if "managementCluster" in config.settings:
        pulumi.export("namespaces", Platform("platform", fleet, config, opts).namespaces)
        return
    for key, value in Tenant(name, fleet, config, secrets, opts).outputs.items():
        pulumi.export(key, value)
