"""A pool's Cluster API objects."""

from talos_tenants.backends.contract import Pool
from talos_tenants.backends.kubevirt.settings import KubevirtSettings
from talos_tenants.late import Text
from talos_tenants.manifests.objects import (
    CAPI_CLUSTER,
    CAPI_DEPLOYMENT,
    DELETION_POLICY,
    IDENTITY,
    NO_WAIT,
    Object,
    Stage,
    Stamp,
    wait_for,
)
from talos_tenants.manifests.profiles import INFRASTRUCTURE, KUBEADM_BOOTSTRAP, PROFILES, TALOS_BOOTSTRAP
from talos_tenants.spec.records import identity_of
from talos_tenants.spec.units import MI, format_bytes, format_seconds
from talos_tenants.talos.guard import cluster_api_syncs
from talos_tenants.talos.reservations import Capacity
from talos_tenants.trees import compact

MIN_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
MAX_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
BOOTSTRAP_KINDS = {
    "talos": (TALOS_BOOTSTRAP, "TalosConfigTemplate"),
    "kubeadm": (KUBEADM_BOOTSTRAP, "KubeadmConfigTemplate"),
}


def selector(pool: Pool[KubevirtSettings]) -> dict[str, str]:
    return {CAPI_CLUSTER: pool.cluster.name, CAPI_DEPLOYMENT: pool.full_name}


def max_unhealthy(pool: Pool[KubevirtSettings]) -> int | str:
    """Half of one node rounds down to none, and such a pool would never be repaired."""
    wanted = pool.settings.health_check.max_unhealthy
    return wanted if wanted is not None else 1 if pool.bounds[0] <= 1 else "50%"


def autoscaler_hints(pool: Pool[KubevirtSettings], free: Capacity, labels: dict[str, str]) -> dict[str, str]:
    """What the autoscaler needs to grow a pool from zero, with no node to look at."""
    if (scaling := pool.settings.autoscaling) is None:
        return {}
    vendors = sorted({gpu.name.partition("/")[0] for gpu in pool.backend.gpus})
    capacity = {
        "cpu": f"{free.millicores}m",
        "memory": f"{free.memory // MI}Mi",
        "ephemeral-disk": format_bytes(pool.backend.disk_size),
        "gpu-count": str(free.gpus) if vendors else "",
        "gpu-type": f"{vendors[0]}/gpu" if vendors else "",
        "labels": ",".join(f"{key}={value}" for key, value in sorted(labels.items())),
        "taints": ",".join(f"{taint.key}={taint.value}:{taint.effect}" for taint in pool.settings.taints),
    }
    return {
        MIN_SIZE: str(scaling.min),
        MAX_SIZE: str(scaling.max),
        "cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime": format_seconds(
            scaling.provision_timeout
        ),
        **{
            f"capacity.cluster-autoscaler.kubernetes.io/{key}": value
            for key, value in capacity.items()
            if value
        },
    }


def machine_deployment(
    stamp: Stamp,
    pool: Pool[KubevirtSettings],
    machine_template: str,
    config_template: Text,
    bootstrap: str,
    hints: dict[str, str],
) -> Object:
    profile, settings, namespace = PROFILES[pool.cluster.profile], pool.settings, pool.site.namespace
    machine = {
        "clusterName": pool.cluster.name,
        "version": pool.kubernetes_version,
        "bootstrap": {
            "configRef": profile.reference(*BOOTSTRAP_KINDS[bootstrap], config_template, namespace)
        },
        "infrastructureRef": profile.reference(
            INFRASTRUCTURE, "KubevirtMachineTemplate", machine_template, namespace
        ),
        **profile.machine_deletion(settings.rollout),
    }
    synced = {key: value for key, value in pool.labels.items() if cluster_api_syncs(key)}
    spec = {
        "clusterName": pool.cluster.name,
        # Left out under an autoscaler, whose count would otherwise be reset.
        "replicas": settings.replicas,
        "paused": settings.paused or None,
        "selector": {"matchLabels": selector(pool)},
        "template": {"metadata": {"labels": {**synced, **selector(pool)}}, "spec": machine},
        **profile.rollout(settings.rollout),
    }
    waits = settings.rollout.wait and not settings.paused
    annotations = {
        IDENTITY: identity_of(pool.cluster.pki),
        # In the foreground, Kubernetes would delete the VMs at once, and Cluster API could not drain them.
        DELETION_POLICY: "background",
        **hints,
        **wait_for(profile.pool_is_ready, settings.rollout.timeout),
        # The provider still waits for this kind to be deleted.
        **({} if waits else NO_WAIT),
    }
    body = stamp.body(
        profile.cluster_api, "MachineDeployment", pool.full_name, annotations=annotations, spec=compact(spec)
    )
    awaited = f"every node of {pool.name} to be ready and up to date" if waits else None
    return Object("machines", body, Stage.MAIN, awaited=awaited)


def health_check(stamp: Stamp, pool: Pool[KubevirtSettings]) -> list[Object]:
    profile, check = PROFILES[pool.cluster.profile], pool.settings.health_check
    if not check.enabled:
        return []
    spec = {
        "clusterName": pool.cluster.name,
        "selector": {"matchLabels": selector(pool)},
        **profile.health(check, max_unhealthy(pool)),
    }
    body = stamp.body(profile.cluster_api, "MachineHealthCheck", pool.full_name, spec=spec)
    return [Object("health", body, Stage.INPUTS)]
