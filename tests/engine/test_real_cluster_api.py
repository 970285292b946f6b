"""With Cluster API's real manager and webhooks, and a second API server as the tenant's."""

import base64
import ssl

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.files import JOINING, REMOVE, SMALL, sysctl
from support.project import eventually
from support.stacks import EVERYTHING
from talos_tenants.encoding import unb64
from talos_tenants.live.client import secret_data
from talos_tenants.trees import dig
from talos_tenants.yaml_text import load_all

ONE = {"nodePools.general.replicas": 1, "nodePools.general.rollout.timeout": "4m"}
CSRS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"


@pytest.fixture
def project(new_project):
    return new_project(cluster_api=True)


def machine_sets(project):
    return {item["metadata"]["name"] for item in project.items("MachineSet")}


def test_a_rolling_edit_makes_one_machine_set_and_any_other_edit_none(project):
    project.deploy("acme-a", SMALL, {**ONE, "nodePools.idle": {**JOINING["batch"], "replicas": 0}})
    first = machine_sets(project)
    in_place = {
        "nodePools.general": {
            "roles": ["gpu"],
            "rollout": {"drainTimeout": "3m"},
            "healthCheck": {"maxUnhealthy": "2"},
        },
        "nodePools.general.replicas": REMOVE,
        "nodePools.general.autoscaling": {"min": 1, "max": 3},
        "cluster.controlPlane.replicas": 3,
        "cluster.addons.velero.enabled": True,
    }
    project.up("acme-a", in_place)
    assert machine_sets(project) == first
    tenant = project.tenant_api()
    eventually(lambda: tenant.items(("v1", "Node"), None, "node-role.kubernetes.io/gpu"))
    project.assert_idle("acme-a", "--refresh")

    project.up("acme-a", {"nodePools.general.talos": sysctl("1"), "nodePools.general.paused": True})
    assert machine_sets(project) == first
    project.up("acme-a", {"nodePools.general.paused": False})
    assert len(machine_sets(project) - first) == 1
    (machine,) = project.items("Machine")
    assert (
        "vm.max_map_count"
        in secret_data(project.get("Secret", machine["spec"]["bootstrap"]["dataSecretName"]))["value"]
    )

    # No VM comes up, so the first edit is in mid-rollout when the second arrives.
    project.hold("VirtualMachine")
    project.up(
        "acme-a",
        {"nodePools.general.backend.diskSize": "30Gi", "nodePools.general.rollout.timeout": "4s"},
        ok=False,
    )
    eventually(lambda: len(project.items("Machine")) == 2)
    assert "not ready general" in project.ctl("status", "acme-a").stdout
    project.up(
        "acme-a", {"nodePools.general.backend.diskSize": "40Gi", "nodePools.general.rollout.wait": False}
    )
    project.hold()
    project.up("acme-a", {"nodePools.general.rollout": {"wait": True, "timeout": "4m"}})
    (machine,) = project.items("KubevirtMachine")
    assert dig(
        machine,
        "spec",
        "virtualMachineTemplate",
        "spec",
        "dataVolumeTemplates",
        0,
        "spec",
        "storage",
        "resources",
        "requests",
    ) == {"storage": "40Gi"}

    project.destroy("acme-a")
    eventually(lambda: not project.everything())


class Worker:
    """Knows a machine config, and where the tenant's server listens in place of its Service."""

    def __init__(self, project):
        name = project.templates()["acme-a-general"][3]
        cluster = load_all(project.get("TalosConfigTemplate", name)["spec"]["template"]["spec"]["data"])[0][
            "cluster"
        ]
        trust = ssl.create_default_context(cadata=unb64(cluster["ca"]["crt"]))
        headers = {"Authorization": f"Bearer {cluster['token']}"}
        self.http = httpx2.Client(base_url=project.tenant_api().http.base_url, verify=trust, headers=headers)

    def is_accepted(self):
        return self.http.get(CSRS).status_code == 200

    def node_certificate(self, name):
        subject = x509.Name.from_rfc4514_string(f"CN=system:node:{name},O=system:nodes")
        request = x509.CertificateSigningRequestBuilder(subject).sign(
            ec.generate_private_key(ec.SECP256R1()), hashes.SHA256()
        )
        spec = {
            "request": base64.b64encode(request.public_bytes(serialization.Encoding.PEM)).decode(),
            "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
            "usages": ["digital signature", "client auth"],
        }
        self.http.post(CSRS, json={"metadata": {"name": name}, "spec": spec}).raise_for_status()
        issued = eventually(lambda: dig(self.http.get(f"{CSRS}/{name}").json(), "status", "certificate"))
        return x509.load_pem_x509_certificate(base64.b64decode(issued))


def test_a_worker_joins_with_its_config_alone_until_its_token_is_rotated_out(project):
    mesh = {key: EVERYTHING["cluster"][key] for key in ("endpoint", "externalWorkers", "oidc")}
    project.deploy("acme-a", SMALL, {**ONE, "cluster": mesh})
    tenant, old = project.tenant_api(), Worker(project)
    for body in project.fleet().plan("acme-a").cluster.tenant_objects[1:]:
        metadata = body["metadata"]
        eventually(
            lambda body=body, at=metadata: tenant.get(
                (body["apiVersion"], body["kind"]), at.get("namespace"), at["name"]
            )
        )
    eventually(old.is_accepted)
    assert "CN=system:node:first" in old.node_certificate("first").subject.rfc4514_string()

    project.ctl("rotate", "acme-a", "bootstrap-token")
    assert "is not deployed" in project.ctl("rotate", "acme-a", "bootstrap-token", status=1).stderr
    assert project.rolled_by("acme-a", None) == {"acme-a-general"}
    new = Worker(project)
    eventually(new.is_accepted)
    assert old.is_accepted()

    project.ctl("rotate", "acme-a", "bootstrap-token")
    assert project.rolled_by("acme-a", {"cluster.oidc": REMOVE}) == set()
    eventually(lambda: not old.is_accepted())
    assert "CN=system:node:second" in new.node_certificate("second").subject.rfc4514_string()
    admins = ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"), None, "talos-tenants:oidc:admin"
    eventually(lambda: not tenant.get(*admins).get("subjects"))
    project.destroy("acme-a")
