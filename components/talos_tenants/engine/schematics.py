"""Sends schematics to their Image Factory."""

from collections.abc import Iterable

import pulumi

from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.problems import refuse
from talos_tenants.talos.schematic import Schematic
from talos_tenants.web import is_offline, request_json


def register_schematics(schematics: Iterable[Schematic]) -> None:
    """A factory serves a schematic's images only once it has been sent that schematic."""
    if pulumi.runtime.is_dry_run() or is_offline():
        return
    for factory, text, expected in {(item.factory, item.text, item.id) for item in schematics if item.text}:
        found = request_json(f"{factory}/schematics", text).get("id")
        if found != expected:
            raise refuse(
                f"{factory} gave the schematic {expected} the id {found}. Set talos.schematicId to that."
            )


def register_pool_schematics(plan: StackPlan) -> None:
    register_schematics(pool.pool.schematic for pool in plan.pools.values() if not pool.pin)
