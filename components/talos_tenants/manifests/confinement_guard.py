"""Keeps a tenant's accounts from having a controller or a node act for them outside their namespace."""

from talos_tenants.manifests.admission import matching, named_expressions, policy_with_binding, refusals
from talos_tenants.manifests.objects import TENANT, Object, ObjectMaker, Stage

_INFRASTRUCTURE = "infrastructure.cluster.x-k8s.io"
_RESOURCES = [
    ("apps", "deployments"),
    ("controlplane.cluster.x-k8s.io", "kamajicontrolplanes"),
    ("helm.toolkit.fluxcd.io", "helmreleases"),
    (_INFRASTRUCTURE, "kubevirtclusters"),
    (_INFRASTRUCTURE, "kubevirtmachinetemplates"),
]


def _joined(*fields: str) -> str:
    return " + ".join(f"variables.{field}.orValue([])" for field in fields)


def confinement_guard(maker: ObjectMaker) -> list[Object]:
    """For every account of the namespace, since a deployer can make others with its own rights."""
    variables = {
        "spec": "dyn(object).?spec.orValue({})",
        "inner": "variables.spec.?template.?spec.orValue({})",
        "kamaji": "variables.spec.?deployment.orValue({})",
        "volumes": _joined("inner.?volumes", "kamaji.?extraVolumes"),
        "containers": _joined(
            "inner.?containers",
            "inner.?initContainers",
            "kamaji.?extraContainers",
            "kamaji.?extraInitContainers",
        ),
    }
    conditions = {
        "a tenant's pod may not have a host's paths or namespaces, privileges, or added capabilities": (
            "!['hostNetwork', 'hostPID', 'hostIPC'].exists(k, k in variables.inner && variables.inner[k])"
            " && !variables.volumes.exists(v, has(v.hostPath))"
            " && variables.containers.all(c, !c.?securityContext.?privileged.orValue(false)"
            " && size(c.?securityContext.?capabilities.?add.orValue([])) == 0)"
        ),
        "a tenant's HelmRelease needs kubeConfig.secretRef, or Flux would install it with its own rights": (
            "request.kind.kind != 'HelmRelease' || variables.spec.?kubeConfig.?secretRef.hasValue()"
        ),
        "a tenant's machines and control planes stay in its own namespace and cluster": (
            "variables.inner.?virtualMachineTemplate.?metadata.?namespace.orValue('')"
            " in ['', request.namespace]"
            " && !has(variables.spec.infraClusterSecretRef) && !has(variables.inner.infraClusterSecretRef)"
            " && !has(variables.kamaji.externalClusterReference)"
        ),
    }
    tenants = {"matchExpressions": [{"key": TENANT, "operator": "Exists"}]}
    policy = {
        "matchConstraints": matching(_RESOURCES, "CREATE", "UPDATE", namespaceSelector=tenants),
        "matchConditions": named_expressions(
            {
                "own-account": (
                    "('system:serviceaccounts:' + request.namespace) in request.userInfo.?groups.orValue([])"
                ),
                "new-spec": "oldObject == null || dyn(oldObject).?spec != dyn(object).?spec",
            }
        ),
        "variables": named_expressions(variables),
        "validations": refusals(conditions),
    }
    return policy_with_binding(maker, "talos-tenants-confinement", policy, {}, Stage.INPUTS)
