"""cluster-autoscaler. A cluster may have several, each with its own lease and its own pools."""

from collections.abc import Sequence
from typing import Any

from talos_tenants.manifests import sources
from talos_tenants.manifests.objects import Object, ObjectMaker
from talos_tenants.manifests.workloads import KUBECONFIG, container, controller
from talos_tenants.records import ClusterRecord
from talos_tenants.trees import Tree

MIN_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
MAX_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"


def autoscaler(
    maker: ObjectMaker,
    cluster: ClusterRecord,
    key: str,
    name: str,
    lease: str,
    args: Sequence[str],
    *,
    env: Sequence[Tree] = (),
    mounts: Sequence[Tree] = (),
    **pod: Any,
) -> list[Object]:
    common = [
        f"--kubeconfig={KUBECONFIG}",
        f"--leader-elect-resource-name={lease}",
        f"--status-config-map-name={lease}-status",
        # Without it, an empty pool never grows to its minimum.
        "--enforce-node-group-min-size=true",
        "--ignore-daemonsets-utilization=true",
        "--ignore-mirror-pods-utilization=true",
    ]
    version = sources.autoscaler_version(maker.site.management, cluster.kubernetes_version)
    main = container(
        maker.site,
        "cluster-autoscaler",
        f"{sources.AUTOSCALER}:{version}",
        command=["/cluster-autoscaler"],
        args=[*args, *common],
        env=list(env),
        volumeMounts=list(mounts),
    )
    return controller(maker, key, name, [main], **pod)
