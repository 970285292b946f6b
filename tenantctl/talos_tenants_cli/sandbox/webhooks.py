"""Stand-ins for the providers' admission webhooks, and the registration of Cluster API's real ones."""

import base64
import json
import ssl
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from talos_tenants.backends.kubevirt.cluster_api import MAX_SIZE, MIN_SIZE
from talos_tenants.late import b64
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import load_all

_API = "admissionregistration.k8s.io/v1"
_IMMUTABLE = {
    "infrastructure.cluster.x-k8s.io": ["kubevirtmachinetemplates"],
    "bootstrap.cluster.x-k8s.io": ["talosconfigtemplates", "talosconfigs"],
    "cdi.kubevirt.io": ["datavolumes"],
}
_CLUSTER_API = {
    "cluster.x-k8s.io": ["machinedeployments", "machinehealthchecks"],
    "addons.cluster.x-k8s.io": ["clusterresourcesets"],
}
_FROZEN = {
    "MachineDeployment": ("clusterName",),
    "MachineHealthCheck": ("clusterName",),
    "ClusterResourceSet": ("clusterSelector", "strategy"),
}


def registrations(port: int, ca: str, cluster_api: Path | None, cluster_api_port: int) -> Iterator[Tree]:
    groups = _IMMUTABLE if cluster_api else _IMMUTABLE | _CLUSTER_API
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
            for group, resources in groups.items()
        ],
    }
    yield {
        "apiVersion": _API,
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "stand-ins"},
        "webhooks": [hook],
    }
    for configuration in load_all((cluster_api / "config/manifests.yaml").read_text()) if cluster_api else ():
        for real in configuration["webhooks"]:
            url = f"https://127.0.0.1:{cluster_api_port}{real['clientConfig']['service']['path']}"
            real.update(clientConfig={"url": url, "caBundle": b64(ca)}, timeoutSeconds=30)
        yield configuration


def _objection(request: Tree) -> str | None:
    kind, new, old = request["kind"]["kind"], request["object"], request.get("oldObject")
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


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        objection = _objection(request)
        response = {"uid": request["uid"], "allowed": objection is None}
        if objection:
            response["status"] = {"message": f"stand-in webhook: {objection}"}
        elif patch := _defaults(request):
            response |= {
                "patchType": "JSONPatch",
                "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
            }
        body = json.dumps({**review, "response": response}).encode()
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
            % (len(body), body)
        )

    def log_message(self, format: str, *args: Any) -> None:
        pass


def server(folder: Path, port: int) -> ThreadingHTTPServer:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    ThreadingHTTPServer.request_queue_size = 128
    result = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
    result.socket = context.wrap_socket(result.socket, server_side=True, do_handshake_on_connect=False)
    return result
