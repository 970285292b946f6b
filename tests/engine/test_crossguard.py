"""The real CrossGuard, beside `tenantctl check`."""

import re

from support.files import EXAMPLES, REMOVE, ROOT, SMALL, VM, read
from support.stacks import HYBRID
from talos_tenants_policy.rules import RULES

POLICY = ("--policy-pack", "policy")
HAND_WRITTEN = """
import pulumi_kubernetes as k8s

def template(name, vm, namespace={namespace!r}, **annotations):
    spec = {{"template": {{"spec": {{"virtualMachineTemplate": {{"spec": vm}}}}}}}}
    api = "infrastructure.cluster.x-k8s.io/v1alpha1"
    write(name, api, "KubevirtMachineTemplate", spec, namespace, annotations)

def write(name, api, kind, spec, namespace={namespace!r}, annotations=None):
    metadata = {{"name": name, "namespace": namespace, "annotations": annotations}}
    k8s.apiextensions.CustomResource(name, api, kind, spec, metadata)

def vm(placement):
    instance = {{"domain": {{"devices": {{}}}}, **placement}}
    return {{"instancetype": {{"name": "u1.medium"}}, "template": {{"spec": instance}}}}
"""


def verdicts(output, level):
    return set(re.findall(rf"\[{level}\]\s+(?:talos-tenants v\S+\s+)?([-a-z]+)", output))


def hand_write(project, line):
    program = (ROOT / "__main__.py").read_text() + HAND_WRITTEN.format(namespace=project.namespace)
    (project.root / "__main__.py").write_text(program + line)


def test_a_forbidden_class_is_stopped_before_anything_is_made(new_project):
    project = new_project("acme", read(EXAMPLES / "platform.yaml"))
    project.init("acme-dedicated")
    project.write("acme-dedicated", read(EXAMPLES / "refused/Pulumi.acme-dedicated.yaml")["config"])
    assert verdicts(project.pulumi("acme-dedicated", "preview", *POLICY, ok=False), "mandatory") == {
        "scheduling-class-allowed"
    }
    assert "scheduling-class-allowed" in project.up("acme-dedicated", None, *POLICY, ok=False)
    assert project.everything() == {}
    assert project.rules() == {"scheduling-class-allowed"}


def test_crossguard_and_check_agree_on_every_rule(project):
    project.edit_platform(
        {
            "tenants.acme": {
                "scheduling": {"default": None},
                "backends": {
                    "kubevirt-talos": {"instanceTypes": ["u1.*"]},
                    "cloud-talos-hetzner": {"locations": []},
                },
                "hosts": [],
                "quota": {"nodes": 1},
            },
            "tenants.acme.backends.metal-talos": REMOVE,
            "policy.thresholds.oldestKubernetesMinor": 36,
        }
    )
    edits = {
        "cluster.controlPlane": {"replicas": 1, "schedulingClass": "dedicated"},
        "cluster.pki.issuedOn": "2016-01-01",
        "cluster.edition": 1,
        "cluster.controlPlane.scheduler.extraArgs": ["--leader-elect=false"],
        "nodePools.general": {
            "talos": {"imageFactory": "https://factory.example.net"},
            "healthCheck": {"maxUnhealthy": 0, "nodeStartupTimeout": "1m"},
            "backend": {
                **VM,
                "instanceType": "cx1.large",
                "extraNetworks": {"theirs": "tenant-globex/storage"},
            },
        },
        "aws:region": "eu-west-1",
    }
    project.init("acme-a", HYBRID, edits)
    output = project.pulumi("acme-a", "preview", *POLICY, ok=False)
    for level in ("mandatory", "advisory"):
        assert verdicts(output, level) == project.rules(level=level)
    # No stack file can bend a class. The next test has that rule.
    assert project.rules() | project.rules(level="advisory") == {rule.name for rule in RULES} - {
        "scheduling-class-intact"
    }
    assert "tenant-quota" in project.refused("acme-a", None, *POLICY)

    exemptions = [
        {"rule": rule, "stack": "acme-a", "reason": "a test", "until": "2199-01-01"}
        for rule in project.rules()
    ]
    project.edit_platform({"policy.exemptions": exemptions, "policy.levels": {"boot-timers": "disabled"}})
    output = project.pulumi("acme-a", "preview", *POLICY)
    assert project.rules() == set()
    exempt = set(re.findall(r"\. \[([-a-z]+)\]$", output, re.M))
    assert exempt == {exemption["rule"] for exemption in exemptions}
    assert verdicts(output, "advisory") == (project.rules(level="advisory") - exempt) | {"exempt"}
    assert "boot-timers" not in output


def test_hand_written_objects_are_judged_too(project):
    project.edit_platform({"tenants.acme.quota": {"nodes": 10}})
    project.init("acme-a", SMALL)
    general = {"nodeSelector": {"example.org/class": "general"}}
    hand_write(project, 'template("sneaky", vm({"nodeSelector": {"example.org/class": "dedicated"}}))')
    assert "scheduling-class-allowed" in project.up("acme-a", None, *POLICY, ok=False)
    assert project.get("KubevirtMachineTemplate", "sneaky") is None
    machines = {"clusterName": "acme-a", "replicas": 50, "selector": {}, "template": {"spec": {}}}
    # One at a time, because the engine stops at the first object that is refused.
    for rule, line in {
        "scheduling-class-intact": f'template("bent", vm({{**{general}, "tolerations": [{{}}]}}))',
        "scheduling-class-required": 'template("bare", vm({}))',
        "tenant-namespace": f'template("abroad", vm({general}), "default")',
        "tenant-quota": f'write("many", "cluster.x-k8s.io/v1beta2", "MachineDeployment", {machines})',
    }.items():
        hand_write(project, line)
        assert rule in verdicts(project.pulumi("acme-a", "preview", *POLICY, ok=False), "mandatory")
