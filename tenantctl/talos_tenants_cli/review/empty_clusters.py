"""Outages from losing the last node, of a cluster or of its ingress. Any stack of it may have that node."""

from collections.abc import Iterator
from functools import cache

from talos_tenants.manifests.addon_values.ingress import INGRESS_ROLE
from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.pool import PoolPlan
from talos_tenants_cli.review.base import Base
from talos_tenants_cli.review.handovers import Handovers
from talos_tenants_cli.review.outcome import Risk
from talos_tenants_cli.review.pauses import running_in
from talos_tenants_cli.review.revision import Revision, revision_in
from talos_tenants_policy.risk_kinds import RiskKind

_ANY, _INGRESS = "any", "ingress"
_HAS_NONE = "is left with no node"


def _uses(pool: PoolPlan) -> set[str]:
    """What a cluster may need this pool's nodes for."""
    return {_ANY, f"pool {pool.pool.name}", *([_INGRESS] if INGRESS_ROLE in pool.pool.labels else [])}


def _needs(owner: Revision) -> dict[str, str]:
    """By use, with what is said once no node serves it."""
    needs = {_ANY: f"the cluster {owner.plan.record.name} {_HAS_NONE}."}
    if cluster := owner.plan.cluster:
        addons = cluster.settings.addons
        if addons.ingress_nginx.enabled:
            needs[_INGRESS] = f"ingress-nginx {_HAS_NONE}, so its Ingresses stop answering."
        if addons.gateway_api.enabled and (pool := addons.gateway_api.pool):
            needs[f"pool {pool}"] = f"the gateway's pool {pool} {_HAS_NONE}, so its hosts stop answering."
    return needs


class EmptyClusters:
    def __init__(self, base: Base, fleet: Fleet, handovers: Handovers) -> None:
        self._base, self._fleet, self._handovers = base, fleet, handovers
        self._unmet = cache(self._unmet_needs)

    def _has_started(self, revision: Revision, pool: PoolPlan) -> bool:
        if not pool.pool.settings.paused:
            return True
        tenant, name = revision.fleet.tenant(revision.stack), pool.pool.name
        for holder in self._handovers.before.of_pool(tenant, pool.record.cluster, name):
            deployed = revision_in(self._base.fleet, holder)
            return deployed is None or running_in(self._base, deployed, name).has_started
        return False

    def _served_by(self, revision: Revision) -> set[str]:
        pools = [pool for pool in revision.plan.pools.values() if pool.record.max_nodes]
        return {use for pool in pools if self._has_started(revision, pool) for use in _uses(pool)}

    def _unmet_needs(self, tenant: str, cluster: str) -> dict[str, str]:
        """After the change. A stack with errors may have nodes, so then nothing is said."""
        owner = revision_in(self._fleet, self._fleet.owner_of(tenant, cluster) or "")
        joiners = [
            revision_in(self._fleet, stack) for stack in self._handovers.after.joining(tenant, cluster)
        ]
        if owner is None or None in joiners:
            return {}
        served = {use for stack in (owner, *joiners) if stack for use in self._served_by(stack)}
        return {use: message for use, message in _needs(owner).items() if use not in served}

    def risks(self, old: Revision, new: Revision) -> Iterator[Risk]:
        """Of a stack that itself loses such nodes."""
        if not (lost := self._served_by(old) - self._served_by(new)):
            return
        unmet = self._unmet(new.fleet.tenant(new.stack), new.plan.record.name)
        # With no node at all, the rest goes without saying.
        for use in [_ANY] if _ANY in unmet else sorted(lost & unmet.keys()):
            yield Risk(RiskKind.OUTAGE, ("nodePools",), unmet[use])
