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
from talos_tenants.views.installed import HelmReleaseView
from talos_tenants.views.objects import Kind, ObjectView
from talos_tenants.views.pods import PodView, WorkloadView


@dataclass(frozen=True)
class Target:
    deployed: Deployed
    plan: StackPlan
    record: ClusterRecord
    service: ServiceView
    """The control plane's. Empty where it is missing."""
    pools: list[PoolRecord]
    """Of every stack."""
    releases: dict[str, HelmReleaseView | None]
    """By name without the cluster's. None for one that the file has, and the management cluster lacks."""
    controllers: dict[str, WorkloadView | None]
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
        record, given = self.record, self.service.balancer_addresses
        if record.endpoint_type == "clusterIP":
            return None
        if record.host or record.address:
            return record
        return replace(record, address=given[0]) if given else None

    def control_plane_pods(self) -> list[PodView]:
        """Those that run, ready ones first."""
        pods = map(PodView, self.deployed.items(POD, f"{KAMAJI_NAME}={self.record.name}"))
        running = [pod for pod in pods if pod.phase == "Running" and not pod.is_being_deleted]
        return sorted(running, key=lambda pod: not pod.is_ready)


def read_target(deployed: Deployed, plan: StackPlan) -> Target:
    name = plan.record.name
    record = recorded(deployed.get("Cluster", name))
    if record is None:
        raise refuse(
            f"{deployed.site.namespace} has no cluster {name}, so there is nothing to verify. "
            f"Run `pulumi up` on the stack {plan.record.stack} first."
        )

    def planned_or_live(kind: Kind) -> dict[str, Tree | None]:
        _, kind_name = kind
        planned = [
            str(item.name)
            for item in plan.objects()
            if item.kind == kind_name and item.namespace == deployed.site.namespace
        ]
        live = {ObjectView(item).name: item for item in deployed.items(kind, f"{CLUSTER}={name}")}
        return {key.removeprefix(f"{name}-"): live.get(key) for key in sorted({*planned, *live})}

    service = ServiceView(deployed.get(SERVICE, name) or {})
    pools = deployed.pools(name)
    releases = planned_or_live((FLUX_HELM, "HelmRelease"))
    controllers = planned_or_live(DEPLOYMENT)
    return Target(
        deployed,
        plan,
        record,
        service,
        pools,
        releases={key: HelmReleaseView.of(body) for key, body in releases.items()},
        controllers={key: WorkloadView.of(body) for key, body in controllers.items()},
    )
