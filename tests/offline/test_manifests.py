"""What is planned for a cluster."""

import re
from graphlib import TopologicalSorter

from support.files import LOAD_BALANCER, REMOVE, SMALL, edited
from support.stacks import EVERYTHING, HYBRID, OIDC, ON_BOTH_PROFILES, bodies
from talos_tenants.deferred import fill
from talos_tenants.trees import dig, walk
from talos_tenants.yaml_text import load_all


@ON_BOTH_PROFILES
def test_with_private_sources_no_public_host_remains(files, stack):
    private = {
        "sources": {
            "images": {"*": "registry.internal/mirror"},
            "charts": {"*": "oci://registry.internal/charts"},
        },
        "talos": {"imageFactory": "https://factory.internal"},
    }
    files.write(
        stack, EVERYTHING, {"nodePools": HYBRID["nodePools"], "nodePools.general.roles": ["ingress-nginx"]}
    )

    def hosts():
        text = files.ctl("render", stack).stdout
        found = re.findall(r"(?:://|image: |registry: )([-a-z0-9]+(?:\.[-a-z0-9]+)+)", text)
        return {host for host in found if not host.endswith((".example.org", ".svc", ".local"))}

    assert len(hosts()) >= 3
    files.edit_platform({"managementClusters.dc1": private, "managementClusters.cozy": private})
    assert hosts() == {"registry.internal", "factory.internal"}


@ON_BOTH_PROFILES
def test_every_controller_is_restricted_bounded_and_pinned(files, stack):
    plan = files.plan(EVERYTHING, {"nodePools": HYBRID["nodePools"]}, stack)
    found = [*bodies(plan, "Deployment").values(), *bodies(plan, "KamajiControlPlane").values()]
    containers = [
        value for path, value in walk(found) if path[-2:-1] in (("containers",), ("extraContainers",))
    ]
    assert len(containers) > 10
    for container in containers:
        assert re.search(r":v\d+\.\d+\.\d+(@sha256:\w+)?$", container["image"])
        assert container["resources"]["requests"] and container["resources"]["limits"]
        security = container["securityContext"]
        assert security["runAsNonRoot"] and security["readOnlyRootFilesystem"]
        assert (security["allowPrivilegeEscalation"], security["capabilities"]) == (False, {"drop": ["ALL"]})
    assert all(item.namespace for item in plan.objects()), "a cluster-scoped name could collide"


@ON_BOTH_PROFILES
def test_add_ons_wait_only_for_ones_that_are_installed(files, stack):
    for config in (SMALL, EVERYTHING):
        releases = bodies(files.plan(config, None, stack), "HelmRelease").values()
        graph = {
            body["metadata"]["name"]: [need["name"] for need in body["spec"].get("dependsOn", [])]
            for body in releases
        }
        assert set(TopologicalSorter(graph).static_order()) == graph.keys()
        assert graph[f"{stack}-coredns"] == [f"{stack}-cilium"]
    assert f"{stack}-cert-manager" in graph[f"{stack}-shop"]


@ON_BOTH_PROFILES
def test_values_merge_over_ours_and_dns_follows_the_service_range(files, stack):
    edits = {"cluster.network.serviceCidr": "10.20.0.0/20", "cluster.addons.cilium.values": {"MTU": 1300}}
    plan = files.plan(SMALL, edits, stack)
    cilium, coredns = (bodies(plan, "HelmRelease")[name]["spec"]["values"] for name in ("cilium", "coredns"))
    if plan.record.profile == "cozystack":
        cilium, coredns = cilium["cilium"], coredns["coredns"]
    assert (cilium["MTU"], cilium["routingMode"]) == (1300, "tunnel")
    assert coredns["service"]["clusterIP"] == "10.20.0.10"
    assert bodies(plan, "KamajiControlPlane")[stack]["spec"]["network"]["dnsServiceIPs"] == ["10.20.0.10"]


def test_a_tainted_gpu_pool_can_grow_from_zero_and_runs_on_talos(files):
    plan = files.plan(EVERYTHING)
    annotations = bodies(plan, "MachineDeployment")["gpu"]["metadata"]["annotations"]
    assert {
        key.rpartition("/")[2]: value for key, value in annotations.items() if key.startswith("capacity.")
    } == {
        "cpu": "7200m",
        "memory": "28426Mi",
        "ephemeral-disk": "20Gi",
        "gpu-count": "2",
        "gpu-type": "nvidia.com/gpu",
        "labels": "cluster-api/accelerator=nvidia,gpu=on,kubernetes.io/arch=amd64,"
        "node-role.kubernetes.io/gpu=",
        "taints": "nvidia.com/gpu=true:NoSchedule",
    }
    machine = plan.pools["gpu"].configs[""][0]["machine"]
    assert machine["kubelet"]["extraConfig"]["registerWithTaints"][0]["key"] == "nvidia.com/gpu"
    assert {"name": "nvidia_uvm"} in machine["kernel"]["modules"]
    assert machine["sysctls"] == {"net.core.bpf_jit_harden": "1"}
    assert bodies(plan, "HelmRelease")["gpu-operator"]["spec"]["values"]["driver"] == {"enabled": False}
    assert "RuntimeClass" in {body["kind"] for body in plan.cluster.tenant_objects}


def test_an_autoscaler_runs_only_for_a_range_and_matches_the_minor(files):
    assert "cluster-autoscaler" not in bodies(files.plan(), "Deployment")
    plan = files.plan(EVERYTHING, {"cluster.kubernetesVersion": "v1.33.13"})
    pod = bodies(plan, "Deployment")["cluster-autoscaler"]["spec"]["template"]["spec"]
    assert ":v1.33." in pod["containers"][0]["image"]


def test_the_endpoint_is_in_both_certificates_and_in_the_login_kubeconfig(files):
    plan = files.plan(SMALL, {"cluster.endpoint": LOAD_BALANCER, "cluster.oidc": OIDC})
    network = bodies(plan, "KamajiControlPlane")["acme-test"]["spec"]["network"]
    assert (
        {"api.test.example.org", "203.0.113.9"} < set(network["certSANs"]) == set(plan.cluster.signer_names)
    )
    assert dig(network, "additionalServicePorts", 0, "port") == 50001
    (login,) = load_all(fill(plan.cluster.outputs["oidcKubeconfig"]))
    assert login["clusters"][0]["cluster"]["server"] == "https://api.test.example.org:6443"
    assert "--oidc-issuer-url=https://login.example.org" in login["users"][0]["user"]["exec"]["args"]


def test_a_new_api_host_reaches_only_the_pools_that_dial_it(files):
    before, after = (files.plan(HYBRID, {"cluster.endpoint.host": f"{name}.example.org"}) for name in "ab")
    assert {name for name in after.pools if after.pools[name].configs != before.pools[name].configs} == {
        "burst",
        "rack",
    }


def test_similar_names_never_share_a_data_store_schema(files):
    files.edit_platform({"tenants.acme.namespace": "a-b", "tenants.globex.namespace": "a"})
    plans = [
        files.plan(SMALL, {"cluster.name": name}, stack)
        for name, stack in (("c", "acme-a"), ("b-c", "globex-a"))
    ]
    assert len({plan.record.data_store_schema for plan in plans}) == 2


def test_a_class_places_the_control_plane_and_the_vms_and_spreads_each_by_its_own_labels(files):
    classes = {
        "cluster.controlPlane.schedulingClass": "spread",
        "nodePools.general.backend.schedulingClass": "spread",
    }
    plan = files.plan(edited(SMALL, classes), {"cluster.deletionProtection": REMOVE})
    pods = bodies(plan, "KamajiControlPlane")["acme-test"]["spec"]["deployment"]
    vms = plan.pools["general"].machines.spec["vm"]["template"]["spec"]
    assert pods["nodeSelector"] == vms["nodeSelector"] == {"example.org/class": "general"}
    assert [
        dig(spec, "topologySpreadConstraints", 0, "labelSelector", "matchLabels") for spec in (pods, vms)
    ] == [
        {"kamaji.clastix.io/name": "acme-test"},
        {"cluster.x-k8s.io/deployment-name": "acme-test-general"},
    ]
    assert plan.record.protected


def test_a_secret_value_goes_into_a_secret_and_its_hash_cannot_be_guessed_at(files):
    plan = files.plan(SMALL, {"cluster.addons.cilium.values.password.fromSecret": "weak"})
    (release,) = (
        item.body for item in plan.objects() if (item.kind, item.name) == ("HelmRelease", "acme-test-cilium")
    )
    one, other = (fill(release, {"secrets.weak": "1234", "cluster-secret": salt}) for salt in "ab")
    assert one["spec"]["valuesFrom"] == [{"kind": "Secret", "name": "acme-test-cilium-values"}]
    assert "values" not in one["spec"]
    assert one["metadata"]["annotations"] != other["metadata"]["annotations"]
