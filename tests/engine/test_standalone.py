"""The components on their own look before they write. No test changes the deployment that they share."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.files import LOAD_BALANCER, PLATFORM, REMOVE, ROOT, SEED, SMALL, edited
from support.stacks import POOLS
from support.standalone import CLUSTER, POOL, STACK, Standalone
from talos_tenants.backends.cluster_api.templates import fingerprint
from talos_tenants.manifests.objects import LATCH, OWNER, bare

SHOP = edited(
    CLUSTER,
    {
        "settings.deletionProtection": True,
        "settings.endpoint": LOAD_BALANCER,
        "settings.externalWorkers": {},
        "pools.burst": POOLS["cloud-talos-hetzner"],
    },
)
HETZNER = {**PLATFORM["locations"]["hetzner"], "credentials": {"secretName": "hetzner"}}
DOWNGRADE = {"clusters.shop.settings.kubernetesVersion": "v1.34.3"}
NO_CONTEXT = {"management.context": REMOVE}


@pytest.fixture(scope="module")
def program(tmp_path_factory, sandboxes):
    """Two clusters that both have a pool `general`. It is previewed while its namespace is absent."""
    clusters = {"shop": SHOP, "blog": edited(CLUSTER, {"settings.deletionProtection": True})}
    root = tmp_path_factory.mktemp("standalone")
    program = Standalone(root, sandboxes("dc1", {}), clusters, locations={"hetzner": HETZNER})
    program.pulumi(STACK, "up", "--yes")
    yield program
    program.clear_away()


@pytest.fixture
def foreign_config_map(program):
    made = []

    def make(name, annotations):
        body = bare("v1", "ConfigMap", name, program.namespace)
        body["metadata"]["annotations"] = annotations
        made.append(program.api.create(body))

    yield make
    for body in made:
        program.api.delete(body)


def fingerprint_of_blog(program):
    """From a stack that has the same pool in the same place."""
    program.edit_platform({"tenants.acme.namespace": program.namespace, "tenants.acme.scheduling": REMOVE})
    plan = program.plan(SMALL, {"cluster.name": "blog"}).pools["general"]
    return fingerprint(plan.node_inputs)


def test_sibling_clusters_and_pools_are_no_renames_or_removals(program):
    assert program.previewed_changes({}) == []


def test_a_downgrade_is_refused(program):
    assert "v1.35.6 to v1.34.3 is a downgrade" in program.refusal(DOWNGRADE)


def test_another_pod_range_is_refused(program):
    output = program.refusal({"clusters.shop.settings.network.podCidr": "10.200.0.0/16"})
    assert "a cluster's pod range cannot change" in output


def test_another_name_for_the_same_component_is_refused(program):
    output = program.refusal({"clusters.blog.name": "journal"})
    assert "a cluster's name cannot change (blog to journal)" in output


def test_a_wrong_seed_is_refused_and_not_shown(program):
    output = program.refusal({"clusters.shop.seed": f"{SEED}-wrong"})
    assert "[wrong-seed]" in output
    assert SEED not in output


def test_a_wrong_seed_signs_no_operators_certificate(program):
    """Under mocks, since the sandbox has no plugin for pulumi-tls."""
    wanted = {
        "pki": {"namespace": program.namespace, "cluster_name": "blog", "seed": f"{SEED}-wrong"},
        "site": {"namespace": program.namespace, "management_cluster": program.wanted["management"]},
        "settings": CLUSTER["settings"],
    }
    command = [sys.executable, ROOT / "tests/programs/mocked_operator.py", json.dumps(wanted)]
    result = subprocess.run(command, env=program.env, capture_output=True, text=True, check=False)
    assert "[wrong-seed]" in result.stderr
    assert "CertRequest" in result.stdout
    assert "LocallySignedCert" not in result.stdout


def test_a_missing_data_store_is_refused(program):
    output = program.refusal({"clusters.new": edited(CLUSTER, {"settings.dataStore": "absent"})})
    assert "has no DataStore absent" in output


def test_a_missing_data_store_passes_a_preview_since_the_program_may_make_it(program):
    program.want({"clusters.new": edited(CLUSTER, {"settings.dataStore": "absent"})})
    assert "has no DataStore absent" in " ".join(program.pulumi(STACK, "preview").split())


def test_a_cluster_whose_object_helm_owns_is_refused(program, foreign_config_map):
    foreign_config_map("new-latch", {"meta.helm.sh/release-name": "theirs"})
    assert "the Helm release theirs owns the ConfigMap new-latch" in program.refusal(
        {"clusters.new": CLUSTER}
    )


def test_a_pool_whose_object_another_stack_owns_is_refused(program, foreign_config_map):
    foreign_config_map("shop-extra-machine-config", {OWNER: "theirs"})
    assert "the stack theirs owns" in program.refusal({"clusters.shop.pools.extra": POOL})


def test_a_pool_that_changes_backend_is_refused_and_holds_back_its_control_plane(program):
    edits = {
        "clusters.shop.pools.general": REMOVE,
        "clusters.shop.pools": {"general": POOLS["cloud-talos-hetzner"]},
        "clusters.shop.settings.controlPlane.replicas": 3,
    }
    assert "cannot move from kubevirt-talos to cloud-talos-hetzner" in program.refusal(edits)


def test_a_pool_that_changes_location_is_refused(program):
    assert "a pool cannot move from" in program.refusal({"locations.hetzner.region": "hel1"})


def test_a_pin_whose_template_is_gone_is_refused(program):
    pin = {"machineTemplate": "lost", "configTemplate": "lost", "fingerprint": fingerprint_of_blog(program)}
    output = program.refusal({"clusters.blog.pools.general.pin": pin})
    assert "the KubevirtMachineTemplate lost is gone" in output


def test_with_no_context_the_providers_is_used(program):
    assert "is a downgrade" in program.refusal({**NO_CONTEXT, **DOWNGRADE})


def test_with_no_context_the_providers_is_used_at_a_preview_too(program):
    program.want({**NO_CONTEXT, **DOWNGRADE})
    assert "is a downgrade" in " ".join(program.pulumi(STACK, "preview", ok=False).split())


def test_a_provider_with_a_kubeconfig_of_its_own_is_not_looked_through(program):
    own = program.root / "kubeconfig"
    own.write_text(Path(program.env["KUBECONFIG"]).read_text())

    program.want({**NO_CONTEXT, **DOWNGRADE, "provider.kubeconfig": str(own)})
    output = program.start(STACK, "preview").communicate()[0]
    assert "nothing is checked against what is deployed" in " ".join(output.split())
    assert "is a downgrade" not in output


def test_a_pool_that_is_unknown_at_a_preview_leaves_the_latch_alone(program):
    unknown = {**POOL, "replicas": "unknown at a preview"}
    assert program.previewed_changes({"clusters.blog.pools.extra": unknown}) == []


def test_the_latch_is_out_of_reach_of_the_guard_that_would_count_its_own_pools(program):
    assert LATCH not in program.get("ConfigMap", "shop-latch")["metadata"]["labels"]


def test_a_destroy_with_no_preview_meets_a_latch_first_and_removes_nothing(program):
    before = program.generations()
    assert "-latch" in program.destroy(STACK, ok=False)
    assert program.generations() == before
