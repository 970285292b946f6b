"""The state of a deployed stack, with the reason that anything is stuck."""

from dataclasses import replace
from datetime import date, timedelta

from talos_tenants.backends.registry import backend_of
from talos_tenants.live.client import SECRET, secret_data
from talos_tenants.live.control_plane import LiveControlPlane
from talos_tenants.live.deployed import Deployed, recorded
from talos_tenants.manifests.api_versions import FLUX_HELM
from talos_tenants.manifests.control_plane import secret_name
from talos_tenants.manifests.images import DATA_VOLUME, IMAGE
from talos_tenants.manifests.objects import CLUSTER
from talos_tenants.records import ClusterRecord, PoolRecord
from talos_tenants.talos.certificates import expiry
from talos_tenants.trees import Tree, dig
from talos_tenants.views.objects import ObjectView
from talos_tenants.views.reports import PartHealth, health_of


def _control_plane(deployed: Deployed, cluster: str) -> PartHealth:
    plane = deployed.get("KamajiControlPlane", cluster)
    if plane is None:
        return PartHealth(cluster, False, "not deployed", "run `pulumi up`")
    wanted, running = plane["spec"]["version"], dig(plane, "status", "version")
    pods = (
        f"{dig(plane, 'status', 'readyReplicas', default=0)}/{dig(plane, 'spec', 'replicas', default=2)} pods"
    )
    version = wanted if running == wanted else f"{running or 'nothing'} → {wanted}"
    obstacle = LiveControlPlane.read(deployed, plane).obstacle()
    reason = obstacle.reason if obstacle else None
    if dig(plane, "metadata", "deletionTimestamp"):
        reason = ObjectView(plane).why_stuck
    facts = {"version": running, "wantedVersion": wanted}
    return PartHealth(cluster, reason is None, f"{version}, {pods}", reason, facts)


def _pool(deployed: Deployed, pool: PoolRecord) -> PartHealth:
    part = backend_of(pool.backend).health(deployed, pool)
    recorded_facts = {
        "stack": pool.stack,
        "backend": pool.backend,
        "kubernetesVersion": pool.kubernetes_version,
        "talosVersion": pool.talos_version,
    }
    return replace(part, facts=part.facts | recorded_facts)


def _certificates(
    deployed: Deployed, record: ClusterRecord, today: date, notice: timedelta
) -> list[PartHealth]:
    parts = []
    for name, purpose in (("Talos CA", "talos-ca"), ("signer", "talos-tls-cert")):
        secret = deployed.get(SECRET, secret_name(record, purpose))
        if secret is None:
            parts.append(PartHealth(name, False, "missing", "run `pulumi up --refresh`"))
            continue
        ends = expiry(secret_data(secret)["tls.crt"])
        warning = "it ends soon: see `tenantctl rotate`" if ends - today < notice else None
        parts.append(
            PartHealth(name, ends > today, f"expires {ends}", warning, {"expires": ends.isoformat()})
        )
    return parts


def health(deployed: Deployed, cluster: str, today: date, notice: timedelta) -> dict[str, list[PartHealth]]:
    own, record = f"{CLUSTER}={cluster}", recorded(deployed.get("Cluster", cluster))

    def image(volume: Tree) -> PartHealth:
        phase, url = (
            dig(volume, "status", "phase", default="Pending"),
            dig(volume, "spec", "source", "http", "url"),
        )
        detail = (
            f"Talos {url.split('/')[-2]}, {phase} {dig(volume, 'status', 'progress', default='')}".strip()
        )
        return health_of(ObjectView(volume), volume["metadata"]["name"], detail, ready=phase == "Succeeded")

    def addon(release: Tree) -> PartHealth:
        ready = ObjectView(release).is_ready
        version = dig(release, "spec", "chart", "spec", "version", default="the platform's chart")
        return health_of(
            ObjectView(release), release["metadata"]["name"].removeprefix(f"{cluster}-"), version, ready=ready
        )

    return {
        "controlPlane": [_control_plane(deployed, cluster)],
        "certificates": _certificates(deployed, record, today, notice) if record else [],
        "images": [*map(image, deployed.items(DATA_VOLUME, f"{own},{IMAGE}"))],
        "addons": [*map(addon, deployed.items((FLUX_HELM, "HelmRelease"), own))],
        "pools": [_pool(deployed, pool) for pool in deployed.pools(cluster)],
    }
