"""What the management cluster says the cluster should be. The file only adds what is missing there."""

from dataclasses import dataclass, replace

from talos_tenants.live.client import DEPLOYMENT, POD, SERVICE
from talos_tenants.live.deployed import Deployed, recorded
from talos_tenants.manifests.api_versions import FLUX_HELM
from talos_tenants.manifests.control_plane import KAMAJI_NAME
from talos_tenants.manifests.objects import CLUSTER
from talos_tenants.plan.stack import StackPlan
from talos_tenants.records import ClusterRecord, PoolRecord
from talos_tenants.spec.problems import refuse
from talos_tenants.trees import Tree
from talos_tenants.views.core import ServiceView
from talos_tenants.views.pods import PodView


@dataclass(frozen=True)
class Target:
    deployed: Deployed
    plan: StackPlan
    record: ClusterRecord
    service: Tree | None
    """The control plane's."""
    pools: list[PoolRecord]
    """Of every stack."""
    releases: dict[str, Tree | None]
    """By name without the cluster's. None for one that the file has, and the management cluster lacks."""
    controllers: dict[str, Tree | None]
    """Likewise, the Deployments beside the control plane."""

    @property
    def owns_cluster(self) -> bool:
        return self.plan.cluster is not None

    @property
    def own_pools(self) -> list[PoolRecord]:
        """A cluster's stack answers for every pool, and a stack that joins for its own."""
        return [pool for pool in self.pools if self.owns_cluster or pool.stack == self.plan.site.stack]

    @property
    def not_ours(self) -> str:
        return f"it belongs to the cluster's stack, {self.record.stack}"

    @property
    def public(self) -> ClusterRecord | None:
        """The record with an address that leads in from outside, where there is one."""
        record, given = self.record, balancer_addresses(self.service)
        if record.endpoint_type == "clusterIP":
            return None
        if record.host or record.address:
            return record
        return replace(record, address=given[0]) if given else None

    def control_plane_pods(self) -> list[Tree]:
        """Those that run, ready ones first."""
        pods = map(PodView, self.deployed.items(POD, f"{KAMAJI_NAME}={self.record.name}"))
        running = [pod for pod in pods if pod.phase == "Running" and not pod.is_being_deleted]
        return [pod.body for pod in sorted(running, key=lambda pod: not pod.is_ready)]


def balancer_addresses(service: Tree | None) -> list[str]:
    return ServiceView(service or {}).balancer_addresses


def read_target(deployed: Deployed, plan: StackPlan) -> Target:
    name = plan.record.name
    record = recorded(deployed.get("Cluster", name))
    if record is None:
        raise refuse(
            f"{deployed.site.namespace} has no cluster {name}, so there is nothing to verify. "
            f"Run `pulumi up` on the stack {plan.record.stack} first."
        )

    def planned_or_live(kind: tuple[str, str]) -> dict[str, Tree | None]:
        planned = [
            str(item.name)
            for item in plan.objects()
            if item.kind == kind[1] and item.namespace == deployed.site.namespace
        ]
        live = {item["metadata"]["name"]: item for item in deployed.items(kind, f"{CLUSTER}={name}")}
        return {key.removeprefix(f"{name}-"): live.get(key) for key in sorted({*planned, *live})}

    return Target(
        deployed,
        plan,
        record,
        deployed.get(SERVICE, name),
        deployed.pools(name),
        planned_or_live((FLUX_HELM, "HelmRelease")),
        planned_or_live(DEPLOYMENT),
    )
