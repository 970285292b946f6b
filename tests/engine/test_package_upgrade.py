"""Stacks that the released commit deployed, taken over by this one."""

import json

import pytest

from support.files import REMOVE, SMALL, VM, read
from support.promise import STACKS
from support.released import released
from support.tenant import ONE_NODE, assert_drained_by, guard_a_pod
from talos_tenants.manifests.objects import DELETION_POLICY
from talos_tenants.trees import dig

EDITION_1 = {"cluster.edition": REMOVE}


def uids(project, kind):
    return {item["metadata"]["uid"] for item in project.items(kind)}


@pytest.mark.parametrize("tenant", ["acme", "globex"])
def test_a_stack_with_everything_on_is_upgraded_with_no_roll_replacement_or_deletion(new_project, tenant):
    project, stack = new_project(tenant, read(STACKS / "platform.yaml")), f"{tenant}-everything"
    config = {
        key.partition(":")[2]: value for key, value in read(STACKS / f"Pulumi.{stack}.yaml")["config"].items()
    }
    project.init(stack, config)
    project.provide_volumes(stack)
    with released(project):
        project.up(stack)
    assert not any(
        DELETION_POLICY in pool["metadata"]["annotations"] for pool in project.items("MachineDeployment")
    )
    templates, machines, ours = project.templates(), uids(project, "Machine"), project.generations()

    steps = json.loads(project.pulumi(stack, "preview", "--json"))["steps"]
    assert {step["op"] for step in steps} <= {"same", "read", "update", "create"}
    project.up(stack)
    assert (project.templates(), uids(project, "Machine")) == (templates, machines)
    after = project.generations()
    assert {name: dig(after, name, 0) for name in ours} == {name: facts[0] for name, facts in ours.items()}
    assert (
        "NodeRestriction"
        in project.get("TenantControlPlane", stack)["spec"]["kubernetes"]["admissionControllers"]
    )
    # After a change to annotations alone, the provider sometimes stores the object as it was before.
    project.assert_idle(stack, "--refresh")


def test_a_pool_that_is_removed_in_the_first_up_after_the_upgrade_is_drained(running):
    project, stack = running, running.stack
    project.init(stack, SMALL, {**EDITION_1, **ONE_NODE, "nodePools.extra": {"replicas": 1, "backend": VM}})
    with released(project):
        project.up(stack)
    node = guard_a_pod(project, "extra")
    staying = uids(project, "Machine") - {project.get("Machine", node)["metadata"]["uid"]}

    project.edit(stack, {"nodePools.extra": REMOVE})
    assert_drained_by(project, node, project.start(stack, "up", "--yes", "--skip-preview"))
    assert uids(project, "Machine") == staying


def test_a_running_load_balancer_keeps_its_address_until_the_edition_is_raised(project):
    def address():
        return dig(project.get("Service", "acme-a"), "status", "loadBalancer", "ingress", 0, "ip")

    endpoint = {"type": "loadBalancer", "address": "203.0.113.9"}
    project.init("acme-a", SMALL, {**EDITION_1, "nodePools": REMOVE, "cluster.endpoint": endpoint})
    with released(project):
        project.up("acme-a")
    output = " ".join(project.up("acme-a").split())
    assert f"the load balancer has {address()}, but 203.0.113.9 is advertised" in output
    assert address() != "203.0.113.9"

    project.up("acme-a", {"cluster.edition": 2})
    assert address() == "203.0.113.9"
