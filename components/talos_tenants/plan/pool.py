"""Plans one node pool."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from talos_tenants.backends.contract import Backend, Configs, Machines, Pool
from talos_tenants.backends.models import Location
from talos_tenants.backends.registry import backend_of
from talos_tenants.late import Computed, Text, fill
from talos_tenants.manifests.objects import JOINS, Object, Stage
from talos_tenants.plan.gpu_checks import gpu_problems
from talos_tenants.plan.machine_config import machine_configs
from talos_tenants.spec.pool import Pin, PoolSettings
from talos_tenants.spec.problems import Problem, Refused, blocking, suggestion
from talos_tenants.spec.records import ClusterRecord, PoolRecord, identity_of
from talos_tenants.spec.site import Site
from talos_tenants.spec.talos import TalosSettings, layered
from talos_tenants.spec.units import format_bytes, format_millicores
from talos_tenants.talos import guard, versions
from talos_tenants.talos.reservations import Capacity, allocatable
from talos_tenants.talos.schematic import Schematic
from talos_tenants.trees import Path
from talos_tenants.yaml_text import dump_all

RECORD_KEY = "pool.json"
PLATFORM_TALOS: Path = ("managementClusters",)


@dataclass(frozen=True)
class PoolPlan:
    pool: Pool[Any]
    backend: Backend[Any]
    capacity: Capacity
    configs: Configs
    machines: Machines
    record: PoolRecord
    objects: list[Object]
    warnings: list[Problem]

    @property
    def pin(self) -> Pin | None:
        """The pin, while it holds."""
        return self.pool.settings.pin if self.machines.judged else None

    def redacted_config(self, host: str = "") -> str:
        return dump_all(fill(self.configs[host]))


def resolve_pool(
    name: str,
    settings: PoolSettings,
    site: Site,
    cluster: ClusterRecord,
    cluster_talos: TalosSettings,
    own_locations: Mapping[str, Location],
) -> Pool[Any]:
    path: Path = ("nodePools", name)
    talos = layered(
        [
            ((*PLATFORM_TALOS, site.management_name, "talos"), site.management.talos),
            (("cluster", "talos"), cluster_talos),
            ((*path, "talos"), settings.talos),
        ]
    )
    place: str = getattr(settings.backend, "location", "")
    return Pool(
        name,
        site,
        cluster,
        settings,
        settings.backend,
        talos,
        Schematic.of(talos, talos.version or versions.CURRENT_TALOS),
        settings.kubernetes_version or cluster.kubernetes_version,
        own_locations.get(place) or site.locations.get(place),
        place in own_locations,
    )


def _version_problems(pool: Pool[Any]) -> Iterator[Problem]:
    own = pool.settings
    if pool.talos.version is None:
        where = (
            "talos.version here or under cluster, or a channel"
            if pool.site.stack == pool.cluster.stack
            else "it"
        )
        yield pool.problem(
            "talos.version", f"no Talos version is set. Set {where}, like {versions.CURRENT_TALOS}."
        )
    elif message := versions.talos_mismatch(pool.talos.version, pool.kubernetes_version):
        if own.talos.version or own.kubernetes_version or pool.site.stack != pool.cluster.stack:
            yield pool.problem("talos.version" if own.talos.version else "kubernetesVersion", message)
        else:
            yield Problem(("cluster", "talos", "version"), message)
    if message := versions.skew_mismatch(pool.kubernetes_version, pool.cluster.kubernetes_version):
        yield Problem((*pool.path, "kubernetesVersion"), message, "version-skew")


def _external_problems(backend: Backend[Any], pool: Pool[Any]) -> Iterator[Problem]:
    cluster = pool.cluster
    if cluster.endpoint_type != "loadBalancer" or not cluster.address:
        yield pool.problem(
            "backend.type",
            "workers elsewhere must reach ports 6443, 8132 and 50001, which only a load balancer serves. "
            "Give the cluster `endpoint: {type: loadBalancer, address: IP}`.",
        )
    if cluster.mesh is None:
        message = (
            f"{cluster.name} takes no external workers. "
            f"Set cluster.externalWorkers in the stack {cluster.stack}."
        )
        yield pool.problem("backend.type", message)
    if backend.location is None:
        return
    if pool.location is None:
        way_out = suggestion(pool.backend.location, pool.site.locations)
        yield pool.problem("backend.location", f"neither the platform nor this stack has it. {way_out}")
    elif pool.location.type != backend.type:
        yield pool.problem(
            "backend.location", f"it is a {pool.location.type} location. Name one of {backend.type}."
        )


def _setting_problems(backend: Backend[Any], pool: Pool[Any]) -> Iterator[Problem]:
    settings = pool.settings
    has_count = settings.replicas is not None or settings.autoscaling is not None
    if backend.counted and not has_count:
        yield pool.problem("replicas", "a pool needs a count. Set replicas, or autoscaling with min and max.")
    if has_count and not backend.counted:
        yield pool.problem(
            "autoscaling" if settings.autoscaling else "replicas", "the hosts are the count. Remove it."
        )
    for label in pool.labels:
        if not (guard.kubelet_may_set(label) or (guard.cluster_api_syncs(label) and not backend.external)):
            route = (
                "this backend has no Cluster API to do it"
                if backend.external
                else "Cluster API does not sync it"
            )
            yield Problem(
                (*pool.path, *(("labels", label) if label in settings.labels else ("roles",))),
                f"a node may not give itself the label {label}, and {route}. Use a domain of your own.",
            )
    if backend.replacement != "rolling":
        for key in ("rollout", "health_check", "paused", "pin"):
            if key in settings.model_fields_set:
                message = f"{backend.type} has no Cluster API, so this would do nothing. Remove it."
                yield pool.problem(key.replace("_c", "C"), message)
    if pool.talos.schematic_id and pool.talos.kernel_args:
        yield pool.problem(
            "talos", "a schematicId fixes the kernel arguments. Remove it, or remove kernelArgs."
        )


def _reservation_problems(pool: Pool[Any], node: Capacity) -> Iterator[Problem]:
    free = allocatable(pool.settings.kubelet, node)
    for size, left, shown in (
        (node.millicores, free.millicores, format_millicores),
        (node.memory, free.memory, format_bytes),
    ):
        if size and left <= 0:
            what = "CPU" if shown is format_millicores else "memory"
            message = (
                f"reservations fill the node's {shown(size)} of {what}. Lower them, or use a larger node."
            )
            yield pool.problem("kubelet", message)


def plan_pool(pool: Pool[Any]) -> PoolPlan:
    backend = backend_of(pool.backend.type)
    problems = [*_version_problems(pool), *_setting_problems(backend, pool), *gpu_problems(pool)]
    if backend.external:
        problems += _external_problems(backend, pool)
    if backend.location and not isinstance(pool.location, backend.location):
        raise Refused(problems)
    node = backend.capacity(pool)
    configs, patch_problems = machine_configs(backend, pool, node)
    problems += [*backend.check(pool), *_reservation_problems(pool, node), *patch_problems]
    if not blocking(problems):
        problems += backend.check_configs(pool, configs)
    if blocking(problems):
        raise Refused(problems)

    machines = backend.machines(pool, configs)
    record = PoolRecord(
        pool.name,
        pool.cluster.name,
        pool.settings.moved_to or pool.site.stack,
        backend.type,
        pool.kubernetes_version,
        pool.schematic.version,
        *backend.bounds(pool),
        identity=identity_of(pool.cluster.pki),
        location=getattr(pool.backend, "location", None),
        credentials="/".join(pool.credentials) if pool.credentials else None,
        place=pool.location.place if pool.location else None,
    )
    objects = [_summary(pool, configs, record), *machines.objects]
    return PoolPlan(pool, backend, node, configs, machines, record, objects, problems)


def _summary(pool: Pool[Any], configs: Configs, record: PoolRecord) -> Object:
    """The ConfigMap that lets `pulumi preview --diff` show a config whose real copy is a secret."""

    def redacted(host: str) -> Computed:
        return Computed(None, lambda _: dump_all(fill(configs[host])))

    data: dict[str, Text] = {f"{host or 'machine-config'}.yaml": redacted(host) for host in configs}
    data[RECORD_KEY] = Computed(record, PoolRecord.to_json)
    joins = {JOINS: pool.cluster.name} if record.stack != pool.cluster.stack else {}
    body = pool.stamp().body("v1", "ConfigMap", f"{pool.full_name}-machine-config", labels=joins, data=data)
    return Object("config", body, Stage.INPUTS)
