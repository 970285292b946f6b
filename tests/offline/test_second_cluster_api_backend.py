"""A Cluster API backend that the library has never heard of gets `diff`, quota and rights like any other."""

import pytest

from support.files import SMALL, actions, edited
from support.second_backend import GRANT, POOL, registered  # noqa: F401
from support.stacks import bodies
from support.talos import assert_all_valid
from talos_tenants.plan.deployer import deployer_rules

WITH_BOTH = edited(SMALL, {"nodePools.boxes": POOL})
AUTOSCALED = {"autoscaling": {"min": 0, "max": 3}}


@pytest.fixture
def files(files, registered):  # noqa: F811
    files.edit_platform(GRANT)
    files.write("acme-test", WITH_BOTH)
    files.snapshot()
    return files


def template_of(plan):
    return bodies(plan, "MachineDeployment")["boxes"]["spec"]["template"]["spec"]["infrastructureRef"]


def test_its_pool_refers_to_its_own_template_and_has_a_valid_config(files, programs):
    plan = files.fleet().plan("acme-test")
    (template,) = bodies(plan, "BoxMachineTemplate").values()
    assert template["spec"]["template"]["spec"] == {"cores": 2}
    assert (template_of(plan)["kind"], template_of(plan)["name"]) == (
        "BoxMachineTemplate",
        template["metadata"]["name"],
    )
    assert_all_valid(programs, files.root, plan)


def test_a_new_size_renames_its_template_and_diff_says_that_it_rolls(files):
    before = template_of(files.fleet().plan("acme-test"))
    files.edit("acme-test", {"nodePools.boxes.backend.cores": 4})
    change = files.diff()["acme-test"]
    assert actions(change) == {"boxes": "roll", "general": "none"}
    assert change["pools"][0]["reasons"][0] == "vm.cores: 2 → 4"
    assert template_of(files.fleet().plan("acme-test")) != before


def test_a_new_count_keeps_its_template_and_diff_says_that_it_updates(files):
    before = template_of(files.fleet().plan("acme-test"))
    files.edit("acme-test", {"nodePools.boxes.replicas": 3})
    assert actions(files.diff()["acme-test"]) == {"boxes": "update", "general": "none"}
    assert template_of(files.fleet().plan("acme-test")) == before


@pytest.mark.parametrize(("nodes", "broken"), [(6, set()), (5, {"tenant-quota"})])
def test_its_nodes_and_their_surge_count_against_quota(files, nodes, broken):
    files.edit_platform({"tenants.acme.quota.nodes": nodes})
    assert files.rules() == broken


def test_a_stack_with_both_backends_has_one_autoscaler_that_may_read_both_templates(files):
    scaled = {
        name: {"backend": pool["backend"], **AUTOSCALED} for name, pool in WITH_BOTH["nodePools"].items()
    }
    plan = files.plan({**WITH_BOTH, "nodePools": scaled})
    assert [item.kind for item in plan.autoscalers].count("Deployment") == 1
    readable = {
        kind for rule in bodies(plan, "Role")["cluster-autoscaler"]["rules"] for kind in rule["resources"]
    }
    assert {"boxmachinetemplates", "kubevirtmachinetemplates"} <= readable


@pytest.mark.parametrize(("tenant", "may_write"), [("acme", True), ("globex", False)])
def test_only_a_deployer_whose_tenant_has_the_grant_may_write_its_templates(files, tenant, may_write):
    platform = files.fleet().platform
    rules = deployer_rules(platform.tenants[tenant], platform.management_clusters["dc1"])
    writable = {kind for rule in rules if "create" in rule["verbs"] for kind in rule["resources"]}
    assert ("boxmachinetemplates" in writable) == may_write
