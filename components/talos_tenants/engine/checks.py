"""Holds back the writes of standalone components until the checks of their cluster have passed."""

import asyncio
from collections.abc import Awaitable
from typing import Any

import pulumi

from talos_tenants.engine.values import reported


def in_background(work: Awaitable[None]) -> pulumi.Output[Any]:
    """Pulumi waits for every output before it ends the program, and reports one that fails."""

    async def run() -> Any:
        with reported():
            await work

    return pulumi.Output.from_input(run())


def gate(check: Awaitable[None]) -> pulumi.Output[Any]:
    """For `depends_on`. It delays the resource, fails it on a refusal, and adds no dependency."""
    return in_background(check)


class Checks:
    """Shared by one cluster's components, so that a refusal of one holds back the others too."""

    def __init__(self) -> None:
        self._begun: list[asyncio.Future[None]] = []

    def begin(self, check: Awaitable[None]) -> None:
        """The check must wait for no resource of the cluster, since those wait for it."""
        self._begun.append(asyncio.ensure_future(check))

    async def wait(self) -> None:
        # The loop also reaches checks that begin while it waits.
        for check in self._begun:
            await check

    def passed(self, after: pulumi.Resource) -> pulumi.Output[Any]:
        """A gate on the checks that have begun by the time that `after` is registered."""

        async def wait() -> None:
            await after.urn.future()
            await self.wait()

        return gate(wait())
