"""Stand-ins for the admission webhooks of the controllers that do not really run."""

import json
from collections.abc import Collection
from pathlib import Path

from talos_tenants.encoding import b64
from talos_tenants.manifests.autoscaler import MAX_SIZE, MIN_SIZE
from talos_tenants.talos import versions
from talos_tenants.trees import Tree, dig
from talos_tenants_cli.sandbox import controllers, https

_GUARDED = [
    (controllers.CAPK, "infrastructure.cluster.x-k8s.io", ["kubevirtmachinetemplates"]),
    (controllers.CABPT, "bootstrap.cluster.x-k8s.io", ["talosconfigtemplates", "talosconfigs"]),
    (controllers.CLUSTER_API, "cluster.x-k8s.io", ["machinedeployments", "machinehealthchecks"]),
    (controllers.CLUSTER_API, "addons.cluster.x-k8s.io", ["clusterresourcesets"]),
    (controllers.KAMAJI, "kamaji.clastix.io", ["tenantcontrolplanes"]),
    ("CDI", "cdi.kubevirt.io", ["datavolumes"]),
]
_FROZEN = {
    "MachineDeployment": ("clusterName",),
    "MachineHealthCheck": ("clusterName",),
    "ClusterResourceSet": ("clusterSelector", "strategy"),
}


def registration(port: int, ca: str, real: Collection[str]) -> Tree:
    hook = {
        "name": "stand-in.talos-tenants.io",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
        "clientConfig": {"url": f"https://127.0.0.1:{port}/", "caBundle": b64(ca)},
        "rules": [
            {
                "apiGroups": [group],
                "apiVersions": ["*"],
                "operations": ["CREATE", "UPDATE"],
                "resources": resources,
            }
            for controller, group, resources in _GUARDED
            if controller not in real
        ],
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "stand-ins"},
        "webhooks": [hook],
    }


def _version_objection(new: Tree, old: Tree | None, ceiling: int) -> str | None:
    """Kamaji compares minors with the last spec, whether or not that ever ran."""
    wanted = versions.minor(new["spec"]["kubernetes"]["version"])
    before = versions.minor(old["spec"]["kubernetes"]["version"]) if old else wanted
    if wanted > ceiling:
        return f"1.{wanted} is newer than this Kamaji supports"
    if wanted < before:
        return f"a TenantControlPlane cannot be downgraded from 1.{before} to 1.{wanted}"
    return f"1.{before} to 1.{wanted} skips a minor" if wanted > before + 1 else None


def _objection(request: Tree, ceiling: int) -> str | None:
    kind, new, old = request["kind"]["kind"], request["object"], request.get("oldObject")
    if kind == "TenantControlPlane":
        return _version_objection(new, old, ceiling)
    if kind not in _FROZEN:
        # The KubeVirt provider lets a dry run through, so only the real update fails.
        exempt = kind == "KubevirtMachineTemplate" and request.get("dryRun")
        return "its spec is immutable" if old and not exempt and old.get("spec") != new.get("spec") else None
    for field in _FROZEN[kind]:
        if old and dig(old, "spec", field) != dig(new, "spec", field):
            return f"spec.{field} is immutable"
    if kind == "MachineDeployment":
        labels = dig(new, "spec", "template", "metadata", "labels", default={})
        if len(new["metadata"]["name"]) > 63:
            return "its name is not a label value"
        if not dig(new, "spec", "selector", "matchLabels", default={}).items() <= labels.items():
            return "its selector does not match its template"
    limit = dig(new, "spec", "maxUnhealthy") or dig(
        new, "spec", "remediation", "triggerIf", "unhealthyLessThanOrEqualTo"
    )
    return (
        "maxUnhealthy is no integer or percentage"
        if isinstance(limit, str) and not limit.endswith("%")
        else None
    )


def _defaults(request: Tree) -> list[Tree]:
    new = request["object"]
    if request["kind"]["kind"] != "MachineDeployment" or "replicas" in new["spec"]:
        return []
    marks, replicas = dig(new, "metadata", "annotations", default={}), 1
    if MIN_SIZE in marks and MAX_SIZE in marks:
        before = dig(request, "oldObject", "spec", "replicas", default=0)
        replicas = min(max(before, int(marks[MIN_SIZE])), int(marks[MAX_SIZE]))
    return [{"op": "add", "path": "/spec/replicas", "value": replicas}]


def serve(folder: Path, port: int, ceiling: int) -> None:
    """`ceiling` is the newest Kubernetes minor that Kamaji takes."""

    def answer(_: str, body: bytes) -> str:
        review = json.loads(body)
        request = review.pop("request")
        objection = _objection(request, ceiling)
        response = {"uid": request["uid"], "allowed": objection is None}
        if objection:
            response["status"] = {"message": f"stand-in webhook: {objection}"}
        elif patch := _defaults(request):
            response |= {"patchType": "JSONPatch", "patch": b64(json.dumps(patch))}
        return json.dumps({**review, "response": response})

    https.serve(folder, port, answer)
