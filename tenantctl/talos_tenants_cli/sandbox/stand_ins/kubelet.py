"""A stand-in for a worker's kubelet. It joins as a real one does, and runs no container."""

import time
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from talos_tenants.encoding import b64, digest, unb64
from talos_tenants.live.client import POD, Api, ApiError
from talos_tenants.manifests.objects import bare
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import dump
from talos_tenants_cli.sandbox.authority import Pair, client_user, kubeconfig, new_key, private_pem
from talos_tenants_cli.sandbox.stand_ins.store import (
    MANAGER,
    NotYet,
    condition,
    is_deleted,
    name_of,
    namespace_of,
)
from talos_tenants_cli.sandbox.stand_ins.tenants import connect

_SIGNING_REQUEST = ("certificates.k8s.io/v1", "CertificateSigningRequest")
_POLL_SECONDS = 1
_last_polls: dict[str, float] = {}


def _node_name(documents: list[Tree], virtual_machine: str) -> str:
    machine = documents[0]["machine"]
    names = [
        dig(machine, "kubelet", "extraArgs", "hostname-override"),
        *(document.get("hostname") for document in documents if document.get("kind") == "HostnameConfig"),
        dig(machine, "network", "hostname"),
    ]
    return str(next(filter(None, names), virtual_machine))


def _certificate(bootstrap: Api, name: str, key_file: Path) -> Pair:
    if not key_file.exists():
        key, subject = new_key(), x509.Name.from_rfc4514_string(f"CN=system:node:{name},O=system:nodes")
        request = x509.CertificateSigningRequestBuilder(subject).sign(key, hashes.SHA256())
        spec = {
            "request": b64(request.public_bytes(serialization.Encoding.PEM).decode()),
            "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
            "usages": ["digital signature", "client auth"],
        }
        bootstrap.create(bare(*_SIGNING_REQUEST, f"node-csr-{digest(private_pem(key))}", spec=spec))
        key_file.write_text(private_pem(key))
    signed = bootstrap.get(_SIGNING_REQUEST, None, f"node-csr-{digest(key_file.read_text())}")
    if not (certificate := dig(signed, "status", "certificate")):
        raise NotYet
    return Pair(unb64(certificate), key_file.read_text())


def _register(api: Api, name: str, machine: Tree, address: str) -> None:
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **machine.get("nodeLabels", {})}
    taints = dig(machine, "kubelet", "extraConfig", "registerWithTaints", default=[])
    calm = [condition(f"{kind}Pressure", False) for kind in ("Memory", "Disk", "PID")]
    node = bare("v1", "Node", name, spec={"taints": taints})
    node["metadata"]["labels"] = labels
    node["status"] = {
        "conditions": [condition("Ready", True), *calm],
        "addresses": [{"type": "InternalIP", "address": address}],
        "nodeInfo": {
            "kubeletVersion": machine["kubelet"]["image"].rpartition(":")[2],
            "osImage": f"Talos ({machine['install']['image'].rpartition(':')[2]})",
        },
    }
    try:
        api.create(node)
    except ApiError as error:
        if error.status != 409:
            raise


def join(documents: list[Tree], virtual_machine: str, address: str, port: int, folder: Path) -> str:
    """Gets a certificate with the bootstrap token, leaves its kubeconfig in `folder`, and names the Node."""
    machine, cluster = documents[0]["machine"], documents[0]["cluster"]
    name, server, ca = (
        _node_name(documents, virtual_machine),
        f"https://127.0.0.1:{port}",
        unb64(cluster["ca"]["crt"]),
    )
    folder.mkdir(exist_ok=True)
    bootstrap = connect(kubeconfig(name, server, ca, {"token": cluster["token"]}))
    try:
        pair = _certificate(bootstrap, name, folder / f"{virtual_machine}.key")
    except ApiError as error:
        if error.status in (401, 403):  # The token has not reached the cluster.
            raise NotYet from None
        raise
    config = kubeconfig(name, server, ca, client_user(pair))
    (folder / virtual_machine).write_text(dump(config))
    if not dig(machine, "kubelet", "skipNodeRegistration"):
        _register(connect(config), name, machine, address)
    return name


def run_pods(admin: Api, node: str) -> None:
    """Says that the node's pods run, and ends those that are being deleted."""
    if time.monotonic() - _last_polls.get(node, 0) < _POLL_SECONDS:
        return
    _last_polls[node] = time.monotonic()
    for found in admin.request("GET", admin.path(POD), fieldSelector=f"spec.nodeName={node}")["items"]:
        pod = {"apiVersion": "v1", "kind": "Pod", **found}
        if is_deleted(pod):
            admin.request("DELETE", admin.path(POD, namespace_of(pod), name_of(pod)), gracePeriodSeconds="0")
        elif dig(pod, "status", "phase") == "Pending":
            status = {"phase": "Running", "conditions": [condition("Ready", True)]}
            admin.patch(pod, {"status": status}, "status", MANAGER)
