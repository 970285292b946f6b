"""The state of a deployed stack, with the reason that anything is stuck."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from talos_tenants.backends.registry import backend_of
from talos_tenants.live.client import SECRET, secret_data
from talos_tenants.live.control_plane import ControlPlane
from talos_tenants.live.deployed import Deployed, recorded
from talos_tenants.live.leftovers import DATA_VOLUME
from talos_tenants.manifests.control_plane import secret_name
from talos_tenants.manifests.images import IMAGE
from talos_tenants.manifests.objects import CAPI_DEPLOYMENT, CLUSTER
from talos_tenants.manifests.profiles import FLUX_HELM, INFRASTRUCTURE, PROFILES
from talos_tenants.spec.records import ClusterRecord, PoolRecord
from talos_tenants.talos.certificates import expiry
from talos_tenants.trees import Tree, dig

# For these, False is the good answer.
_ACTIVITIES = (
    "Deleting",
    "Paused",
    "RollingOut",
    "ScalingUp",
    "ScalingDown",
    "Remediating",
    "Updating",
    "Stalled",
)
_BY_HAND = {
    "new-machines": "a change reaches new machines only",
    "by-hand": "a change reaches a host when its config is applied again",
}


@dataclass(frozen=True)
class Part:
    name: str
    ready: bool
    detail: str
    reason: str | None = None
    facts: Tree = field(default_factory=dict)


def _deletion_step(machine: Tree) -> str:
    """Cluster API names the pods that it cannot evict here."""
    newer = dig(machine, "status", "v1beta2", "conditions")
    conditions = newer or dig(machine, "status", "conditions", default=[])
    return " ".join(" ".join(c.get("message", "") for c in conditions if c["type"] == "Deleting").split())


def why_stuck(*bodies: Tree) -> str | None:
    for body in bodies:
        metadata = body["metadata"]
        who = f"{body['kind']} {metadata['name']}"
        if metadata.get("deletionTimestamp"):
            if body["kind"] == "Machine" and (step := _deletion_step(body)):
                return f"{who} is being deleted: {step}"
            return (
                f"{who} is being deleted, and waits for "
                f"{', '.join(metadata.get('finalizers', [])) or 'nothing'}"
            )
        for condition in dig(body, "status", "conditions", default=[]):
            text = condition.get("message") or condition.get("reason")
            if text and condition["status"] == "False" and condition["type"] not in _ACTIVITIES:
                return f"{who}: {' '.join(text.split())}"
    return None


def _part(body: Tree, name: str, detail: str, *causes: Tree, ready: bool, **facts: object) -> Part:
    ready = ready and not dig(body, "metadata", "deletionTimestamp")
    reason = (
        None if ready else why_stuck(*causes, body) or "its controller has not finished, and gives no reason"
    )
    return Part(name, ready, detail, reason, facts)


def _control_plane(deployed: Deployed, cluster: str) -> Part:
    plane = deployed.get("KamajiControlPlane", cluster)
    if plane is None:
        return Part(cluster, False, "not deployed", "run `pulumi up`")
    wanted, running = plane["spec"]["version"], dig(plane, "status", "version")
    pods = (
        f"{dig(plane, 'status', 'readyReplicas', default=0)}/{dig(plane, 'spec', 'replicas', default=2)} pods"
    )
    version = wanted if running == wanted else f"{running or 'nothing'} → {wanted}"
    obstacle = ControlPlane.read(deployed, plane).obstacle()
    reason = obstacle.reason if obstacle else None
    if dig(plane, "metadata", "deletionTimestamp"):
        reason = why_stuck(plane)
    facts = {"version": running, "wantedVersion": wanted}
    return Part(cluster, reason is None, f"{version}, {pods}", reason, facts)


def _pool(deployed: Deployed, pool: PoolRecord) -> Part:
    facts = {
        "stack": pool.stack,
        "backend": pool.backend,
        "kubernetesVersion": pool.kubernetes_version,
        "talosVersion": pool.talos_version,
    }
    versions = f"{pool.kubernetes_version} on Talos {pool.talos_version}"
    if note := _BY_HAND.get(backend_of(pool.backend).replacement):
        return Part(
            pool.name,
            True,
            f"{versions}, {pool.backend}; its machines are not watched, and {note}",
            None,
            facts,
        )
    name = f"{pool.cluster}-{pool.name}"
    machines = deployed.get("MachineDeployment", name)
    if machines is None:
        return Part(
            pool.name, False, versions, "its MachineDeployment is missing: run `pulumi up --refresh`", facts
        )
    up_to_date = PROFILES[deployed.site.management.profile].up_to_date_field
    wanted = dig(machines, "spec", "replicas", default=0)
    ready, current = (dig(machines, "status", count, default=0) for count in ("readyReplicas", up_to_date))
    paused = ", paused" if dig(machines, "spec", "paused") else ""
    done, own = deployed.is_rolled_out(machines), f"{CAPI_DEPLOYMENT}={name}"
    causes = (
        []
        if done
        else [*deployed.items((INFRASTRUCTURE, "KubevirtMachine"), own), *deployed.items("Machine", own)]
    )
    detail = f"{versions}, {ready}/{wanted} ready, {current}/{wanted} up to date{paused}"
    return _part(
        machines,
        pool.name,
        detail,
        *causes,
        ready=done,
        nodes=wanted,
        readyNodes=ready,
        upToDateNodes=current,
        **facts,
    )


def _certificates(deployed: Deployed, record: ClusterRecord, today: date, notice: timedelta) -> list[Part]:
    parts = []
    for name, purpose in (("Talos CA", "talos-ca"), ("signer", "talos-tls-cert")):
        secret = deployed.get(SECRET, secret_name(record, purpose))
        if secret is None:
            parts.append(Part(name, False, "missing", "run `pulumi up --refresh`"))
            continue
        ends = expiry(secret_data(secret)["tls.crt"])
        warning = "it ends soon: see `tenantctl rotate`" if ends - today < notice else None
        parts.append(Part(name, ends > today, f"expires {ends}", warning, {"expires": ends.isoformat()}))
    return parts


def health(deployed: Deployed, cluster: str, today: date, notice: timedelta) -> dict[str, list[Part]]:
    own, record = f"{CLUSTER}={cluster}", recorded(deployed.get("Cluster", cluster))

    def image(volume: Tree) -> Part:
        phase, url = (
            dig(volume, "status", "phase", default="Pending"),
            dig(volume, "spec", "source", "http", "url"),
        )
        detail = (
            f"Talos {url.split('/')[-2]}, {phase} {dig(volume, 'status', 'progress', default='')}".strip()
        )
        return _part(volume, volume["metadata"]["name"], detail, ready=phase == "Succeeded")

    def addon(release: Tree) -> Part:
        conditions = dig(release, "status", "conditions", default=[])
        ready = any((item["type"], item["status"]) == ("Ready", "True") for item in conditions)
        version = dig(release, "spec", "chart", "spec", "version", default="the platform's chart")
        return _part(release, release["metadata"]["name"].removeprefix(f"{cluster}-"), version, ready=ready)

    return {
        "controlPlane": [_control_plane(deployed, cluster)],
        "certificates": _certificates(deployed, record, today, notice) if record else [],
        "images": [*map(image, deployed.items(DATA_VOLUME, f"{own},{IMAGE}"))],
        "addons": [*map(addon, deployed.items((FLUX_HELM, "HelmRelease"), own))],
        "pools": [_pool(deployed, pool) for pool in deployed.pools(cluster)],
    }
