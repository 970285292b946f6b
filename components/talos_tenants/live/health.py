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
from talos_tenants.views.installed import DataVolumeView, HelmReleaseView
from talos_tenants.views.reports import PartHealth, health_of


def _control_plane(deployed: Deployed, cluster: str) -> PartHealth:
    plane = deployed.control_plane(cluster)
    if plane is None:
        return PartHealth(cluster, False, "not deployed", "run `pulumi up`")
    wanted, running = plane.wanted_version, plane.running_version
    pods = f"{plane.ready_pods}/{plane.wanted_pods} pods"
    version = wanted if running == wanted else f"{running or 'nothing'} → {wanted}"
    obstacle = LiveControlPlane.read(deployed, plane).obstacle()
    reason = obstacle.reason if obstacle else None
    if plane.is_being_deleted:
        reason = plane.why_stuck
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


def _image(volume: DataVolumeView) -> PartHealth:
    *_, talos_version, _file = volume.url.split("/")
    detail = f"Talos {talos_version}, {volume.phase} {volume.progress}".strip()
    return health_of(volume, volume.name, detail, ready=volume.phase == "Succeeded")


def _addon(release: HelmReleaseView, cluster: str) -> PartHealth:
    name = release.name.removeprefix(f"{cluster}-")
    return health_of(release, name, release.chart_version or "the platform's chart", ready=release.is_ready)


def health(deployed: Deployed, cluster: str, today: date, notice: timedelta) -> dict[str, list[PartHealth]]:
    own, record = f"{CLUSTER}={cluster}", recorded(deployed.get("Cluster", cluster))
    images = deployed.items(DATA_VOLUME, f"{own},{IMAGE}")
    releases = deployed.items((FLUX_HELM, "HelmRelease"), own)
    return {
        "controlPlane": [_control_plane(deployed, cluster)],
        "certificates": _certificates(deployed, record, today, notice) if record else [],
        "images": [_image(DataVolumeView(item)) for item in images],
        "addons": [_addon(HelmReleaseView(item), cluster) for item in releases],
        "pools": [_pool(deployed, pool) for pool in deployed.pools(cluster)],
    }
