"""The risks that `diff` names, and the levels that the platform gives them."""

import json

import pytest

from support.files import JOINING, LOAD_BALANCER, REMOVE, SMALL, sysctl
from support.keys import commit
from support.review import POOL, edit, output, report, rules
from support.stacks import HYBRID, OIDC
from support.tables import table

FLAGS = "cluster.controlPlane.apiServer.extraArgs"
ROLL = {f"{POOL}.talos": sysctl("1")}
DISKS = {f"{POOL}.backend.extraDisks": {"scratch": {"size": "10Gi"}}}
EXPOSED = {"cluster.endpoint": LOAD_BALANCER}
AUDITED = {"cluster.audit.rules": [{"level": "Metadata"}]}
TWO_POOLS = {"nodePools": JOINING}
PLUGINS = "cluster.controlPlane.apiServer.admissionPlugins"
NGINX = "cluster.addons.ingressNginx"
INGRESS = {
    **TWO_POOLS,
    NGINX: {"enabled": True, "hosts": ["a.example.org", "b.example.org"]},
    f"{POOL}.roles": ["ingress-nginx"],
}
CILIUM_OFF = {"cluster.addons.cilium.enabled": False}


def access(*entries):
    return {
        "cluster.oidc": OIDC,
        "cluster.oidc.access": [{"user": user, "role": role} for user, role in entries],
    }


def operator(role):
    return {"cluster.pki.operators": [{"name": "ops", "role": role}]}


def unavailable(amount):
    return {f"{POOL}.rollout.maxUnavailable": amount}


@table(
    ("before", "edits", "kinds"),
    {
        "the CNI off": ({}, CILIUM_OFF, ["outage"]),
        "the CNI on": (CILIUM_OFF, {"cluster.addons": REMOVE}, []),
        "DNS off": ({}, {"cluster.addons.coredns.enabled": False}, ["outage"]),
        "metrics off": ({}, {"cluster.addons.metricsServer.enabled": False}, []),
        "the endpoint removed": (EXPOSED, {"cluster.endpoint": REMOVE}, ["outage"]),
        "another host": (EXPOSED, {"cluster.endpoint.host": "other.example.org"}, ["outage"]),
        "another address": (EXPOSED, {"cluster.endpoint.address": "203.0.113.10"}, ["outage"]),
        "one more name": (EXPOSED, {"cluster.endpoint.extraNames": ["more.example.org"]}, []),
        "a first endpoint": ({}, EXPOSED, []),
        "a roll of all nodes at once": ({}, {**ROLL, **unavailable("100%")}, ["outage"]),
        "the same by a count": (unavailable(2), ROLL, ["outage"]),
        "a roll that leaves one node": ({}, {**ROLL, **unavailable("99%")}, []),
        "such a roll held by a pause": (unavailable(2), {**ROLL, f"{POOL}.paused": True}, []),
        "the only pool swapped for a paused one": (
            {},
            {POOL: REMOVE, "nodePools": JOINING, "nodePools.batch.paused": True},
            ["capacity", "outage"],
        ),
        "the only pool paused": ({}, {f"{POOL}.paused": True}, []),
        "the last ingress nodes go": (INGRESS, {f"{POOL}.replicas": 0}, ["capacity", "outage"]),
        "the ingress role left to an empty pool": (
            {**INGRESS, "nodePools.batch.replicas": 0},
            {f"{POOL}.roles": REMOVE, "nodePools.batch.roles": ["ingress-nginx"]},
            ["outage"],
        ),
        "the ingress role moved": (
            INGRESS,
            {f"{POOL}.roles": REMOVE, "nodePools.batch.roles": ["ingress-nginx"]},
            [],
        ),
        "an ingress host removed": (INGRESS, {f"{NGINX}.hosts": ["b.example.org"]}, ["outage"]),
        "ingress hosts under a wildcard": (INGRESS, {f"{NGINX}.hosts": ["*.example.org"]}, []),
        "the last nodes go": ({}, {f"{POOL}.replicas": 0}, ["capacity", "outage"]),
        "a control plane at zero": ({"cluster.edition": 1}, {"cluster.controlPlane.replicas": 0}, ["outage"]),
        "another tunnel port": ({"cluster.edition": 1}, {"cluster.edition": 2}, ["outage"]),
        "another mesh": (
            {**EXPOSED, "cluster.externalWorkers.mesh": "kilo"},
            {"cluster.externalWorkers.mesh": "cilium"},
            ["outage"],
        ),
        "CSI off": ({}, {"cluster.addons.csi.enabled": False}, ["data-loss"]),
        "a roll with extra disks": (DISKS, ROLL, ["data-loss"]),
        "a roll that adds the first": ({}, DISKS, []),
        "fewer nodes with extra disks": (
            {**DISKS, f"{POOL}.replicas": 3},
            {f"{POOL}.replicas": 2},
            ["data-loss"],
        ),
        "an autoscaler may remove nodes with extra disks": (
            DISKS,
            {f"{POOL}.replicas": REMOVE, f"{POOL}.autoscaling": {"min": 0, "max": 2}},
            ["data-loss"],
        ),
        "more nodes with extra disks": (DISKS, {f"{POOL}.replicas": 3}, []),
        "protection off": (
            {"cluster.deletionProtection": REMOVE},
            {"cluster.deletionProtection": False},
            ["data-loss"],
        ),
        "protection on": ({}, {"cluster.deletionProtection": True}, []),
        "a viewer made admin": (access(("a", "view")), access(("a", "admin")), ["access"]),
        "a new viewer": (access(("a", "admin")), access(("a", "admin"), ("b", "view")), []),
        "another issuer": (access(), {"cluster.oidc.issuerUrl": "https://other.example.org"}, ["access"]),
        "sign-in removed": (access(("a", "admin")), {"cluster.oidc": REMOVE}, ["access"]),
        "an admission plugin dropped": ({PLUGINS: ["AlwaysPullImages"]}, {PLUGINS: []}, ["access"]),
        "an admission plugin added": ({}, {PLUGINS: ["AlwaysPullImages"]}, []),
        "a Talos administrator": (operator("os:reader"), operator("os:admin"), ["access"]),
        "a Talos reader": ({}, operator("os:reader"), []),
        "anonymous requests let in": ({FLAGS: ["--anonymous-auth=false"]}, {FLAGS: []}, ["access"]),
        "anonymous requests kept out": ({}, {FLAGS: ["--anonymous-auth=false"]}, []),
        "static tokens": ({}, {FLAGS: ["--token-auth-file=/etc/tokens"]}, ["access"]),
        "another authorizer": ({}, {FLAGS: ["--authorization-mode=Node,RBAC,Webhook"]}, ["access"]),
        "no lookup of tokens": ({}, {FLAGS: ["--service-account-lookup=0"]}, ["access"]),
        "an admission plugin off": ({}, {FLAGS: ["--disable-admission-plugins=PodSecurity"]}, ["access"]),
        "a harmless flag": ({}, {FLAGS: ["--event-ttl=2h"]}, []),
        "audit removed": (AUDITED, {"cluster.audit": REMOVE}, ["access"]),
        "audit silenced": (
            AUDITED,
            {"cluster.audit.rules": [{"level": "None"}, {"level": "Metadata"}]},
            ["access"],
        ),
        "audit narrowed": (
            AUDITED,
            {"cluster.audit.rules": [{"level": "None", "verbs": ["get"]}, {"level": "Metadata"}]},
            [],
        ),
        "a pool removed": (TWO_POOLS, {POOL: REMOVE}, ["capacity"]),
        "an empty pool removed": ({**TWO_POOLS, f"{POOL}.replicas": 0}, {POOL: REMOVE}, []),
        "half the nodes": ({}, {f"{POOL}.replicas": 1}, ["capacity"]),
        "less than half go": ({f"{POOL}.replicas": 5}, {f"{POOL}.replicas": 3}, []),
        "half the memory": ({}, {f"{POOL}.backend.instanceType": "u1.small"}, ["capacity"]),
    },
)
def test_the_risks_of_an_edit(files, before, edits, kinds):
    change = edit(files, edits, before)
    assert [risk["kind"] for risk in change["risks"]] == kinds
    assert all(risk.keys() == {"kind", "message"} for risk in change["risks"])
    assert set(kinds) <= set(rules(change["warnings"]))


@table(
    ("before", "emptied", "warned"),
    {
        "both stacks at once": ([], ["acme-a", "acme-b"], ["acme-a", "acme-b"]),
        "the joiner, last": (["acme-a"], ["acme-b"], ["acme-b"]),
        "the owner, last": (["acme-b"], ["acme-a"], ["acme-a"]),
        "one of the two": ([], ["acme-a"], []),
    },
)
def test_a_clusters_last_node_may_be_in_any_of_its_stacks(files, before, emptied, warned):
    empty = {"acme-a": {f"{POOL}.replicas": 0}, "acme-b": {"nodePools.batch.replicas": 0}}
    files.write("acme-a")
    files.write("acme-b", {"clusterRef": {"name": "acme-a"}, "nodePools": JOINING})
    for stack in before:
        files.edit(stack, empty[stack])
    files.snapshot()
    for stack in emptied:
        files.edit(stack, empty[stack])
    assert [name for name, change in files.diff().items() if "outage" in rules(change["warnings"])] == warned


def test_a_paused_pool_loses_the_disks_that_its_nodes_have(files):
    files.write("acme-a", SMALL, {**TWO_POOLS, **DISKS})
    commit(files)
    files.edit("acme-a", {f"{POOL}.paused": True, f"{POOL}.backend.extraDisks": REMOVE})
    commit(files)
    files.edit("acme-a", {POOL: REMOVE})
    (change,) = report(files, base="HEAD")["stacks"]
    assert [risk["kind"] for risk in change["risks"]] == ["capacity", "data-loss"]
    assert "loses the data on each node's extra disks: scratch" in change["pools"][1]["losses"]


def test_a_new_address_strands_the_external_pools_alone(files):
    change = edit(files, {"cluster.endpoint.address": "203.0.113.10"}, config=HYBRID)
    said = " ".join(risk["message"] for risk in change["risks"] if risk["kind"] == "outage")
    assert [name for name in ("burst", "general", "rack") if f"pool {name} " in said] == ["burst", "rack"]


def test_a_deleted_file_is_not_said_to_delete_its_cluster(files):
    files.write("acme-a")
    files.snapshot()
    files.path("acme-a").unlink()
    assert (
        report(files)["verdict"] == "Allowed, but risks data-loss and capacity: leaves 1 stack with no file"
    )
    text = output(files)
    assert "destroys nothing" in text
    assert "acme-a is deleted" not in text.replace("the file of the cluster acme-a is deleted", "")


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_every_headline_names_them(files, form):
    edit(files, {**CILIUM_OFF, "cluster.addons.csi.enabled": False, **ROLL})
    text = output(files, form)
    headline = "Allowed, but risks outage and data-loss: replaces 2 nodes in 1 pool"
    assert headline in "".join(text.splitlines()[:2])
    assert form == "json" or text.count("pods lose their network") == 1


def test_a_mandatory_kind_is_refused_by_diff_alone_and_can_be_exempted(files):
    files.edit_platform({"policy.levels": {"outage": "mandatory"}})
    change = edit(files, {**CILIUM_OFF, f"{POOL}.replicas": 1}, status=1)
    assert [(p["rule"], p["setting"]) for p in change["problems"]] == [("outage", "cluster.addons.cilium")]
    assert report(files, 1)["verdict"] == "Refused: 1 problem in 1 stack, and risks outage and capacity"
    assert files.rules() == set()
    assert json.loads(files.ctl("fleet", "--base", files.root / "base").stdout)["waves"] == [["acme-a"]]

    exemption = {"rule": "outage", "stack": "acme-a", "reason": "Another CNI", "until": "2199-01-01"}
    files.edit_platform({"policy.exemptions": [exemption]})
    assert report(files)["verdict"] == "Allowed, but risks outage and capacity"


def test_a_change_that_disables_a_kind_is_a_widening(files):
    files.write("acme-a", SMALL)
    files.snapshot()
    files.edit("acme-a", CILIUM_OFF)
    files.edit_platform({"policy.levels": {"outage": "disabled"}})
    result = report(files)
    assert result["widenedGrants"] == ["everyone: policy.levels.outage is lowered to disabled"]
    assert result["stacks"][0]["risks"] == []
