"""What each stack takes of things that stacks share: quota, names and addresses."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network

from talos_tenants.backends.kubevirt.cluster_api import MAX_SIZE
from talos_tenants.backends.kubevirt.instance_types import size_of
from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.platform import TenantGrants, granted
from talos_tenants.spec.problems import Refused
from talos_tenants.spec.site import Site
from talos_tenants.spec.units import quantity
from talos_tenants.trees import Path, Tree, dig, walk
from talos_tenants_policy.shapes import public_names, vm_spec

Usage = Counter[str]
"""Keyed as a quota is, with CPU in millicores and sizes in bytes."""


@dataclass(frozen=True, slots=True)
class Claims:
    usage: Usage = field(default_factory=Counter)
    endpoints: dict[str, Path] = field(default_factory=dict)
    exclusive: dict[str, Path] = field(default_factory=dict)
    """What only one of a tenant's stacks may have, in words."""
    ranges: tuple[tuple[str, str, str, Path], ...] = ()
    """Cluster, site, range and setting."""


def is_granted(grants: TenantGrants, endpoint: str) -> bool:
    try:
        address = ip_address(endpoint)
    except ValueError:
        return granted(endpoint, grants.hosts)
    return any(address in ip_network(allowed) for allowed in grants.addresses)


def control_plane_usage(body: Tree) -> Usage:
    spec = body.get("spec")
    parts = [dig(spec, name) for name in ("apiServer", "controllerManager", "scheduler")]
    limits = [
        dig(part, "resources", "limits") for part in (*parts, dig(spec, "addons", "konnectivity", "server"))
    ]
    replicas = int(dig(spec, "replicas", default=2))

    def total(resource: str, unit: int) -> int:
        return int(sum(quantity(dig(limit, resource, default=0)) * unit for limit in limits)) * replicas

    return Counter(clusters=1, cpu=total("cpu", 1000), memory=total("memory", 1))


def vm_usage(site: Site, vm: Tree) -> Usage:
    """For one VM that a program wrote by hand."""
    domain = dig(vm, "template", "spec", "domain")
    cpus = 1000
    for part in ("cores", "sockets", "threads"):
        cpus *= int(dig(domain, "cpu", part, default=1))
    guest = dig(domain, "memory", "guest") or dig(domain, "resources", "requests", "memory", default=0)
    cpu, memory = size_of(site, str(dig(vm, "instancetype", "name"))) or (cpus, int(quantity(guest)))
    disks = [
        size for path, size in walk(vm.get("dataVolumeTemplates")) if path[-2:] == ("requests", "storage")
    ]
    gpus = len(dig(domain, "devices", "gpus", default=[])) + len(
        dig(domain, "devices", "hostDevices", default=[])
    )
    return Counter(nodes=1, cpu=cpu, memory=memory, disk=int(sum(map(quantity, disks))), gpus=gpus)


def hand_written_usage(site: Site, bodies: Iterable[Tree], templates: Iterable[Tree]) -> Usage:
    sizes = {
        str(dig(body, "metadata", "name")): vm_usage(site, vm) for body in templates if (vm := vm_spec(body))
    }
    usage: Usage = Counter()
    for body in bodies:
        each: Usage = Counter()
        if body["kind"] in ("KamajiControlPlane", "TenantControlPlane"):
            usage += control_plane_usage(body)
        elif body["kind"] in ("MachineDeployment", "MachineSet"):
            each = sizes.get(
                str(dig(body, "spec", "template", "spec", "infrastructureRef", "name")), Counter(nodes=1)
            )
        elif body["kind"] != "KubevirtMachineTemplate" and (vm := vm_spec(body)) is not None:
            each = vm_usage(site, vm)
        most = dig(body, "metadata", "annotations", MAX_SIZE)
        count = max(int(most or 0), int(dig(body, "spec", "replicas", default=1)))
        usage += Counter({key: amount * count for key, amount in each.items()})
    return usage


def claims_of(plan: StackPlan) -> Claims:
    usage: Usage = Counter()
    endpoints: dict[str, Path] = {}
    exclusive: dict[str, Path] = {}
    ranges: list[tuple[str, str, str, Path]] = []
    cluster = plan.record.name
    if plan.cluster:
        exclusive[f"the cluster {cluster}"] = ("cluster", "name")
        endpoint = plan.cluster.settings.endpoint
        # Load balancers take addresses and names from annotations too.
        for text in endpoint.annotations.values():
            for word in re.findall(r"\b\d{1,3}(?:\.\d{1,3}){3}\b|(?:[-a-z0-9*]+\.){2,}[a-z]+", text):
                endpoints[word] = ("cluster", "endpoint", "annotations")
        if endpoint.host:
            endpoints[endpoint.host] = ("cluster", "endpoint", "host")
        for item in plan.cluster.objects:
            endpoints |= {name: ("cluster", *path) for path, name in public_names(item.body)}
            if item.kind == "KamajiControlPlane":
                usage += control_plane_usage(item.body)
    for planned in plan.pools.values():
        pool, backend, node = planned.pool, planned.backend, planned.capacity
        if pool.settings.moved_to:
            continue
        exclusive[f"the pool {pool.full_name}"] = pool.path
        exclusive |= {
            f"{value} in {cluster}": (*pool.path, *path.split("."))
            for path, value in backend.unique_values(pool)
        }
        ranges += [
            (cluster, backend.site_name(pool), cidr, pool.path) for cidr in backend.address_ranges(pool)
        ]
        most = planned.record.max_nodes
        if not backend.external:
            most += pool.surge if most else 0
            each = {
                "nodes": 1,
                "cpu": node.millicores,
                "memory": node.memory,
                "disk": node.disk,
                "gpus": node.gpus,
            }
            usage += Counter({key: amount * most for key, amount in each.items()})
        elif pool.location and not pool.owns_location:
            usage["nodes"] += most
    return Claims(usage, endpoints, exclusive, tuple(ranges))


class Ledger:
    """Plans another stack only when its claims can matter, and never twice."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._claims: dict[str, Claims | None] = {}
        self._endpoints: dict[str, list[str]] = {}
        self._totals: dict[str, Usage] = {}
        self._exclusive: dict[tuple[str, str], list[str]] = {}
        self._read: set[str] = set()
        self.extra: dict[str, Usage] = {}
        """By tenant: what runs although no stack file declares it."""

    def record(self, stack: str, claims: Claims | None) -> None:
        """None for a stack whose errors hide its claims."""
        if stack in self._claims:
            return
        self._claims[stack] = claims
        if claims:
            tenant = self.fleet.tenant(stack)
            self._totals.setdefault(tenant, Counter()).update(claims.usage)
            for endpoint in claims.endpoints:
                self._endpoints.setdefault(endpoint, []).append(stack)
            for thing in claims.exclusive:
                self._exclusive.setdefault((tenant, thing), []).append(stack)

    def of(self, stack: str) -> Claims | None:
        if stack not in self._claims:
            try:
                self.record(stack, claims_of(self.fleet.plan(stack)))
            except Refused:
                self.record(stack, None)
        return self._claims[stack]

    def _read_tenant(self, tenant: str) -> None:
        if tenant not in self._read:
            self._read.add(tenant)
            for stack in self.fleet.stacks_of(tenant):
                self.of(stack)

    def total(self, tenant: str) -> Usage:
        self._read_tenant(tenant)
        return self._totals.get(tenant, Counter()) + self.extra.get(tenant, Counter())

    def rivals(self, tenant: str, stack: str, thing: str) -> list[str]:
        self._read_tenant(tenant)
        return [other for other in self._exclusive.get((tenant, thing), ()) if other != stack]

    def holders(self, stack: str, endpoint: str) -> list[str]:
        if len(self._claims) < len(self.fleet.sources):
            for other in self._mentioning(endpoint):
                self.of(other)
        return [other for other in self._endpoints.get(endpoint, ()) if other != stack]

    def _mentioning(self, text: str) -> Iterator[str]:
        for tenant, grants in self.fleet.platform.tenants.items():
            for stack in self.fleet.stacks_of(tenant) if is_granted(grants, text) else ():
                if stack not in self._claims:
                    content = self.fleet.sources[stack][1]()
                    # Escapes and UTF-16 could hide the text, so such a file is read in any case.
                    if text.encode() in content or b"\\" in content or b"\0" in content:
                        yield stack
