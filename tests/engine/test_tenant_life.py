"""One cluster from its first `up` to `destroy`, with a real API server that real credentials talk to."""

import json

from support.files import REMOVE, SMALL, VM, sysctl
from support.project import eventually
from support.released import released
from support.tenant import NODE, ONE_NODE, assert_drained_by, guard_a_pod, pod_on, signing_ca, status_of
from talos_tenants.live.client import POD
from talos_tenants.manifests.objects import bare
from talos_tenants.trees import dig


def kubelet_versions(project):
    nodes = project.tenant_api().items(NODE)
    return {node["metadata"]["name"]: node["status"]["nodeInfo"]["kubeletVersion"] for node in nodes}


def test_a_stack_deploys_rests_upgrades_rolls_rotates_loses_a_pool_and_is_destroyed(running):
    project, stack = running, running.stack
    project.deploy(stack, SMALL, {**ONE_NODE, "cluster.kubernetesVersion": "v1.34.9"})
    assert list(kubelet_versions(project).values()) == ["v1.34.9"]
    project.pulumi(stack, "preview", "--expect-no-changes", "--refresh")

    project.up(stack, {"cluster.kubernetesVersion": "v1.35.6"})
    pods = project.items("Pod", f"kamaji.clastix.io/name={stack}")
    images = {c["image"] for pod in pods for c in pod["spec"]["containers"] if c["name"] == "kube-apiserver"}
    assert images == {"registry.k8s.io/kube-apiserver:v1.35.6"}
    upgraded = eventually(lambda: len(found := kubelet_versions(project)) == 1 and found)
    assert list(upgraded.values()) == ["v1.35.6"]

    project.up(stack, {"nodePools.general.talos": sysctl("1")})
    eventually(lambda: kubelet_versions(project).keys().isdisjoint(upgraded))

    issuers = [signing_ca(project)]
    for flags in ((), (), ("--renewed",)):
        project.ctl("rotate", stack, "ca", *flags)
        project.up(stack)
        issuers.append(signing_ca(project))
    assert issuers[0] == issuers[1] != issuers[2] == issuers[3]

    project.up(stack, {"nodePools.extra": {"replicas": 1, "backend": VM}})
    node = guard_a_pod(project, "extra")
    project.edit(stack, {"nodePools.extra": REMOVE})
    assert_drained_by(project, node, project.start(stack, "up", "--yes", "--skip-preview"))

    project.destroy(stack)
    eventually(lambda: not project.everything())


def test_a_kubelets_credential_can_create_no_pod_and_no_other_node(running):
    running.deploy(running.stack, SMALL, ONE_NODE)
    (own,) = kubelet_versions(running)
    kubelet = running.tenant_api(f"kubelets/{own}")
    privileged = pod_on(own, namespace="kube-system")
    privileged["spec"]["serviceAccountName"] = "clusterrole-aggregation-controller"

    assert dig(kubelet.get(NODE, None, own), "spec", "providerID") == f"kubevirt://{own}"
    assert status_of(lambda: kubelet.create(privileged)) == 403
    assert status_of(lambda: kubelet.create(bare(*NODE, "another"))) == 403
    assert running.tenant_api().get(POD, "kube-system", "web") is None
    assert status_of(lambda: running.tenant_api().create(privileged)) == 200


def test_verify_passes_the_api_signer_and_nodes_of_a_deployed_cluster_and_fails_its_absent_cni(new_project):
    project = new_project("globex", tenants=True)
    served = {"cluster": {"kubernetesVersion": "v1.34.3", "endpoint": {"type": "loadBalancer"}}}
    project.deploy(project.stack, SMALL, {**ONE_NODE, **served})
    report = json.loads(
        project.ctl("verify", project.stack, "--read-only", "--format", "json", status=1).stdout
    )
    states = {(each["check"], each["subject"]): each["state"] for each in report["checks"]}
    passed = {check for (check, _), state in states.items() if state == "passed"}
    assert {"endpoint", "api", "signer", "nodes", "versions"} <= passed
    assert states["addons", "cilium"] == "failed"


def test_a_vm_whose_node_has_another_name_never_becomes_a_ready_machine(new_project):
    """Which is why `check` refuses such a patch. The released commit did not."""
    project = new_project("globex", tenants=True)
    renamed = {"patches": [{"machine": {"network": {"hostname": "worker"}}}]}
    edits = {"cluster.edition": REMOVE, "nodePools.general": {"talos": renamed, "rollout": {"wait": False}}}
    project.init(project.stack, SMALL, {**ONE_NODE, **edits})
    assert "would replace its VM for ever" in project.refused(project.stack)
    with released(project):
        project.up(project.stack)
    eventually(lambda: dig(project.items("KubevirtMachine"), 0, "status", "ready"))
    node = eventually(lambda: project.tenant_api().get(NODE, None, "worker"))
    assert "providerID" not in node["spec"]
    assert "nodeRef" not in project.items("Machine")[0]["status"]
