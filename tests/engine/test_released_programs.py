"""What the released commit deployed, in the hands of this one."""

import json

from support.files import REMOVE, SEED, SMALL, edited
from support.project import eventually
from support.released import released
from support.released_docs import released_program
from support.standalone import CLUSTER, STACK, Standalone
from talos_tenants.manifests.objects import CAPI_CLUSTER, bare

EDITION_1 = edited(CLUSTER, {"settings.edition": REMOVE})


def graph(project):
    """Each resource's parent and dependencies, by URN."""
    state = json.loads(project.pulumi(STACK, "stack", "export"))
    return {
        item["urn"]: (item.get("parent"), set(item.get("dependencies", ())))
        for item in state["deployment"]["resources"]
    }


def identities(project):
    """Of all that Pulumi made, and of the Machines."""
    objects = [*project.everything("app.kubernetes.io/managed-by").values(), *project.items("Machine")]
    return {item["metadata"]["uid"] for item in objects}


def assert_upgrade_loses_and_rolls_nothing(project):
    before, templates, objects = graph(project), project.templates(), identities(project)
    project.up(STACK)
    after = graph(project)
    for urn, (parent, dependencies) in before.items():
        parent_now, dependencies_now = after[urn]
        assert parent_now == parent
        assert dependencies <= dependencies_now, urn
    assert project.get("ConfigMap", "shop-latch")
    assert project.templates() == templates
    assert objects <= identities(project)


def leave_a_volume(project, cluster):
    """As the CSI driver would."""
    body = bare(*project.kinds["DataVolume"], "left", project.namespace, spec={"source": {"blank": {}}})
    body["metadata"]["labels"] = {CAPI_CLUSTER: cluster}
    project.api.create(body)


def test_the_released_program_runs_unchanged_and_its_upgrade_rolls_nothing(project):
    project.namespace = "shop"
    (project.root / "__main__.py").write_text(released_program())
    project.pulumi(STACK, "stack", "init")
    project.pulumi(STACK, "config", "set-all", "--plaintext", "context=dc1", "--secret", f"seed={SEED}")
    project.pulumi(STACK, "preview")
    with released(project):
        project.up(STACK)
    assert_upgrade_loses_and_rolls_nothing(project)
    assert project.outputs(STACK)["pool"]["maxNodes"] == 2


def test_a_released_program_with_a_context_is_upgraded_and_then_destroyed(tmp_path, sandboxes, request):
    program = Standalone(tmp_path, sandboxes("dc1", {}), {"shop": EDITION_1})
    request.addfinalizer(program.clear_away)
    with released(program):
        program.up(STACK)
    assert_upgrade_loses_and_rolls_nothing(program)
    program.destroy(STACK)
    eventually(lambda: program.everything() == {})


def test_a_released_state_is_destroyed_and_swept_with_no_up_in_between(project):
    project.init("acme-a", SMALL, {"cluster.edition": REMOVE})
    with released(project):
        project.up("acme-a")
    leave_a_volume(project, "acme-a")
    project.destroy("acme-a")
    eventually(lambda: project.everything() == {})
