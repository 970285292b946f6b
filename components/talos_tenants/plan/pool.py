"""Plans one node pool."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from talos_tenants.backends.contract import WHOLE_POOL, Backend, Configs, Machines, Pool
from talos_tenants.backends.node_inputs import NodeInputs
from talos_tenants.backends.registry import backend_of
from talos_tenants.deferred import Computed, DeferredText, fill
from talos_tenants.manifests.objects import JOINS, Object, Stage
from talos_tenants.plan.gpu_checks import gpu_problems
from talos_tenants.plan.machine_config import machine_configs
from talos_tenants.plan.patching import PLATFORM_TALOS
from talos_tenants.plan.pool_checks import (
    external_problems,
    pin_problems,
    reservation_problems,
    setting_problems,
    version_problems,
)
from talos_tenants.records import ClusterRecord, PoolRecord, identity_of
from talos_tenants.spec.backend import Location
from talos_tenants.spec.pool import Pin, PoolSettings
from talos_tenants.spec.problems import Problem, Refused, blocking
from talos_tenants.spec.site import Site
from talos_tenants.spec.talos import TalosSettings, layered
from talos_tenants.talos import versions
from talos_tenants.talos.reservations import Capacity
from talos_tenants.talos.schematic import Schematic
from talos_tenants.trees import TreePath
from talos_tenants.yaml_text import dump_all

RECORD_KEY = "pool.json"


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
        return self.machines.pin

    @property
    def node_inputs(self) -> NodeInputs:
        return NodeInputs.of(self.pool, self.machines.spec, self.configs)

    def redacted_config(self, host: str = WHOLE_POOL) -> str:
        return dump_all(fill(self.configs[host]))


def resolve_pool(
    name: str,
    settings: PoolSettings,
    site: Site,
    cluster: ClusterRecord,
    cluster_talos: TalosSettings,
    own_locations: Mapping[str, Location],
) -> Pool[Any]:
    path: TreePath = ("nodePools", name)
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


def plan_pool(pool: Pool[Any]) -> PoolPlan:
    backend = backend_of(pool.backend.type)
    problems = [*version_problems(pool), *setting_problems(backend, pool), *gpu_problems(pool)]
    if backend.external:
        problems += external_problems(backend, pool)
    if backend.location and not isinstance(pool.location, backend.location):
        raise Refused(problems)
    node = backend.capacity(pool)
    configs, patch_problems = machine_configs(backend, pool, node)
    problems += [*backend.check(pool), *reservation_problems(pool, node), *patch_problems]
    if not blocking(problems):
        problems += backend.check_configs(pool, configs)
    if blocking(problems):
        raise Refused(problems)

    machines = backend.machines(pool, configs)
    if foreign := list(pin_problems(pool, machines)):
        raise Refused(foreign)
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
        handed_over_by=pool.site.stack if pool.settings.moved_to else None,
    )
    objects = [_summary(pool, configs, record), *machines.objects]
    return PoolPlan(pool, backend, node, configs, machines, record, objects, problems)


def _summary(pool: Pool[Any], configs: Configs, record: PoolRecord) -> Object:
    """The ConfigMap that lets `pulumi preview --diff` show a config whose real copy is a secret."""

    def redacted(host: str) -> Computed:
        return Computed(None, lambda _: dump_all(fill(configs[host])))

    data: dict[str, DeferredText] = {f"{host or 'machine-config'}.yaml": redacted(host) for host in configs}
    data[RECORD_KEY] = Computed(record, PoolRecord.to_json)
    joins = {JOINS: pool.cluster.name} if record.stack != pool.cluster.stack else {}
    body = pool.object_maker().body(
        "v1", "ConfigMap", f"{pool.full_name}-machine-config", labels=joins, data=data
    )
    return Object("config", body, Stage.INPUTS)
