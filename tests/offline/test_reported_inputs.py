"""The files with which users reported wrong verdicts, each with the right one."""

import pytest

from support.files import shared, tenantctl
from support.tables import table

CHECKED = {
    "bounds-gpu-count": ["error: nodePools.a.backend.gpus[0].count: must be at most"],
    "crash-fluent-bit": ["error: cluster.addons.monitoringAgents.values.fluent-bit: must be a map"],
    "crash-json-depth": ["error: cluster: is nested more than"],
    "crash-kind-null": ["error: cluster.talos.patches[0]: kind must name a document"],
    "crash-values-fromsecret": ["error: cluster.addons.cilium.values: must be a map"],
    "cross-field-bounds": ["podCpu.limit: a limit of 0", "error: nodePools.w.kubelet.evictionSoftMemory"],
    "delete-key-order": ["Pulumi sorts keys"],
    "flags-kamaji-drops": ["Use admissionPlugins", "cluster.apiServer: no worker reads this"],
    "hang-rfc6902-copy": ["]: this makes the config too large"],
    "helm-null": ["values.resources: in edition 1 a null never reaches Helm"],
    "patch-deep-keys-and-types": ["Checked 6 stacks: 6 errors"],
    "patch-fails-on-the-node": [
        "only under /var",
        "Did you mean maxPods?",
        "maxPods: must be a whole number",
        "default DHCP",
        "no scheme",
        "would have this address",
        "one identity",
        "Run an approver",
    ],
    "patch-invalid-for-talos": ["beside machine.systemDisk", "nodeLabels.team", "vip: only", "needs minSize"],
    "patch-scalars-rewritten": ["nodeLabels.since: without quotes"],
    "patch-traceback": ["error: nodePools.w.talos.patches[0].machine.nodeLabels: must be a map"],
    "talos-114-kinds": ["bootstrap provider", "Patch machine.kernel.modules"],
    "unchecked-names": [
        "siderolabs/iscsi-tools?",
        "matches no registry",
        "only 2 of these 5",
        "36 characters",
    ],
    "yml": ["error: Pulumi ignores this file"],
    "zero-timers": ["provisionTimeout: 0 does not", "readyFalseTimeout: 0", "readyUnknownTimeout: 0"],
}
HEADLINES = {
    "bounds-control-plane-0": "Allowed, but risks outage",
    "diff-1-to-true": "Allowed, but not every stack could be compared: may replace 2 nodes in 1 pool",
    "diff-base-platform-broken": "Allowed, but not every stack could be compared",
    "diff-cilium-off": "Allowed, but risks outage",
    "diff-movedto-typo": "Refused: 1 problem in 1 stack, and risks outage",
    "diff-replicas-0": "Allowed, but risks outage and capacity",
    "diff-seed-removed": "Refused: 1 problem in 1 stack",
    "diff-unpause": "Allowed: may replace 2 nodes in 1 pool",
    "extension-under-schematic-id": "Nothing deployed changes",
}


def folder(name):
    return shared("faults", "inputs", name)


@pytest.mark.parametrize("name", CHECKED)
def test_check_names_each_fault(name):
    output = tenantctl("check", "--stacks", folder(name), status=None).output
    assert [words for words in CHECKED[name] if words not in output] == []
    assert "internal-error" not in output


@pytest.mark.parametrize("name", HEADLINES)
def test_diff_has_the_right_headline(name):
    result = tenantctl("diff", "--base", folder(name) / "base", "--stacks", folder(name), status=None)
    assert result.stdout.splitlines()[0] == HEADLINES[name]


def test_the_autoscaler_sees_the_patch():
    output = tenantctl("render", "demo-a", "--stacks", folder("autoscaler-misses-patches")).stdout
    assert "autoscaler.kubernetes.io/taints: db=:NoSchedule" in output
    assert "6800Mi" not in output


@table(
    "name, file, words, times",
    {
        "an alias": ("import-yaml-alias", "values.yaml", "u1.medium", 0),
        "empty resources": ("import-older-charts", "empty-resources.yaml", "instanceType: u1.large", 1),
        "an older disk": ("import-older-charts", "old-disk.yaml", "diskSize: 200Gi", 1),
        "a pool of its own": ("import-other-kinds", "nodes.yaml", "clusterRef:", 1),
        "no Keycloak address": ("import-keycloak-none", "cluster.yaml", "keycloak.None", 0),
    },
)
def test_import_carries_it_over(name, file, words, times):
    release = ("--name", "kubernetes-demo", "--namespace", "tenant-demo", "--stack", "demo")
    result = tenantctl("import", *release, "--stacks", folder(name), "--values", folder(name) / file)
    assert result.output.count(words) == times, result.output
