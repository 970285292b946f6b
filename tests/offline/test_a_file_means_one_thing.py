"""What Pulumi does to nulls, numbers, times and keys shows in the plan, or is reported."""

import json

import pytest

from support.files import SMALL, edited
from support.findings import findings
from support.stacks import CHART, ON_BOTH_PROFILES, bodies, chart_values, release
from talos_tenants.spec.yaml_file import YamlFile
from talos_tenants.yaml_text import dump, load_all

VALUES = "cluster.addons.charts.shop.values"


def with_chart(values, edition):
    return {"cluster.edition": edition, "cluster.addons.charts.shop": {**CHART, "values": values}}


def values_as_text(plan, name):
    spec = release(plan, name)
    assert "values" not in spec
    assert spec["valuesFrom"] == [{"kind": "Secret", "name": f"{plan.record.name}-{name}-values"}]
    return load_all(bodies(plan, "Secret")[f"{name}-values"]["data"]["values.yaml"])[0]


@ON_BOTH_PROFILES
def test_a_null_reaches_helm_in_edition_2(files, stack):
    plan = files.plan(SMALL, {"cluster.addons.coredns.values": {"resources": None}}, stack)
    values = values_as_text(plan, "coredns")
    assert values.get("coredns", values)["resources"] is None
    assert not plan.warnings


@ON_BOTH_PROFILES
def test_edition_1_renders_no_null_since_none_arrives_and_says_so(files, stack):
    edits = {"cluster.edition": 1, "cluster.addons.coredns.values": {"resources": None}}
    plan = files.plan(SMALL, edits, stack)
    assert "resources" not in chart_values(plan, "coredns")
    assert [warning.setting for warning in plan.warnings] == ["cluster.addons.coredns.values.resources"]


def test_beside_a_secret_a_null_arrives_in_edition_1_too(files):
    plan = files.plan(SMALL, with_chart({"a": None, "b": {"fromSecret": "b"}}, 1))
    assert values_as_text(plan, "shop") == {"a": None, "b": "<secret:secrets.b>"}
    assert not plan.warnings


@pytest.mark.parametrize("edition", [1, 2])
@pytest.mark.parametrize(
    "value",
    [
        [None, 1],
        [1, None],
        [{"a": 1}, "b"],
        [[1], {"a": 1}],
        {"": 1},
        {"a.\\": 1},
        {"4dabf18193072939515e22adb298388d": "a"},
    ],
    ids=str,
)
def test_what_the_provider_cannot_carry_goes_as_text(files, edition, value):
    assert values_as_text(files.plan(SMALL, with_chart({"v": value}, edition)), "shop") == {"v": value}


def test_other_values_stay_fields_of_the_release(files):
    values = {"a": ["b", {"c": 1}], "d": [], "e": 2**53, "f": 10**20}
    files.path("acme-test").write_text(
        dump({"config": edited(SMALL, with_chart(values, 2))}).replace(str(10**20), "1e20")
    )
    assert release(files.fleet().plan("acme-test"), "shop")["values"] == values


def test_a_number_that_would_be_rounded_is_doubtful_and_renders_rounded(files):
    plan = files.plan(SMALL, with_chart({"id": 2**53 + 1}, 1))
    assert release(plan, "shop")["values"] == {"id": 2**53}
    assert [warning.setting for warning in plan.warnings] == [f"{VALUES}.id"]
    ((level, _, setting, message),) = findings(files, with_chart({"id": 2**53 + 1}, 2))
    assert (level, setting) == ("mandatory", f"{VALUES}.id")
    assert message.endswith("Put it in quotes.")


def test_a_scheduling_class_that_would_crash_the_provider_is_refused(files):
    terms = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [None, {"weight": 1}]}}
    found = findings(files, {"platform": {"schedulingClasses.general.affinity": terms}})
    assert {(level, setting) for level, _, setting, _ in found} == {
        ("mandatory", "cluster.controlPlane.schedulingClass"),
        ("mandatory", "nodePools.general.backend.schedulingClass"),
    }


AS_PULUMI_3_125_READS = {
    "2026-01-05T10:00:00+02:00": "2026-01-05 10:00:00 +0200 +0200",
    "2026-01-05t1:2:3.50-05:30": "2026-01-05 01:02:03.5 -0530 -0530",
    "2026-01-05T10:00:00-00:00": "2026-01-05 10:00:00 +0000 UTC",
    "2026-01-05T10:00:00.123456789123Z": "2026-01-05 10:00:00.123456789 +0000 UTC",
    "2026-01-05  10:00:00.25": "2026-01-05 10:00:00.25 +0000 UTC",
    "0999-1-5": "0999-01-05 00:00:00 +0000 UTC",
    "2026-01-05 10:00:00Z": "2026-01-05 10:00:00Z",
    "2026-01-05T10:00:00": "2026-01-05T10:00:00",
    "2026-01-05T24:00:00Z": "2026-01-05T24:00:00Z",
    "9007199254740993": 9007199254740993,
    "1.2345678901234567e19": 12345678901234567000,
    "0b-101": -5,
    ".5_0": 0.5,
    "{True: a, 010: b, 1.50: c, 1e3: d}": {"true": "a", "8": "b", "1.5": "c", "1000": "d"},
    "{1000000.0: a, 0.00001: b, ~: c, '010': d}": {"1e+06": "a", "1e-05": "b", "<nil>": "c", "010": "d"},
}


@pytest.mark.parametrize(("text", "value"), AS_PULUMI_3_125_READS.items())
def test_config_is_read_as_pulumi_reads_it(text, value):
    assert YamlFile.parse("", f"config:\n  a:\n    b: {text}".encode()).data["config"]["a"]["b"] == value


def test_the_platform_file_is_read_as_ever_since_its_values_reach_nodes():
    text = b"a:\n  b:\n    010: 2026-01-05T10:00:00+02:00"
    assert YamlFile.parse("", text).data == {"a": {"b": {"010": "2026-01-05T10:00:00+02:00"}}}


STACK = """config:
  talos-tenants:cluster:
    edition: EDITION
    kubernetesVersion: v1.35.6
    talos: {version: v1.13.6}
    CLUSTER
  talos-tenants:nodePools:
    a:
      replicas: 02
      backend: {type: kubevirt-talos, instanceType: u1.medium}
      POOL
"""
PATCH = "nodePools.a.talos.patches[0]"


def patch(text):
    return ("", f"talos: {{patches: [{text}]}}")


NEED_QUOTES = {
    f"{PATCH}.machine.nodeLabels.rack": patch("{machine: {nodeLabels: {rack: 010}}}"),
    f"{PATCH}.machine.nodeAnnotations.since": patch("{machine: {nodeAnnotations: {since: 2026-01-05}}}"),
    f"{PATCH}.machine.env.A": patch("{machine: {env: {A: True}}}"),
    f"{PATCH}.machine.sysctls.a.b": patch("{machine: {sysctls: {a.b: 1.0}}}"),
    f"{PATCH}.machine.sysfs.a.b": patch("{machine: {sysfs: {a.b: 0x10}}}"),
    f"{PATCH}.machine.kubelet.extraArgs.v": patch("{machine: {kubelet: {extraArgs: {v: 1_000}}}}"),
    f"{PATCH}[0].value.A": patch("[{op: add, path: /machine/env, value: {A: 010}}]"),
    f"{PATCH}.machine.install.diskSelector.serial": patch(
        "{machine: {install: {diskSelector: {serial: 0012}}}}"
    ),
    f"{PATCH}.name": patch("{apiVersion: v1alpha1, kind: TrustedRootsConfig, name: 010}"),
    f"{PATCH}.machine.pods[0].metadata.labels.a": patch(
        "{machine: {pods: [{metadata: {labels: {a: 1.10}}}]}}"
    ),
    "cluster.addons.cilium.values.image.tag": ("addons: {cilium: {values: {image: {tag: 1.10}}}}", ""),
    "cluster.addons.cilium.values.appVersion": ("addons: {cilium: {values: {appVersion: 1.0}}}", ""),
    "cluster.addons.cilium.values.env[0].value": ("addons: {cilium: {values: {env: [{value: 007}]}}}", ""),
    "nodePools.a.labels.rack": ("", "labels: {rack: 010}"),
    "nodePools.a.labels.8": ("", "labels: {010: rack}"),
    "nodePools.a.labels.aliased": ("controlPlane: {replicas: &two 0x2}", "labels: {aliased: *two}"),
    "nodePools.a.taints[0].value": ("", "taints: [{key: a, value: 1.0, effect: NoSchedule}]"),
    "cluster.addons.cilium.values.since": ("addons: {cilium: {values: {since: 2026-01-05}}}", ""),
}
NEED_NONE = [
    patch("{machine: {files: [{path: /var/a, op: create, content: a, permissions: 0o644}]}}"),
    patch("{machine: {files: [{path: /var/a, op: create, content: a, permissions: 0644}]}}"),
    patch("{machine: {sysctls: {a.b: '010', a.c: 10, a.d: true}}}"),
    ("pki: {issuedOn: 2026-01-05}", "labels: {rack: 10}"),
    ("addons: {cilium: {values: {mode: 0644, ratio: 1.0}}}", ""),
]


def doubts(files, cluster, pool, edition):
    text = STACK.replace("EDITION", str(edition)).replace("CLUSTER", cluster).replace("POOL", pool)
    files.path("acme-test").write_text(text)
    (stack,) = json.loads(files.ctl("check", "--format", "json", status=None).stdout)["stacks"]
    return [p for p in stack["problems"] if p["rule"] == "setting-doubtful" or p["level"] == "mandatory"]


@pytest.mark.parametrize("setting", NEED_QUOTES)
@pytest.mark.parametrize(("edition", "level"), [(1, "advisory"), (2, "mandatory")])
def test_a_rewritten_scalar_where_text_belongs_needs_quotes(files, setting, edition, level):
    (problem,) = doubts(files, *NEED_QUOTES[setting], edition)
    line = 6 if setting.startswith("cluster") else 11
    assert (problem["setting"], problem["level"], problem["line"]) == (setting, level, line)
    assert "Put it in quotes." in problem["message"]


@pytest.mark.parametrize(("cluster", "pool"), NEED_NONE)
def test_a_number_or_a_date_where_one_belongs_needs_none(files, cluster, pool):
    assert doubts(files, cluster, pool, 2) == []


def test_the_warning_changes_nothing_that_is_planned(files):
    doubts(files, "", "labels: {rack: 010}", 1)
    assert files.fleet().plan("acme-test").pools["a"].pool.labels == {"rack": "8"}


def test_the_platform_file_is_told_too(files):
    files.edit_platform({"edition": 1, "schedulingClasses.general.nodeSelector.rack": "PLACE"})
    path = files.stacks / "platform.yaml"
    path.write_text(path.read_text().replace("PLACE", "010"))
    (warning,) = files.fleet().platform_warnings
    assert (warning.level, warning.setting) == ("advisory", "schedulingClasses.general.nodeSelector.rack")


def test_an_error_that_a_rewritten_value_causes_comes_with_the_advice(files):
    found = doubts(files, *patch("{machine: {nodeLabels: {since: 2026-01-05}}}"), 1)
    assert "mandatory" in {problem["level"] for problem in found}
    assert "Put it in quotes." in files.ctl("check", status=1).stderr
