"""A control plane's disruption budget, and its replicas on different nodes."""

import json
from copy import deepcopy

import pytest

from support.files import REMOVE, SMALL
from talos_tenants.deferred import fill
from talos_tenants.manifests.objects import CLASS
from talos_tenants.views.disruption_budgets import DisruptionBudgetView
from talos_tenants_policy.checker import Checker

OWN_PODS = {"matchLabels": {"kamaji.clastix.io/name": "acme-test"}}
TERM = {"topologyKey": "kubernetes.io/hostname", "matchLabelKeys": ["pod-template-hash"]}
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
APART = {PREFERRED: [{"weight": 100, "podAffinityTerm": {**TERM, "labelSelector": OWN_PODS}}]}
ZONE = {"topologyKey": "topology.kubernetes.io/zone"}
ON_SSD = {
    PREFERRED: [{"weight": 1, "preference": {"matchExpressions": [{"key": "ssd", "operator": "Exists"}]}}]
}
SILENT_ON_PODS = {
    "a selector": {"nodeSelector": {"example.org/class": "a"}},
    "a node affinity": {"affinity": {"nodeAffinity": ON_SSD}},
}
PLACING_PODS = {
    "a spread": {"topologySpreadConstraints": [{**ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]},
    "an affinity": {"affinity": {"podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": ZONE}]}}},
    "an anti-affinity": {
        "affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": ZONE}]}}
    },
}
LIKE_THE_DEFAULT = {"affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": TERM}]}}}
NO_CLASS = {"tenants.acme.scheduling": REMOVE}


def body_of(files, kind, edits=None):
    (item,) = (item for item in files.plan(SMALL, edits).objects() if item.kind == kind)
    return fill(item.body)


def anti_affinity(files, edits=None):
    pod = body_of(files, "KamajiControlPlane", edits)["spec"]["deployment"]
    return pod.get("affinity", {}).get("podAntiAffinity")


def in_class(files, scheduling):
    files.edit_platform(NO_CLASS)
    grants = {"allowed": ["own"], "default": "own"}
    files.edit_platform({"schedulingClasses.own": scheduling, "tenants.acme.scheduling": grants})


def broken_rules(files, body):
    checker = Checker(files.fleet())
    problems = checker.judge_objects(checker.context_of("acme-test"), [((), body)])
    return {problem.rule for problem in problems if problem.rule.startswith("scheduling-")}


@pytest.mark.parametrize("edition", [1, 2])
@pytest.mark.parametrize("replicas", [1, 3])
def test_the_budget_lets_one_pod_go_even_if_it_is_the_only_one(files, edition, replicas):
    edits = {"cluster.edition": edition, "cluster.controlPlane.replicas": replicas}
    assert body_of(files, "PodDisruptionBudget", edits)["spec"] == {
        "maxUnavailable": 1,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
        "selector": {"matchLabels": {**OWN_PODS["matchLabels"], "kamaji.clastix.io/component": "deployment"}},
    }


def test_only_edition_2_prefers_different_nodes_and_edition_1_is_told_of_the_restart(files):
    files.edit_platform(NO_CLASS)
    assert (anti_affinity(files), files.rules()) == (APART, set())
    assert anti_affinity(files, {"cluster.edition": 1}) is None
    (stack,) = json.loads(files.ctl("check", "--format", "json").stdout)["stacks"]
    (advice,) = (problem["message"] for problem in stack["problems"] if problem["rule"] == "edition-current")
    assert "restart the control plane, to keep its replicas on different nodes" in advice


@pytest.mark.parametrize("scheduling", SILENT_ON_PODS.values(), ids=SILENT_ON_PODS)
def test_a_class_that_only_chooses_nodes_gets_the_default_too(files, scheduling):
    in_class(files, scheduling)
    assert (anti_affinity(files), files.rules()) == (APART, set())


@pytest.mark.parametrize("scheduling", PLACING_PODS.values(), ids=PLACING_PODS)
def test_a_class_that_places_pods_wins_and_may_not_be_given_the_default(files, scheduling):
    in_class(files, scheduling)
    body = body_of(files, "KamajiControlPlane")
    assert body["spec"]["deployment"].get("affinity") == (
        body_of(files, "KamajiControlPlane", {"cluster.edition": 1})["spec"]["deployment"].get("affinity")
    )
    assert broken_rules(files, body) == set()
    body["spec"]["deployment"].setdefault("affinity", {})["podAntiAffinity"] = APART
    assert broken_rules(files, body) == {"scheduling-class-intact"}


def test_a_class_that_spells_out_the_default_passes_and_claims_no_other_control_plane(files):
    in_class(files, LIKE_THE_DEFAULT)
    assert (anti_affinity(files), files.rules()) == (APART, set())
    files.edit_platform(NO_CLASS)
    assert (anti_affinity(files), files.rules()) == (APART, set())


def test_the_default_is_no_class_where_one_is_required(files):
    in_class(files, SILENT_ON_PODS["a selector"])
    body = body_of(files, "KamajiControlPlane")
    del body["metadata"]["annotations"][CLASS]
    assert broken_rules(files, body) == set()
    del body["spec"]["deployment"]["nodeSelector"]
    assert broken_rules(files, body) == {"scheduling-class-required"}


@pytest.mark.parametrize(
    "change",
    [
        {"labelSelector": {"matchLabels": {"kamaji.clastix.io/name": "other"}}},
        {"namespaceSelector": {}},
        ZONE,
    ],
    ids=["another's pods", "every namespace", "another topology"],
)
def test_anything_but_the_exact_default_is_still_refused(files, change):
    files.edit_platform(NO_CLASS)
    body = deepcopy(body_of(files, "KamajiControlPlane"))
    body["spec"]["deployment"]["affinity"]["podAntiAffinity"][PREFERRED][0]["podAffinityTerm"] |= change
    assert broken_rules(files, body) == {"scheduling-class-intact"}


def test_a_vm_may_not_have_the_default(files):
    files.edit_platform(NO_CLASS)
    pod = {"affinity": {"podAntiAffinity": APART}}
    body = {"kind": "VirtualMachineInstance", "metadata": {"name": "acme-test"}, "spec": pod}
    assert broken_rules(files, {"apiVersion": "kubevirt.io/v1", **body}) == {"scheduling-class-intact"}


@pytest.mark.parametrize(
    ("selector", "covers"),
    [
        (None, False),
        ({}, True),
        ({"matchLabels": {"app": "a"}}, True),
        ({"matchLabels": {"app": "b"}}, False),
        ({"matchExpressions": [{"key": "app", "operator": "In", "values": ["a"]}]}, True),
        ({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["a"]}]}, False),
        ({"matchExpressions": [{"key": "other", "operator": "Exists"}]}, False),
        ({"matchExpressions": [{"key": "other", "operator": "DoesNotExist"}]}, True),
    ],
)
def test_another_budget_covers_the_pods_that_its_selector_matches(selector, covers):
    assert DisruptionBudgetView({"spec": {"selector": selector}}).covers({"app": "a"}) is covers
