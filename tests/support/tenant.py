"""Workloads and credentials inside a tenant's real API server."""

import json
from contextlib import suppress

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from support.project import eventually
from talos_tenants.encoding import unb64
from talos_tenants.live.client import POD, ApiError
from talos_tenants.manifests.objects import bare
from talos_tenants.trees import dig
from talos_tenants.yaml_text import load_all
from talos_tenants_cli.verify.signer_client import WorkerIdentity, request_certificate

NODE = ("v1", "Node")
BUDGET = ("policy/v1", "PodDisruptionBudget")
ONE_NODE = {"nodePools.general.replicas": 1, "nodePools.general.rollout.timeout": "5m"}


def pod_on(node, name="web", namespace="default"):
    spec = {"nodeName": node, "containers": [{"name": "main", "image": "example.org/main"}]}
    body = bare(*POD, name, namespace, spec=spec)
    body["metadata"]["labels"] = {"app": name}
    return body


def status_of(request):
    try:
        request()
    except ApiError as error:
        return error.status
    return 200


def signing_ca(project):
    """Asks the signer for a certificate with what a worker's config holds, and names the CA that signed."""
    template = project.get("TalosConfigTemplate", project.templates()[f"{project.stack}-general"][3])
    machine = load_all(template["spec"]["template"]["spec"]["data"])[0]["machine"]
    trusted = "".join(unb64(ca["crt"]) for ca in (machine["ca"], *machine.get("acceptedCAs", ())))
    port = json.loads((project.tenant_folder() / "ports.json").read_text())["50001"]
    name, worker = f"{project.stack}.{project.namespace}.svc", WorkerIdentity(trusted, machine["token"])
    issued = request_certificate("127.0.0.1", port, name, worker, 30)
    for ca in x509.load_pem_x509_certificates(trusted.encode()):
        with suppress(InvalidSignature, ValueError):
            issued.verify_directly_issued_by(ca)
            return ca.serial_number
    raise AssertionError("no CA of the config signed it")


def guard_a_pod(project, pool):
    """Puts a pod on the pool's one node, under a budget that allows no eviction."""
    (machine,) = project.items("Machine", f"cluster.x-k8s.io/deployment-name={project.stack}-{pool}")
    tenant, node = project.tenant_api(), machine["metadata"]["name"]
    tenant.create(pod_on(node))
    eventually(lambda: dig(tenant.get(POD, "default", "web"), "status", "phase") == "Running")
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    tenant.create(bare(*BUDGET, "web", "default", spec=spec))
    eventually(lambda: dig(tenant.get(BUDGET, "default", "web"), "status", "currentHealthy") == 1)
    return node


def assert_drained_by(project, node, process):
    """The VM outlives its guarded pod, which goes once its budget does."""
    tenant = project.tenant_api()

    def is_cordoned():
        assert process.poll() is None, process.communicate()[0]
        with suppress(ApiError):  # The same `up` may restart the API server first.
            return dig(tenant.get(NODE, None, node), "spec", "unschedulable")

    try:
        eventually(is_cordoned, 300)
        # An eviction that was refused shows that the drain is under way, and not merely about to be.
        eventually(lambda: "/eviction" in tenant.http.get("/metrics").text.replace('subresource="', "/"))
        assert not dig(project.get("KubevirtMachine", node), "metadata", "deletionTimestamp")
        assert project.get("VirtualMachine", node), "the VM went before its pod"
        assert not dig(tenant.get(POD, "default", "web"), "metadata", "deletionTimestamp")
        assert process.poll() is None
        eventually(lambda: "default/web" in project.ctl("status", project.stack, "--format", "json").stdout)
    finally:
        tenant.delete(bare(*BUDGET, "web", "default"))
    project.finish(process)
    assert tenant.get(POD, "default", "web") is None
    assert project.get("VirtualMachine", node) is None
    assert tenant.get(NODE, None, node) is None
