"""Shorthand for roles and bindings."""

from collections.abc import Sequence

from talos_tenants.manifests.api_versions import RBAC
from talos_tenants.manifests.objects import Object, ObjectMaker, bare
from talos_tenants.trees import Tree

GROUP = "rbac.authorization.k8s.io"
READ = ("get", "list", "watch")
READ_AND_WRITE = (*READ, "create", "update", "patch", "delete")


def rule(group: str, resources: Sequence[str], verbs: Sequence[str], names: list[str] | None = None) -> Tree:
    only = {"resourceNames": names} if names else {}
    return {"apiGroups": [group], "resources": list(resources), "verbs": list(verbs), **only}


def named(kind: str, name: str) -> Tree:
    """A reference to a role, user or group."""
    return {"apiGroup": GROUP, "kind": kind, "name": name}


def service_account(name: str, namespace: str) -> Tree:
    return {"kind": "ServiceAccount", "name": name, "namespace": namespace}


def role_with_binding(
    maker: ObjectMaker,
    key: str,
    name: str,
    rules: list[Tree],
    subjects: list[Tree],
    namespace: str | None = "",
) -> list[Object]:
    kind = "ClusterRole" if namespace is None else "Role"
    binding = maker.body(
        RBAC, f"{kind}Binding", name, namespace=namespace, roleRef=named(kind, name), subjects=subjects
    )
    return [Object(key, maker.body(RBAC, kind, name, namespace=namespace, rules=rules)), Object(key, binding)]


def tenant_account(name: str, rules: list[Tree]) -> list[Tree]:
    """A service account in the tenant's kube-system, with rights across that cluster."""
    subjects = [service_account(name, "kube-system")]
    return [
        bare("v1", "ServiceAccount", name, "kube-system"),
        bare(RBAC, "ClusterRole", name, rules=rules),
        bare(RBAC, "ClusterRoleBinding", name, roleRef=named("ClusterRole", name), subjects=subjects),
    ]
