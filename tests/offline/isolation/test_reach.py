"""Each setting of a stack says what it reaches, and the guard that it names does refuse."""

import pytest

from support.settings.case import Case, folder_maker
from support.settings.fields import FIELDS
from support.settings.inputs import changed
from support.settings.overreach import OVER_QUOTA, OVERREACH, PAUSED
from talos_tenants.plan import platform_checks
from talos_tenants.plan.fleet import Fleet
from talos_tenants.spec.problems import Code
from talos_tenants.spec.reach import reach_of
from talos_tenants_policy.ledger import Ledger
from talos_tenants_policy.rules import RULES

OF_A_STACK = {path: field for path, field in FIELDS.items() if not path.startswith("platform.")}
REACHES = {path: reach_of(field.info) for path, field in OF_A_STACK.items()}
SHARED = [path for path, reach in REACHES.items() if reach and reach.shared]


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    return folder_maker(tmp_path_factory)


def refusals(folder):
    return {rule for rule, level, _ in folder.findings if level == "mandatory"}


def test_every_setting_declares_its_reach():
    assert [path for path, reach in REACHES.items() if reach is None] == [], "give its `setting()` a reach"


def test_only_a_block_leaves_its_reach_to_its_parts():
    blocks = {path for path, field in OF_A_STACK.items() if not field.is_leaf}
    assert {path for path, reach in REACHES.items() if reach and reach.is_in_its_parts} == blocks


def test_every_guard_is_a_mandatory_rule_or_a_refusal():
    known = {*Code, platform_checks.RULE, *(rule.name for rule in RULES if rule.level == "mandatory")}
    assert {guard for path in SHARED for guard in REACHES[path].guards} - known == set()


def test_every_setting_that_reaches_something_shared_is_tried():
    assert {*OVERREACH, PAUSED} == set(SHARED), "see tests/support/settings/overreach.py"


def with_no_room(case):
    (tenant,) = case.tree["platform"]["tenants"]
    usage = Ledger(Fleet.open(case.before.path)).total(tenant)
    quota = {**usage, "cpu": f"{usage['cpu']}m"}
    return [
        case.folder_of(changed(side.tree, {f"platform.tenants.{tenant}.quota": quota}))
        for side in (case.before, case.after)
    ]


@pytest.mark.parametrize("path", OVERREACH)
def test_a_value_that_goes_too_far_is_refused_by_the_declared_guard(path, folder_of):
    case = Case(FIELDS[path], OVERREACH[path], folder_of)
    lawful, hostile = with_no_room(case) if path in OVER_QUOTA else (case.before, case.after)
    assert refusals(lawful) == set()
    assert refusals(hostile) & set(REACHES[path].guards)
