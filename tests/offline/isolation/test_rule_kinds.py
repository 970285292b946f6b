"""A rule's `kinds` only saves time. It must not hide an object that the rule would refuse."""

import re
from pathlib import Path

import pytest

import talos_tenants_policy
from support.files import REMOVE
from talos_tenants.trees import deep_merge
from talos_tenants_policy.checker import Checker
from talos_tenants_policy.rules import RULES
from talos_tenants_policy.rules.grant_omitted import GRANTS

SOURCES = Path(talos_tenants_policy.__file__).parent.rglob("*.py")
NAMED_KINDS = {word for path in SOURCES for word in re.findall(r'"([A-Z][A-Za-z]+)"', path.read_text())}

KUBEVIRT = "tenants.acme.backends.kubevirt-talos"
ANNOTATIONS = {"metallb.io/address-pool": "theirs"}
VOLUME = {"source": {"http": {"url": "https://example.com/image/a"}}, "storageClassName": "theirs"}
POD = {"nodeSelector": {"a": "b"}, "domain": {"devices": {"gpus": [{"deviceName": "theirs"}]}}}
VM = {"template": {"spec": POD}, "dataVolumeTemplates": [{"spec": VOLUME}]}
WRAPPED_VM = {"virtualMachineTemplate": {"spec": VM}}
CONTROL_PLANE = {
    "deployment": POD,
    "dataStore": "theirs",
    "dataStoreName": "theirs",
    "network": {"serviceAnnotations": ANNOTATIONS},
    "controlPlane": {"deployment": POD, "service": {"additionalMetadata": {"annotations": ANNOTATIONS}}},
}
SPEC = deep_merge(VOLUME, POD, VM, WRAPPED_VM, {"template": {"spec": WRAPPED_VM}}, CONTROL_PLANE)
"""Something that is not granted, in each place where any kind keeps it."""


def objects():
    for kind in sorted(NAMED_KINDS):
        for annotations in (ANNOTATIONS, {"talos-tenants.io/scheduling-class": "dedicated"}):
            yield {"kind": kind, "metadata": {"name": "mine", "annotations": annotations}, "spec": SPEC}


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule.kinds], ids=lambda rule: rule.name)
def test_a_rule_sees_every_kind_that_it_would_refuse(files, rule):
    files.write("acme-a")
    contexts = []
    for edits in ({f"{KUBEVIRT}.customSizes": False}, {KUBEVIRT: REMOVE}, {"edition": 1}):
        files.edit_platform(edits)
        contexts.append(Checker(files.fleet()).context_of("acme-a"))
    refused = {body["kind"] for body in objects() for each in contexts if any(rule.on_object(each, body))}
    assert refused
    assert refused <= set(rule.kinds)


@pytest.mark.parametrize("grant", GRANTS, ids=lambda grant: grant.key)
def test_a_grant_sees_every_kind_that_uses_it(grant):
    assert {body["kind"] for body in objects() if any(grant.in_object(body))} <= grant.kinds
