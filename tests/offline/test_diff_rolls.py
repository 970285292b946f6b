"""A pool rolls exactly when the templates or the version that it would run differ."""

import pytest

from support.files import JOINING, REMOVE, SMALL, actions, sysctl
from support.keys import commit, git
from support.review import POOL, edit, output, report
from support.tables import table
from talos_tenants.backends.cluster_api.templates import fingerprint

PAUSE, RESUME = {f"{POOL}.paused": True}, {f"{POOL}.paused": REMOVE}
PATCHED = {f"{POOL}.talos": sysctl("1")}
WITH_SECRET = {f"{POOL}.talos": sysctl({"fromSecret": "x"}), "secrets": {"x": {"secure": "one"}}}


def pod_field(value):
    return [{"machine": {"pods": [{"spec": {"field": value}}]}}]


@pytest.mark.parametrize(("old", "new", "shown"), [(1, True, "1 → true"), (False, 0, "false → 0")])
def test_values_that_only_python_takes_for_equal_roll(files, old, new, shown):
    patches = f"{POOL}.talos.patches"
    (pool,) = edit(files, {patches: pod_field(new)}, {patches: pod_field(old)})["pools"]
    assert (pool["action"], pool["reasons"]) == ("roll", [f"machine.pods[0].spec.field: {shown}"])
    assert f"field: {str(new).lower()}" in pool["machineConfigDiff"]


def test_so_do_such_values_in_the_platforms_patch(files):
    files.write("acme-a")
    files.edit_platform({"managementClusters.dc1.talos.patches": pod_field(1)})
    files.snapshot()
    files.edit_platform({"managementClusters.dc1.talos.patches": pod_field(True)})
    assert actions(files.diff()["acme-a"]) == {"general": "roll"}


def test_such_values_in_a_chart_are_a_change(files):
    values = "cluster.addons.cilium.values.debug"
    assert edit(files, {values: True}, {values: 1})["reasons"] == ["addons.cilium.values.debug: 1 → true"]


def test_an_extension_that_a_schematic_id_voids_rolls_nothing_and_is_warned_of(files):
    talos = {"extensions": ["siderolabs/gvisor"]}
    change = edit(
        files, {f"{POOL}.talos": talos}, {"cluster.edition": 1, "cluster.talos.schematicId": "ab" * 32}
    )
    assert actions(change) == {"general": "none"}
    assert any("schematicId" in warning["message"] for warning in change["warnings"])


def test_a_secret_that_is_set_again_rolls_no_pinned_pool(files):
    holds = fingerprint(files.plan(SMALL, WITH_SECRET, "acme-a").pools["general"].node_inputs)
    pin = {"machineTemplate": "machines", "configTemplate": "config", "fingerprint": holds}
    change = edit(files, {"secrets.x.secure": "two"}, {**WITH_SECRET, f"{POOL}.pin": pin})
    assert actions(change) == {"general": "none"}


@table("before", {"it was paused": PAUSE, "the same change pauses it": {}})
def test_an_edit_to_a_paused_pool_rolls_nothing_and_says_so(files, before):
    (pool,) = edit(files, {**PATCHED, **PAUSE}, before)["pools"]
    assert (pool["action"], pool["nodes"]) == ("update", {"min": 0, "max": 0})
    assert pool["reasons"][0] == "machine.sysctls.vm.max_map_count: unset → 1"
    assert "rolls nothing while the pool is paused" in pool["reasons"][-1]
    assert report(files)["verdict"] == "Allowed: no node is replaced"


def test_with_no_history_the_end_of_a_pause_may_roll(files):
    assert actions(edit(files, RESUME, PAUSE)) == {"general": "roll"}
    assert report(files)["verdict"] == "Allowed: may replace 2 nodes in 1 pool"


def merge(files, *changes, stack="acme-a"):
    for edits in changes:
        files.edit(stack, edits)
        commit(files)


@pytest.fixture
def merged(files):
    files.write("acme-a")
    commit(files)
    return files


def resumed(files, stack="acme-a", base="HEAD"):
    files.edit(stack, RESUME)
    (change,) = (each for each in report(files, base=base)["stacks"] if each["name"] == stack)
    return next(pool for pool in change["pools"] if pool["name"] == "general")


@table(
    ("changes", "action"),
    {
        "an edit during the pause": ([PAUSE, PATCHED, {f"{POOL}.replicas": 3}], "roll"),
        "an edit with the pause": ([{**PAUSE, **PATCHED}], "roll"),
        "an edit before the pause": ([PATCHED, PAUSE], "update"),
        "an edit that was taken back": ([PAUSE, PATCHED, {f"{POOL}.talos": REMOVE}], "update"),
        "an edit during an earlier pause": ([PAUSE, PATCHED, RESUME, PAUSE], "update"),
        "a secret that was set again": ([WITH_SECRET, PAUSE, {"secrets.x.secure": "two"}], "roll"),
        "a file with errors in between": (
            [{**PAUSE, **PATCHED}, {**RESUME, "cluster.typo": 1}, {**PAUSE, "cluster.typo": REMOVE}],
            "roll",
        ),
    },
)
def test_history_tells_what_a_pause_held(merged, changes, action):
    merge(merged, *changes)
    pool = resumed(merged)
    assert pool["action"] == action
    assert ("the roll that the pause held back starts now" in pool["reasons"]) == (action == "roll")


def test_a_base_folder_is_found_in_the_history_as_the_workflow_needs(merged):
    merge(merged, PAUSE, PATCHED)
    merged.snapshot()
    pool = resumed(merged, base=merged.root / "base")
    assert "machine.sysctls.vm.max_map_count: unset → 1" in pool["reasons"]
    assert "vm.max_map_count" in pool["machineConfigDiff"]
    assert output(merged).startswith("Allowed: replaces 2 nodes in 1 pool")


def test_a_platform_edit_during_the_pause_is_held_too(merged):
    merge(merged, PAUSE)
    merged.edit_platform({"managementClusters.dc1.talos": sysctl("7")})
    commit(merged)
    assert "machine.sysctls.vm.max_map_count: unset → 7" in resumed(merged)["reasons"]


def test_a_merged_branch_counts_as_one_change(merged):
    git(merged.root, "switch", "--quiet", "--create", "proposal")
    merge(merged, PATCHED, PAUSE)
    git(merged.root, "switch", "--quiet", "main")
    git(merged.root, "merge", "--quiet", "--no-ff", "--no-edit", "proposal")
    assert resumed(merged)["action"] == "roll"


@pytest.mark.parametrize(("held", "action"), [(PATCHED, "roll"), ({}, "update")])
def test_history_follows_a_paused_pool_to_the_stack_that_had_it(merged, held, action):
    joiner = {"clusterRef": {"name": "acme-a"}, "nodePools": JOINING}
    merged.write("acme-b", joiner)
    merge(merged, {**PAUSE, f"{POOL}.movedTo": "acme-b"})
    merge(merged, {POOL: {**JOINING["batch"], "replicas": 2, "paused": True}, **held}, stack="acme-b")
    merge(merged, {POOL: REMOVE})
    assert resumed(merged, "acme-b")["action"] == action


def in_mid_move(files):
    files.write("acme-a", SMALL, {f"{POOL}.movedTo": "acme-b"})
    pools = {"general": {**JOINING["batch"], "replicas": 2}}
    files.write("acme-b", {"clusterRef": {"name": "acme-a"}, "nodePools": pools})
    files.snapshot()


def test_a_pool_that_two_stacks_declare_in_a_move_counts_once(files):
    in_mid_move(files)
    files.edit_platform({"managementClusters.dc1.talos": sysctl("1")})
    assert report(files)["verdict"] == "Allowed: replaces 2 nodes in 1 pool"


def test_an_edit_to_the_copy_that_stays_behind_in_a_move_is_warned_of(files):
    in_mid_move(files)
    files.edit("acme-a", PATCHED)
    assert any(
        "acme-b declares this pool too" in each["message"] for each in files.diff()["acme-a"]["warnings"]
    )


def test_a_pool_that_was_paused_from_the_start_has_no_node_to_replace(files):
    files.write("acme-a", SMALL, {"nodePools": JOINING, POOL: REMOVE})
    commit(files)
    merge(files, {POOL: {**JOINING["batch"], "paused": True}})
    assert resumed(files)["action"] == "create"


def test_mending_a_patch_that_an_earlier_release_deployed_may_roll(files):
    def kubelet(value):
        return {f"{POOL}.talos.patches": [{"machine": {"kubelet": {"extraConfig": {"failSwapOn": value}}}}]}

    assert actions(edit(files, kubelet(True), kubelet(1))) == {"general": "roll"}
    assert "may replace 2 nodes" in output(files).splitlines()[0]
