"""Shorthand for roles and bindings."""

from talos_tenants.manifests.objects import Object, Stamp, bare
from talos_tenants.manifests.profiles import RBAC
from talos_tenants.trees import Tree

GROUP = "rbac.authorization.k8s.io"


def rule(group: str, resources: str, verbs: str, names: list[str] | None = None) -> Tree:
    only = {"resourceNames": names} if names else {}
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split(), **only}


def named(kind: str, name: str) -> Tree:
    """A reference to a role, user or group."""
    return {"apiGroup": GROUP, "kind": kind, "name": name}


def service_account(name: str, namespace: str) -> Tree:
    return {"kind": "ServiceAccount", "name": name, "namespace": namespace}


def role_with_binding(
    stamp: Stamp, key: str, name: str, rules: list[Tree], subjects: list[Tree], namespace: str | None = ""
) -> list[Object]:
    kind = "ClusterRole" if namespace is None else "Role"
    binding = stamp.body(
        RBAC, f"{kind}Binding", name, namespace=namespace, roleRef=named(kind, name), subjects=subjects
    )
    return [Object(key, stamp.body(RBAC, kind, name, namespace=namespace, rules=rules)), Object(key, binding)]


def tenant_account(name: str, rules: list[Tree]) -> list[Tree]:
    """A service account in the tenant's kube-system, with rights across that cluster."""
    subjects = [service_account(name, "kube-system")]
    return [
        bare("v1", "ServiceAccount", name, "kube-system"),
        bare(RBAC, "ClusterRole", name, rules=rules),
        bare(RBAC, "ClusterRoleBinding", name, roleRef=named("ClusterRole", name), subjects=subjects),
    ]
