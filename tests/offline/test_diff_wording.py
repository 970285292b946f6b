"""Every edit shows its old and new value, and none shows a secret."""

import pytest

from support.files import JOINING, LOAD_BALANCER, REMOVE, SMALL, VM, sysctl
from support.review import POOL, SEEDED, edit, output
from support.tables import checked, said, table

VALUES = "cluster.addons.cilium.values"
FLAGS = "cluster.controlPlane.apiServer.extraArgs"
PATCHES = f"{POOL}.talos.patches"


def reasons(change):
    return [*change["reasons"], *(reason for pool in change["pools"] for reason in pool["reasons"])]


@table(
    ("edits", "expected"),
    {
        "a count": ({f"{POOL}.replicas": 3}, ["replicas: 2 → 3"]),
        "a duration": ({f"{POOL}.rollout.drainTimeout": "5400s"}, ["rollout.drainTimeout: 10m → 1h30m"]),
        "a size and a CPU": (
            {"cluster.controlPlane.scheduler.resources": {"cpu": 0.5, "memory": "2048Mi"}},
            [
                "controlPlane.scheduler.resources.cpu: unset → 500m",
                "controlPlane.scheduler.resources.memory: unset → 2Gi",
            ],
        ),
        "a block that comes, without its defaults": (
            {f"{POOL}.replicas": REMOVE, f"{POOL}.autoscaling": {"min": 2, "max": 4}},
            ["replicas: 2 → unset", "autoscaling.min: unset → 2", "autoscaling.max: unset → 4"],
        ),
        "a list": ({FLAGS: ["--event-ttl=2h"]}, ["controlPlane.apiServer.extraArgs: [] → [--event-ttl=2h]"]),
        "models in a list": (
            {"cluster.pki.operators": [{"name": "ops", "role": "os:reader", "lifetime": "48h"}]},
            ["pki.operators: [] → [{name: ops, role: os:reader, lifetime: 2d}]"],
        ),
        "a chart's value": ({f"{VALUES}.ipam.mode": "x"}, ["addons.cilium.values.ipam.mode: unset → x"]),
        "a secret's name": (
            {f"{VALUES}.tls.secretName": "certs"},
            ["addons.cilium.values.tls.secretName: unset → certs"],
        ),
        "the name of an existing Secret": (
            {f"{VALUES}.db.existingSecret": "db"},
            ["addons.cilium.values.db.existingSecret: unset → db"],
        ),
        "a commit as an image's tag": (
            {f"{VALUES}.image.tag": "a1" * 20},
            [f"addons.cilium.values.image.tag: unset → {'a1' * 20}"],
        ),
        "a kernel argument": ({"cluster.talos.kernelArgs": ["iommu=pt"]}, ["kernelArgs: [] → [iommu=pt]"]),
        "a roll and its pool's other edits": (
            {f"{POOL}.talos": sysctl("1"), f"{POOL}.rollout.maxUnavailable": "100%", f"{POOL}.roles": ["a"]},
            [
                "machine.sysctls.vm.max_map_count: unset → 1",
                "roles: [] → [a]",
                "rollout.maxUnavailable: 0 → 100%",
            ],
        ),
        "a new pool": (
            {"nodePools": JOINING},
            ["a new kubevirt-talos pool (u1.medium, 1 CPU, 4Gi memory, 20Gi disk)"],
        ),
    },
)
def test_what_an_edit_is_called(files, edits, expected):
    assert reasons(edit(files, edits)) == expected


def test_an_edit_to_a_machine_comes_before_what_follows_from_it(files):
    change = edit(
        files, {f"{POOL}.backend.extraDisks": REMOVE}, {f"{POOL}.backend.extraDisks.data.size": "10Gi"}
    )
    assert reasons(change) == ["backend.extraDisks.data.size: 10Gi → unset", "other disks"]
    assert change["pools"][0]["losses"][0] == "each node goes from 30Gi to 20Gi of disk space"


def test_a_long_value_shows_the_part_that_differs(files):
    start = "a long text. " * 50
    (reason,) = edit(files, {f"{VALUES}.text": f"{start}new"}, {f"{VALUES}.text": f"{start}old"})["reasons"]
    assert (len(reason) < 120, "old → " in reason, reason.endswith("new")) == (True, True, True)


@table(
    ("edits", "expected"),
    {
        "a class": (
            {"managementClusters.dc1.ingressClass": "other"},
            "managementClusters.dc1.ingressClass: nginx → other",
        ),
        "the context": ({"managementClusters.dc1.context": "other"}, "the kubeconfig context: dc1 → other"),
    },
)
def test_an_inherited_setting_is_named(files, edits, expected):
    files.write("acme-a", SMALL, {"cluster.endpoint": {"type": "ingress", "host": "api.example.org"}})
    files.snapshot()
    files.edit_platform(edits)
    change = files.diff()["acme-a"]
    assert (change["action"], change["reasons"]) == ("update", [expected])


def test_another_packages_config_is_a_change(files):
    files.edit_platform({"tenants.acme.stackConfig": ["aws:*"]})
    change = edit(files, {"aws:profile": "new"}, {"aws:profile": "old"})
    assert change["reasons"] == ["aws:profile: old → new"]


SECRETS = {
    "a chart's password": lambda value: {f"{VALUES}.db.adminPassword": value},
    "all below credentials": lambda value: {f"{VALUES}.credentials.cloud": [value]},
    "a chart's key": lambda value: {f"{VALUES}.datadog.apiKey": value},
    "a chart's variable": lambda value: {f"{VALUES}.env": [{"name": "DB_PASS", "value": value}]},
    "a chart's URL": lambda value: {f"{VALUES}.url": f"postgres://app:{value}@db/app"},
    "a token as a URL's user": lambda value: {f"{VALUES}.url": f"https://{value}@git.example.org"},
    "a chart's file": lambda value: {f"{VALUES}.config": f"[default]\naws_secret_access_key = {value}\n"},
    "a chart's two arguments": lambda value: {f"{VALUES}.args": ["--password", value]},
    "a private key": lambda value: {f"{VALUES}.pem": f"-----BEGIN PRIVATE KEY-----\n{value}"},
    "random text under any name": lambda value: {f"{VALUES}.anything": f"Zx81Kq0PlmN47Tr{value}"},
    "a flag": lambda value: {FLAGS: [f"--example-token={value}"]},
    "an annotation": lambda value: {
        "cluster.endpoint": {**LOAD_BALANCER, "annotations": {"example.org/api-key": value}}
    },
    "a node's variable": lambda value: {PATCHES: [{"machine": {"env": {"API_TOKEN": value}}}]},
}


@table("holding", SECRETS)
def test_an_edit_to_a_secret_is_shown_and_its_value_is_not(files, holding):
    for before in ({}, holding("hunter2-old")):
        assert any("<redacted>" in reason for reason in reasons(edit(files, holding("hunter2-new"), before)))
        assert [form for form in ("text", "markdown", "json") if "hunter2" in output(files, form)] == []


def test_a_patch_that_changes_no_node_shows_no_secret_beside_another_edit(files):
    registries = {"config": {"r.example.org": {"auth": {"username": "a", "password": "other"}}}}
    first = {"machine": {"registries": registries}}
    path = "/machine/registries/config/r.example.org/auth/password"
    patches = [first, [{"op": "replace", "path": path, "value": "hunter2"}]]
    before = {"cluster.edition": 1, PATCHES: patches}
    change = edit(files, {PATCHES: [*patches, patches[1]], f"{POOL}.replicas": 3}, before)
    assert reasons(change) == ["replicas: 2 → 3"]


def test_a_roll_lists_the_loss_of_extra_disks(files):
    before = {f"{POOL}.backend.extraDisks.data.size": "10Gi"}
    (pool,) = edit(files, {f"{POOL}.talos": sysctl("1")}, before)["pools"]
    assert pool["losses"] == ["loses the data on each node's extra disks: data"]


def test_a_range_that_shrinks_reads_as_one(files):
    before = {f"{POOL}.replicas": REMOVE, f"{POOL}.autoscaling": {"min": 3, "max": 10}}
    (pool,) = edit(files, {f"{POOL}.autoscaling.max": 3}, before)["pools"]
    assert pool["losses"] == ["shrinks from between 3 and 10 nodes to 3"]


def rows(files):
    lines = output(files, "markdown").splitlines()
    return [tuple(line.split(" | ")[:2]) for line in lines if line.startswith("| `")]


def test_a_row_holds_only_stacks_that_have_each_of_its_pools(files):
    pools = {"acme-a": ["web"], "acme-b": ["db", "web"], "acme-c": ["web"]}
    for stack, names in pools.items():
        files.write(stack, {**SMALL, "nodePools": {name: {"replicas": 1, "backend": VM} for name in names}})
    files.snapshot()
    files.edit_platform({"managementClusters.dc1.talos": sysctl("1")})
    assert rows(files) == [("| `acme-a`, `acme-c`", "`web`"), ("| `acme-b`", "`db`, `web`")]


def test_the_platforms_stack_is_no_control_plane(files):
    files.snapshot()
    files.write("platform", {"managementCluster": "dc1"})
    files.write("acme-a", SMALL, {**SEEDED, POOL: REMOVE})
    assert rows(files) == [("| `acme-a`", "(cluster)"), ("| `platform`", "(platform)")]


def test_a_change_to_the_platforms_stack_names_the_object(files):
    """An admission policy and its binding have one key."""
    files.write("platform", {"managementCluster": "dc1"})
    files.snapshot()
    files.edit_platform({"schedulingClasses.general.nodeSelector": {"zone": "a"}})
    change = files.diff()["platform"]
    assert change["action"] == "update"
    assert all("of the ValidatingAdmissionPolicy " in reason for reason in change["reasons"])


def test_the_comment_has_every_edit_of_a_cluster(files):
    edit(files, {VALUES: {f"setting{number}": number for number in range(9)}})
    text = output(files, "markdown")
    assert [n for n in range(9) if f"values.setting{n}: unset → {n}" not in text] == []


@pytest.mark.parametrize(
    ("quota", "words"),
    [
        ({"memory": "16Gi"}, "17.5Gi of memory, which is 1.5Gi more than the 16Gi allowed."),
        ({"memory": "10G"}, "18.8G of memory, which is 8.8G more than the 10G allowed."),
    ],
)
def test_a_quota_is_missed_in_its_own_unit(files, quota, words):
    files.edit_platform({"tenants.acme.quota": quota})
    files.write("acme-a")
    (message,) = said(checked(files, "acme-a"), "tenant-quota")
    assert words in message
