"""cluster-autoscaler. A cluster may have several, each with its own lease and its own pools."""

from collections.abc import Sequence
from typing import Any

from talos_tenants.deferred import Computed, DeferredText
from talos_tenants.encoding import unb64
from talos_tenants.manifests import sources
from talos_tenants.manifests.objects import Object, ObjectMaker
from talos_tenants.manifests.workloads import KUBECONFIG, KUBECONFIG_KEY, container, controller
from talos_tenants.records import ClusterRecord
from talos_tenants.talos.identity import ADMIN_KUBECONFIG
from talos_tenants.trees import Tree
from talos_tenants.yaml_text import dump, load_all

MIN_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
MAX_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"


def kubeconfig_files(server: str, directory: str) -> dict[str, DeferredText]:
    """The admin kubeconfig as a fixed text, which admission can compare, and the PEM files that it names.

    A kubeconfig of the writer's own could send any file of the pod to any server, or run a program.
    """

    def part(entry: str, field: str) -> Computed:
        def read(text: str) -> str:
            return unb64(load_all(text)[0][f"{entry}s"][0][entry][f"{field}-data"])

        return Computed(ADMIN_KUBECONFIG, read, preview=lambda text: f"{text} {field}")

    user = {"client-certificate": f"{directory}/client.crt", "client-key": f"{directory}/client.key"}
    cluster = {"server": server, "certificate-authority": f"{directory}/ca.crt"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "tenant", "cluster": cluster}],
        "users": [{"name": "tenant", "user": user}],
        "contexts": [{"name": "tenant", "context": {"cluster": "tenant", "user": "tenant"}}],
        "current-context": "tenant",
    }
    return {
        KUBECONFIG_KEY: dump(config),
        "ca.crt": part("cluster", "certificate-authority"),
        "client.crt": part("user", "client-certificate"),
        "client.key": part("user", "client-key"),
    }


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
