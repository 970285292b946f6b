"""What a contributor adds is wired in everywhere that it has to be."""

from datetime import UTC, datetime, timedelta

import pytest

from support.files import ROOT, SMALL
from support.namespace import Namespace, live
from support.stacks import ON_BOTH_PROFILES
from talos_tenants.backends.registry import backend_of
from talos_tenants.deferred import fill
from talos_tenants.live.unused import unused
from talos_tenants.manifests.addon_catalog import REQUIRES
from talos_tenants.manifests.addons import built_in
from talos_tenants.manifests.objects import CLUSTER
from talos_tenants.spec.addons import Addons
from talos_tenants_policy.rules import RULES

# Cozystack's CSI chart needs the snapshot CRDs.
WITHOUT = {"snapshotCrds": {"cluster.addons.csi.enabled": False}}


def test_every_rule_file_is_in_the_list_of_rules():
    files = {path.stem for path in (ROOT / "policy/talos_tenants_policy/rules").glob("[!_]*.py")}
    listed = {rule.name.replace("-", "_") for rule in RULES}
    assert files == listed, "a rule is named as its file is, and is in RULES in rules/__init__.py"


@ON_BOTH_PROFILES
@pytest.mark.parametrize("addon", built_in(Addons()))
def test_an_addon_that_is_turned_on_installs_something(files, stack, addon):
    def rendered(enabled):
        edits = {"nodePools.general.roles": ["ingress-nginx"], **WITHOUT.get(addon, {})}
        if addon in REQUIRES:
            edits[f"cluster.addons.{REQUIRES[addon]}.enabled"] = True
        plan = files.plan(SMALL, {**edits, f"cluster.addons.{addon}.enabled": enabled}, stack)
        return {(item.kind, fill(item.name)) for item in plan.objects()}

    assert rendered(True) > rendered(False), "give its AddonRelease a chart for this profile"


@pytest.mark.parametrize(("minutes", "names"), [(30, ["old"]), (90, [])], ids=["older", "newer"])
def test_prune_takes_only_what_is_older_than_the_minimum_age(files, minutes, names):
    backend = backend_of("kubevirt-talos")
    template = live(backend.template_kind, "old", {CLUSTER: "shop"})
    template["metadata"]["creationTimestamp"] = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    namespace = Namespace(files.fleet().site("acme-a"), [template])
    assert [item.name for item in unused(namespace, [backend], "shop", timedelta(minutes=minutes))] == names
