"""The two usual answers to how a deployed pool is doing."""

from collections.abc import Sequence

from talos_tenants.manifests.objects import CAPI_DEPLOYMENT
from talos_tenants.manifests.profiles import profile_of
from talos_tenants.records import PoolRecord
from talos_tenants.views.cluster_api import MachineGroupView, MachineView
from talos_tenants.views.objects import Kind, NamespaceReader, ObjectView
from talos_tenants.views.reports import PartHealth, health_of


def _versions(pool: PoolRecord) -> str:
    return f"{pool.kubernetes_version} on Talos {pool.talos_version}"


def unwatched_health(pool: PoolRecord, note: str) -> PartHealth:
    return PartHealth(
        pool.name, True, f"{_versions(pool)}, {pool.backend}; its machines are not watched, and {note}"
    )


def machine_deployment_health(
    namespace: NamespaceReader, pool: PoolRecord, machine_kinds: Sequence[Kind]
) -> PartHealth:
    """`machine_kinds` are the provider's own, whose conditions say most about a stuck machine."""
    name, profile = f"{pool.cluster}-{pool.name}", profile_of(namespace.site)
    body = namespace.get("MachineDeployment", name)
    if body is None:
        reason = "its MachineDeployment is missing: run `pulumi up --refresh`"
        return PartHealth(pool.name, False, _versions(pool), reason)
    group = MachineGroupView(body)
    wanted, ready, up_to_date = group.wanted, group.ready, group.up_to_date(profile)
    causes: list[ObjectView] = []
    is_rolled_out = group.is_rolled_out(profile)
    if not is_rolled_out:
        own = f"{CAPI_DEPLOYMENT}={name}"
        causes += [ObjectView(item) for kind in machine_kinds for item in namespace.items(kind, own)]
        causes += [MachineView(item) for item in namespace.items("Machine", own)]
    paused = ", paused" if group.is_paused else ""
    return health_of(
        group,
        pool.name,
        f"{_versions(pool)}, {ready}/{wanted} ready, {up_to_date}/{wanted} up to date{paused}",
        ready=is_rolled_out,
        causes=causes,
        facts={"nodes": wanted, "readyNodes": ready, "upToDateNodes": up_to_date},
    )
