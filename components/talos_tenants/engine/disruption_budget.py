"""Writes a control plane's PodDisruptionBudget beside the engine, as the account may not be allowed to."""

import asyncio
from collections.abc import Awaitable

import pulumi

from talos_tenants.engine.checks import in_background
from talos_tenants.engine.values import Inputs, bind
from talos_tenants.live import disruption_budget
from talos_tenants.live.client import Api
from talos_tenants.manifests.control_plane import DISRUPTION_BUDGET
from talos_tenants.plan.cluster import ClusterPlan
from talos_tenants.spec.problems import printable
from talos_tenants.trees import dig


def keep_disruption_budget(
    component: pulumi.Resource, plan: ClusterPlan, inputs: Inputs, connection: Api | Awaitable[Api | None]
) -> None:
    """`connection` gives None where a standalone control plane cannot reach its management cluster."""
    (budget,) = (item.body for item in plan.objects if item.kind == DISRUPTION_BUDGET[1])
    (plane,) = (item.body for item in plan.objects if item.kind == "KamajiControlPlane")
    labels = dig(plane, "spec", "deployment", "podAdditionalMetadata", "labels", default={})

    async def keep() -> None:
        if (api := connection if isinstance(connection, Api) else await connection) is None:
            return
        if pulumi.runtime.is_dry_run():
            skipped = await asyncio.to_thread(disruption_budget.why_skipped, api, budget, labels)
        # It names the Cluster's uid, so it waits for every check that the Cluster waits for.
        elif body := await pulumi.Output.from_input(bind(budget, inputs)).future():
            skipped = await asyncio.to_thread(disruption_budget.write, api, body, labels)
        else:
            return
        if skipped:
            pulumi.log.warn(
                printable(f"skipped the PodDisruptionBudget {plan.record.name}: {skipped}"), component
            )

    in_background(keep())
