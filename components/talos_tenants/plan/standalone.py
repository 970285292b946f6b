"""Plans a component that is used on its own, as a stack that holds nothing else."""

from copy import deepcopy
from dataclasses import replace

from talos_tenants.manifests.objects import LATCH, Object
from talos_tenants.plan.cluster import ClusterPlan, cluster_problems, cluster_talos, plan_cluster, record_of
from talos_tenants.plan.pool import plan_pool, resolve_pool
from talos_tenants.plan.stack import StackPlan, plan_autoscalers
from talos_tenants.plan.stack_checks import name_problems
from talos_tenants.spec.cluster import ClusterSettings
from talos_tenants.spec.problems import Refused, blocking
from talos_tenants.spec.site import Site
from talos_tenants.spec.stack import StackConfig, StackSettings

COMPONENT = "talos-tenants.io/component"
"""On a latch, the URN of its control plane. It tells a renamed cluster from a sibling."""


def _with_checked_names(plan: StackPlan) -> StackPlan:
    if problems := list(name_problems(list(plan.placed_objects()))):
        raise Refused(problems)
    return plan


def plan_standalone_cluster(site: Site, settings: ClusterSettings) -> StackPlan:
    record = record_of(site, settings)
    if problems := blocking(cluster_problems(site, settings, record)):
        raise Refused(problems)
    cluster = plan_cluster(site, settings, record)
    stack = StackSettings(cluster=settings)
    return _with_checked_names(StackPlan(site, StackConfig({}), stack, record, cluster, {}, []))


def plan_standalone_pool(cluster: ClusterPlan, settings: StackSettings) -> StackPlan:
    """`settings` holds the one pool, and its locations."""
    ((name, wanted),) = settings.node_pools.items()
    # With no stack to gather the pools, each has its own autoscaler, scoped as a joining stack's is.
    site = replace(cluster.site, stack=f"{cluster.site.stack}.{name}")
    talos = cluster_talos(site, cluster.settings)
    pool = plan_pool(resolve_pool(name, wanted, site, cluster.record, talos, settings.locations))
    autoscalers = plan_autoscalers([pool])
    plan = StackPlan(site, StackConfig({}), settings, cluster.record, None, {name: pool}, autoscalers)
    return _with_checked_names(plan)


def standalone_latch(cluster: ClusterPlan, component_urn: str) -> Object:
    body = deepcopy(cluster.latch.body)
    # The platform's deletion guard would take the program's own pools for another stack's, and never let go.
    del body["metadata"]["labels"][LATCH]
    body["metadata"]["annotations"][COMPONENT] = component_urn
    return replace(cluster.latch, body=body)
