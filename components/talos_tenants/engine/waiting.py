"""Holds back what follows a control plane until that runs its spec."""

import asyncio
import time
from typing import Any

import pulumi

from talos_tenants.engine.values import reported
from talos_tenants.live.client import SECRET, SERVICE, Api, secret_data
from talos_tenants.live.control_plane_wait import ControlPlaneWait
from talos_tenants.live.deployed import Deployed
from talos_tenants.live.kubernetes_ca import kubernetes_ca_problems
from talos_tenants.plan.cluster import ClusterPlan
from talos_tenants.spec.problems import Code, Refused, printable, refuse
from talos_tenants.spec.units import format_seconds

_POLL_SECONDS = 0.5


async def _wait(wait: ControlPlaneWait, seconds: int, component: pulumi.Resource) -> None:
    deadline, said = time.monotonic() + seconds, ""
    while obstacle := await asyncio.to_thread(wait.step):
        if obstacle.final or time.monotonic() > deadline:
            when = (
                "cannot run its spec"
                if obstacle.final
                else f"does not run its spec after {format_seconds(seconds)}"
            )
            way_out = "Mend that" if obstacle.final else "Mend that or raise readyTimeout"
            message = f"{wait.record.name} {when}: {obstacle.reason}. {way_out}, and run `pulumi up` again."
            raise refuse(message, ("cluster", "controlPlane"), Code.CONTROL_PLANE)
        if obstacle.reason != said:
            said = obstacle.reason
            pulumi.log.info(printable(f"waiting for the control plane: {said}"), component, ephemeral=True)
        await asyncio.sleep(_POLL_SECONDS)
    for warning in wait.warnings:
        pulumi.log.warn(warning, component)
    if said:
        pulumi.log.info("ready", component, ephemeral=True)


class Running:
    """Make one before the control plane is registered, since it notes what was there."""

    def __init__(self, plan: ClusterPlan, context: str, component: pulumi.Resource) -> None:
        self._plan, self._component = plan, component
        self._deployed = Deployed(Api.connect(context), plan.site)
        is_preview = pulumi.runtime.is_dry_run()
        self._wait = None if is_preview else ControlPlaneWait.before_writing(self._deployed, plan.record)

    def _can_be_read(self) -> bool:
        name = self._plan.record.name
        admin = secret_data(self._deployed.get(SECRET, f"{name}-admin-kubeconfig") or {})
        return "admin.conf" in admin and self._deployed.get(SERVICE, name) is not None

    async def id_when_running(self, identifier: str) -> Any:
        """In a preview it is unknown until Kamaji has made what the program reads through it."""
        with reported():
            if self._wait is None:
                return identifier if await asyncio.to_thread(self._can_be_read) else pulumi.UNKNOWN
            await _wait(self._wait, self._plan.settings.ready_timeout, self._component)
            # Kamaji may have made another CA since the checks, and what follows would hand it to workers.
            if problems := await asyncio.to_thread(kubernetes_ca_problems, self._deployed, self._plan.record):
                raise Refused(problems)
        return identifier
