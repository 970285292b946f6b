"""The one cluster-autoscaler that scales all of a stack's MachineDeployments."""

from collections.abc import Iterable

from talos_tenants.encoding import digest
from talos_tenants.manifests import sources
from talos_tenants.manifests.autoscaler import autoscaler
from talos_tenants.manifests.objects import STACK, Object, ObjectMaker
from talos_tenants.manifests.profiles import profile_of
from talos_tenants.manifests.rbac import READ, rule
from talos_tenants.records import ClusterRecord
from talos_tenants.spec.site import Site, stack_label
from talos_tenants.talos import versions
from talos_tenants.trees import Tree
from talos_tenants.views.objects import Kind, group_of_kind, plural

_FIRST_TO_ASK_BY_KIND = "v1.35.1"


def autoscaler_rules(template_kinds: Iterable[Kind]) -> list[Tree]:
    return [
        rule("cluster.x-k8s.io", ["machinedeployments", "machinesets", "machines", "machinepools"], READ),
        rule("cluster.x-k8s.io", ["machinedeployments/scale"], ["get", "update", "patch"]),
        rule("cluster.x-k8s.io", ["machines"], ["update"]),
        *(rule(group_of_kind(kind), [plural(kind[1])], READ) for kind in template_kinds),
    ]


def _environment(site: Site, kubernetes_version: str) -> list[Tree]:
    """Where a reference names no version, an older autoscaler takes the group's preferred one.

    Beside a second provider that may not be our template's, and it then waits for the template for ever.
    """
    version = versions.parse(sources.autoscaler_version(site.management, kubernetes_version))
    if profile_of(site).references_name_their_version or version >= versions.parse(_FIRST_TO_ASK_BY_KIND):
        return []
    return [{"name": "CAPI_VERSION", "value": "v1beta1"}]


def stack_autoscaler(site: Site, cluster: ClusterRecord, template_kinds: Iterable[Kind]) -> list[Object]:
    # Each stack scales its own pools, so a pool that joins needs no change to the cluster's stack.
    lease = "cluster-autoscaler" + ("" if site.stack == cluster.stack else f"-{digest(site.stack, 6)}")
    scope = f"namespace={site.namespace},clusterName={cluster.name},{STACK}={stack_label(site.stack)}"
    args = [
        "--cloud-provider=clusterapi",
        "--clusterapi-cloud-config-authoritative",
        f"--node-group-auto-discovery=clusterapi:{scope}",
    ]
    return autoscaler(
        ObjectMaker(site, cluster.name),
        cluster,
        "autoscaler",
        f"{cluster.name}-{lease}",
        lease,
        args,
        env=_environment(site, cluster.kubernetes_version),
        rules=autoscaler_rules(template_kinds),
    )
