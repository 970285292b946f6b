"""The shape shared by every controller that runs beside a control plane."""

from collections.abc import Sequence
from typing import Any

from talos_tenants.deferred import hashed
from talos_tenants.manifests import sources
from talos_tenants.manifests.objects import NO_WAIT, Object, ObjectMaker
from talos_tenants.manifests.profiles import profile_of
from talos_tenants.manifests.rbac import role_with_binding, service_account
from talos_tenants.spec.site import Site
from talos_tenants.trees import Tree, compact

KUBECONFIG_KEY = "super-admin.svc"
KUBECONFIG = f"/etc/kubernetes/kubeconfig/{KUBECONFIG_KEY}"
RESTRICTED = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "runAsNonRoot": True,
    "runAsUser": 65532,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
ANY_TAINT = [{"operator": "Exists"}]
INPUTS_HASH = "talos-tenants.io/inputs"


def mount(name: str, path: str, *, writable: bool = False) -> Tree:
    return {"name": name, "mountPath": path, **({} if writable else {"readOnly": True})}


def secret_volume(name: str, secret: str, *keys: str) -> Tree:
    items = [{"key": key, "path": key} for key in keys]
    return {"name": name, "secret": compact({"secretName": secret, "items": items})}


def from_secret(variable: str, secret: str, key: str | None = None, **more: bool) -> Tree:
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": secret, "key": key or variable, **more}}}


def from_field(variable: str, field: str) -> Tree:
    return {"name": variable, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": field}}}


def container(site: Site, name: str, image: str, memory: str = "512Mi", **fields: Any) -> Tree:
    return compact(
        {
            "name": name,
            "image": sources.image(site.management, image),
            "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"memory": memory}},
            "securityContext": RESTRICTED,
            **fields,
        }
    )


def controller(
    maker: ObjectMaker,
    key: str,
    name: str,
    containers: Sequence[Tree],
    *,
    rules: Sequence[Tree] = (),
    volumes: Sequence[Tree] = (),
    inputs: Any = None,
    selector: dict[str, str] | None = None,
    pod_labels: dict[str, str] | None = None,
    account: str | None = None,
    namespace: str = "",
    kubeconfig_secret: str | None = None,
) -> list[Object]:
    """A Deployment that holds the tenant's kubeconfig, and restarts when `inputs` change.

    Without `rules` it gets no credential for the management cluster.
    """
    site, account, selector = maker.site, account or name, selector or {"app": name}
    kubeconfig = secret_volume(
        "kubeconfig", kubeconfig_secret or f"{maker.cluster}-admin-kubeconfig", KUBECONFIG_KEY
    )
    kubeconfig_mount = mount("kubeconfig", KUBECONFIG.rpartition("/")[0])
    pod = {
        "enableServiceLinks": False,
        **({"serviceAccountName": account} if rules else {"automountServiceAccountToken": False}),
        "containers": [
            {**c, "volumeMounts": [kubeconfig_mount, *c.get("volumeMounts", [])]} for c in containers
        ],
        "volumes": [kubeconfig, *volumes],
    }
    reach = profile_of(site).network_policy_labels("apiserver") if rules else {}
    metadata: Tree = {"labels": {**selector, **reach, **(pod_labels or {})}}
    if inputs:
        metadata["annotations"] = {INPUTS_HASH: hashed(inputs)}
    spec = {
        "replicas": 1,
        "selector": {"matchLabels": selector},
        "template": {"metadata": metadata, "spec": pod},
    }
    body = maker.body("apps/v1", "Deployment", name, annotations=NO_WAIT, namespace=namespace, spec=spec)
    if not rules:
        return [Object(key, body)]
    subjects = [service_account(account, site.namespace)]
    return [
        Object(key, maker.body("v1", "ServiceAccount", account, annotations=NO_WAIT)),
        *role_with_binding(maker, key, account, list(rules), subjects),
        Object(key, body),
    ]


def daemon_set(name: str, pod: Tree, inputs: Any = None) -> Tree:
    """For every node of the tenant cluster that `pod` selects, whatever its taints."""
    labels = {"app.kubernetes.io/name": name}
    metadata = compact({"labels": labels, "annotations": inputs and {INPUTS_HASH: hashed(inputs)}})
    spec = {"priorityClassName": "system-node-critical", "tolerations": ANY_TAINT, **pod}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": "kube-system"},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": metadata, "spec": spec}},
    }


def host_path(name: str, path: str, kind: str | None = None) -> Tree:
    return {"name": name, "hostPath": compact({"path": path, "type": kind})}
