"""`up` hands a new Kubernetes CA to workers only once the stack file says so."""

from support.files import JOINING, REMOVE, SMALL
from support.released import released
from support.standalone import CLUSTER, STACK, Standalone

SETTING = "cluster.pki.generations.kubernetesCa"


def test_a_released_cluster_and_a_stack_that_joins_it_roll_onto_a_new_ca_only_when_told_to(project):
    project.init("acme-a", SMALL, {"cluster.edition": REMOVE})
    with released(project):
        project.up("acme-a")
    project.deploy("acme-b", {"clusterRef": {"name": "acme-a"}, "nodePools": JOINING})
    assert "Kamaji still has the CA that the nodes trust" in project.refused("acme-a", {SETTING: 2})

    project.have_kamaji_replace("acme-a", "ca")
    refusal = project.refused("acme-a", {"nodePools.general.replicas": 1})
    assert f"{SETTING}: the Kubernetes CA of acme-a has changed" in refusal
    assert "set this to 2" in refusal
    assert "acknowledge it in the stack acme-a" in project.refused("acme-b")

    assert project.rolled_by("acme-a", {SETTING: 2}) == {"acme-a-general"}
    assert project.rolled_by("acme-b", None) == {"acme-a-batch"}
    project.assert_idle("acme-a")


def test_a_standalone_control_plane_refuses_a_new_ca_until_its_pki_acknowledges_it(tmp_path, sandboxes):
    program = Standalone(tmp_path, sandboxes("dc1", {}), {"shop": CLUSTER})
    try:
        program.up(STACK)
        program.have_kamaji_replace("shop", "ca")
        assert "the Kubernetes CA of shop has changed" in program.refusal({})
        program.want({"clusters.shop.pki": {"generations": {"kubernetesCa": 2}}})
        assert program.rolled_by(STACK, None) == {"shop-general"}
    finally:
        program.clear_away()
