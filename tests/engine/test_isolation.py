"""`pulumi up` refuses each way past a grant with nothing written, also those that no file can show."""

import json

import pytest

from support.accounts import become_administrator, become_deployer
from support.files import JOINING, REMOVE, SMALL, VM, edited
from support.neighbours import SIDE_BY_SIDE
from support.project import eventually
from support.ways_past import IN_EVERY_EDITION, NEEDING_A_NEWER_GRANT, POOL, adopted
from talos_tenants.backends.cluster_api.templates import fingerprint
from talos_tenants.manifests import kamaji
from talos_tenants.manifests.objects import bare
from talos_tenants.plan.data_store import older_default
from talos_tenants.trees import dig
from talos_tenants_cli.sandbox.stand_ins import HOLD

POLICY = ("--policy-pack", "policy")
WAYS = IN_EVERY_EDITION | NEEDING_A_NEWER_GRANT
WITH_NO_POLICY_PACK = [
    "a neighbour's derived schema",
    "a region in an instance type",
    "a comma in a label's value",
    "a pool moved to no stack",
    "a volume over the API server",
]
WITH_THE_POLICY_PACK = [
    "a pod's CPU request",
    "an installer in a patch",
    "an IPv6 address",
    "a datastore",
    "a storage class",
    "a device",
    "a repository whose name only starts alike",
    "a flag",
]
PASSWORD = "an-example-value"
PLAIN_PASSWORD = {
    "machine": {
        "registries": {"config": {"r.example.org": {"auth": {"username": "a", "password": PASSWORD}}}}
    }
}
WITH_LARGE = edited(
    SMALL, {"nodePools.large": {"replicas": 0, "backend": {**VM, "instanceType": "u1.8xlarge"}}}
)


class TestWhatFilesShow:
    @pytest.fixture(scope="class")
    @staticmethod
    def project(new_class_project):
        project = new_class_project("globex", SIDE_BY_SIDE, on="dc1")
        project.provide_data_store("acme-etcd")
        project.init("globex-web")
        return project

    @pytest.mark.parametrize("way", WITH_NO_POLICY_PACK + WITH_THE_POLICY_PACK)
    def test_it_is_refused_with_nothing_made(self, project, way):
        rule, hostile, _ = WAYS[way]
        project.write("globex-web")
        assert rule in project.refused(
            "globex-web", hostile, *(POLICY if way in WITH_THE_POLICY_PACK else ())
        )
        assert project.everything() == {}

    def test_the_lawful_twins_pass_together(self, project):
        project.write("globex-web")
        ways = ["a region in an instance type", "a comma in a label's key", *WITH_THE_POLICY_PACK[4:]]
        for way in ways:
            project.edit("globex-web", WAYS[way][2])
        assert "to create" in project.pulumi("globex-web", "preview", *POLICY)

    def test_a_platform_stack_that_is_not_listed_makes_nothing(self, project):
        project.init("rogue", {"managementCluster": "dc1"})
        assert "platform-stack-allowed" in project.refused("rogue")
        project.path("rogue").unlink()
        assert project.everything() == {}


def test_a_password_in_plain_text_is_in_no_output_and_no_state_and_edition_2_refuses_it(project):
    edits = {"cluster.edition": 1, f"{POOL}.talos.patches": [PLAIN_PASSWORD]}
    project.init("acme-a", SMALL, edits)
    project.pulumi("acme-a", "preview", "--diff", *POLICY)
    project.up("acme-a", None, "--diff", *POLICY)
    assert "is a secret in plain text" in project.refused("acme-a", {"cluster.edition": 2})

    state = json.loads(project.pulumi("acme-a", "stack", "export"))["deployment"]["resources"]
    assert [resource["urn"] for resource in state if PASSWORD in json.dumps(resource)] == []
    assert not any(PASSWORD in output for output in project.transcript)
    holders = {item["kind"] for item in project.everything().values() if PASSWORD in json.dumps(item)}
    assert holders == {"TalosConfigTemplate"}


def unmanaged_control_plane(project, schema):
    """A tenant of Kamaji that no stack made, in a namespace that the platform file does not have."""
    home = bare("v1", "Namespace", f"elsewhere-{project.namespace}")
    home["metadata"]["annotations"] = {HOLD: "TenantControlPlane"}
    project.api.apply(home, "test")
    spec = {
        "dataStore": "default",
        "dataStoreSchema": schema,
        "dataStoreUsername": schema,
        "kubernetes": {"version": "v1.35.6", "kubelet": {}},
        "networkProfile": {},
        "controlPlane": {"service": {"serviceType": "ClusterIP"}},
    }
    project.api.create(bare(kamaji.API, "TenantControlPlane", "theirs", home["metadata"]["name"], spec=spec))


def test_an_identity_is_taken_only_where_no_other_control_plane_has_it(project):
    theirs, ours = (f"{word}_{project.namespace[-4:].strip('-')}" for word in ("theirs", "ours"))
    unmanaged_control_plane(project, theirs)
    project.init("acme-a", SMALL, adopted(theirs))
    assert project.rules() == set(), "no file shows whose it is"
    assert f"another control plane keeps its data as {theirs}" in project.refused("acme-a")
    assert "another control plane keeps its data" in project.refused("acme-a", adopted(ours, theirs))
    assert project.everything() == {}

    project.up("acme-a", adopted(ours))
    project.destroy("acme-a")
    eventually(lambda: not project.items("TenantControlPlane"))
    project.up("acme-a")
    assert dig(project.get("TenantControlPlane", "acme-a"), "spec", "dataStoreSchema") == ours


def test_a_deployer_takes_a_new_identity_only_where_the_platform_vouches_for_it(project):
    project.deploy("platform", {"managementCluster": "dc1"})
    identity = older_default(project.namespace, "legacy")
    project.init("acme-a", SMALL, adopted(identity))
    become_deployer(project)
    assert "dataStoreIdentities" in project.refused("acme-a")
    project.edit_platform({"tenants.acme.dataStoreIdentities": [identity]})
    project.up("acme-a")

    project.edit_platform({"tenants.acme.dataStoreIdentities": REMOVE})
    project.assert_idle("acme-a")
    become_administrator(project)
    project.destroy("platform")


class TestWhatOnlyTheClusterShows:
    """Deployed: two small machines, and a pool of large ones that has none."""

    @pytest.fixture(scope="class")
    @staticmethod
    def deployed(new_class_project):
        project = new_class_project()
        project.edit_platform({"tenants.acme.quota": {"nodes": 12, "cpu": 48}})
        project.deploy("acme-a", WITH_LARGE, None, *POLICY)
        return project

    def pin(self, project, edits, pool, templates_of):
        plan = project.plan(WITH_LARGE, edits, "acme-a")
        machines = dig(project.get("MachineDeployment", f"acme-a-{templates_of}"), "spec", "template", "spec")
        pin = {
            "machineTemplate": machines["infrastructureRef"]["name"],
            "configTemplate": machines["bootstrap"]["configRef"]["name"],
            "fingerprint": fingerprint(plan.pools[pool].node_inputs),
        }
        return {f"nodePools.{pool}.pin": pin}

    def test_a_pin_to_another_pools_template_is_refused(self, deployed):
        pin = self.pin(deployed, {f"{POOL}.replicas": 10}, "general", "large")
        assert "not-the-owner" in deployed.refused("acme-a", pin)

    def test_a_pin_to_a_larger_template_under_an_adopted_name_is_refused(self, deployed):
        pin = self.pin(deployed, {f"{POOL}.replicas": 10}, "general", "general")
        name = self.pin(deployed, {}, "general", "large")[f"{POOL}.pin"]["machineTemplate"]
        large = deployed.get("KubevirtMachineTemplate", name)
        kind = deployed.kinds["KubevirtMachineTemplate"]
        deployed.api.create(bare(*kind, "acme-a-general-a3e690", deployed.namespace, spec=large["spec"]))
        pin[f"{POOL}.pin"]["machineTemplate"] = "acme-a-general-a3e690"
        assert "which the pool's settings do not" in deployed.refused("acme-a", pin)

    def test_a_pin_to_the_pools_own_templates_rolls_nothing(self, deployed):
        assert deployed.rolled_by("acme-a", self.pin(deployed, {}, "general", "general"), *POLICY) == set()
        deployed.write("acme-a", WITH_LARGE)
        deployed.up("acme-a")

    def test_a_pool_that_is_not_deployed_cannot_be_handed_over(self, deployed):
        deployed.write("acme-a", WITH_LARGE)
        edits = {"nodePools.new": {**JOINING["batch"], "movedTo": "acme-b"}}
        assert "only a deployed pool can be handed over" in deployed.refused("acme-a", edits)

    def test_a_paused_pool_counts_with_the_machines_that_it_has(self, deployed):
        edits = {"nodePools.large": {"replicas": 3, "paused": True, "backend": VM}}
        deployed.write("acme-a", WITH_LARGE, edits)
        assert deployed.rules() == set()
        assert "tenant-quota" in deployed.refused("acme-a")

    def test_a_stack_whose_file_is_gone_still_counts(self, deployed):
        deployed.path("acme-a").rename(kept := deployed.root / "kept.yaml")
        try:
            deployed.init("acme-b", SMALL, {f"{POOL}.replicas": 11})
            assert deployed.rules() == set()
            assert "tenant-quota" in deployed.refused("acme-b", None, *POLICY)
            deployed.edit("acme-b", {f"{POOL}.replicas": 9})
            deployed.pulumi("acme-b", "preview", *POLICY)
        finally:
            deployed.path("acme-b").unlink()
            kept.rename(deployed.path("acme-a"))
