"""No file ends in a traceback or exhausts the machine, and a bad one costs only its own verdict."""

import json
import random

import pytest

from support.files import SMALL, edited
from support.settings.fields import LEAVES
from support.settings.inputs import INPUTS, changed
from talos_tenants.deferred import fill
from talos_tenants.manifests.provider_limits import fits_in_fields
from talos_tenants.manifests.service_annotations import endpoints_in, is_an_instruction
from talos_tenants.plan import fleet as fleet_module
from talos_tenants.plan.fleet import Fleet, Source
from talos_tenants.spec.problems import Code, Refused
from talos_tenants.spec.yaml_file import YamlFile
from talos_tenants.trees import dig, walk
from talos_tenants.yaml_text import dump
from talos_tenants_policy import checker as checker_module
from talos_tenants_policy.checker import Checker

ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 1.5, 999999999, 2**63 - 1, 1e300),
    *("", " ", "0", "0s", "0%", "100%", "nan", "inf", "1e400", "99999999999999999999Pi", "999999d", "a\nb"),
    *("é", "\0", "*", "[", "{", "{}", "..", "::", "::/0", "0.0.0.0/0", "fd00::1", "fd00::1/64", "x" * 300),
    *("v1.0.0", "v1.999.999", "2199-12-31", "2000-02-29", "https://[", "https://a:99999999"),
    *([], [None], [[]], [{}], [0], ["a", "a"], {}, {"": ""}, {"a": None}, {"a": {"b": [None]}}),
    *({"fromSecret": "a"}, {"fromSecret": None}, {"a": {"fromSecret": ["a"]}}, {"secure": "a"}, {"jwt": [0]}),
]
SMALL_INPUTS = [tree for name, tree in INPUTS.items() if name != "six-backends"]


def odd_input(seed):
    """An input in which one or two settings, written or not, have an odd value. Patches are left alone."""
    chance = random.Random(seed)
    tree = chance.choice(SMALL_INPUTS)
    written = [path for path, _ in walk(tree) if path and path[0] != "others" and "patches" not in path]
    for _ in range(chance.choice((1, 1, 2))):
        field = chance.choice(list(LEAVES.values()))
        try:
            unwritten = [(*keys, field.steps[-1]) for keys, _ in field.places(tree)]
            path = chance.choice(unwritten if unwritten and chance.random() < 0.5 else written)
            if "patches" not in path:
                tree = _with(tree, path, chance.choice(ODD_VALUES))
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            continue  # The first edit has taken the place away.
    return tree


def _with(tree, path, value):
    if isinstance(path[-1], str):
        return changed(tree, {path: value})
    items = list(dig(tree, *path[:-1]))
    items[path[-1]] = value
    return _with(tree, path[:-1], items)


def problems_of(tree):
    """Checks it, and renders it where that is allowed."""

    def source(name, document):
        return Source(name, dump(document).encode)

    own = {key: value for key, value in tree.items() if key not in ("platform", "others")}
    stacks = {"subject": own, **tree.get("others", {})}
    try:
        sources = {name: source(f"Pulumi.{name}.yaml", {"config": each}) for name, each in stacks.items()}
        checker = Checker(Fleet(source("platform.yaml", tree["platform"]), sources))
    except Refused as refused:
        return refused.problems
    plan, problems = checker.check_alone("subject")
    if plan:
        problems += checker.fleet.locate("subject", checker.judge_among_others("subject"))
        bodies = [fill(item.body) for item in plan.objects()]
        json.dumps(bodies, allow_nan=False)
        assert fits_in_fields(bodies)
    return problems


@pytest.mark.parametrize("first", range(0, 600, 200))
def test_odd_values_anywhere_in_the_models_give_a_verdict(first):
    verdicts = set()
    for seed in range(first, first + 200):
        problems = problems_of(odd_input(seed))
        assert not [str(problem) for problem in problems if problem.code is Code.INTERNAL], seed
        assert all(problem.file and problem.line for problem in problems), seed
        verdicts.add(any(problem.level == "mandatory" for problem in problems))
    assert verdicts == {True, False}


def errors(files):
    report = json.loads(files.ctl("check", "--format", "json", status=1).stdout)
    assert not report["problems"]
    return {
        stack["name"]: [problem for problem in stack["problems"] if problem["level"] == "mandatory"]
        for stack in report["stacks"]
    }


def with_values(addon, values):
    return dump({"config": edited(SMALL, {f"cluster.addons.{addon}": {"enabled": True, "values": values}})})


def as_json_text(values):
    return f"""config:\n  cluster: '{{"addons": {{"cilium": {{"values": {{"a": {values}}}}}}}}}'\n"""


BAD_FILES = {
    "values from a secret": (with_values("cilium", {"fromSecret": "a"}), "must be a map of the chart's"),
    "a section that is no map": (with_values("monitoringAgents", {"fluent-bit": False}), "must be a map of"),
    "deep JSON": (as_json_text("[" * 600 + "]" * 600), "64 levels deep"),
    "deeper JSON": (as_json_text("[" * 100_000 + "]" * 100_000), "64 levels deep"),
    "half a character": (as_json_text(r'"\ud800"'), "half a character"),
    "too many values": (with_values("cilium", {"a": [0] * 50_000}), "at most 50,000 values"),
    "too much to inherit": (
        dump(
            {
                "config": {
                    "cluster": {"talos": {"kernelArgs": ["a"] * 2000}},
                    "nodePools": dict.fromkeys(map(str, range(600))),
                }
            }
        ),
        "600 pools would inherit",
    ),
    "NaN": (as_json_text("NaN"), "not finite"),
    "a huge float": (as_json_text("1e999"), "not finite"),
    "a huge integer": (as_json_text("9" * 5000), "not finite"),
    "aliases to a long text": (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 500}]\n", "MiB of text once aliases"),
    "aliases to a long key": (f"a: &a\n  ? {'x' * 20_000}\n  : 1\nb: [{'*a, ' * 500}]\n", "MiB of text"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_one_error_and_its_neighbour_none(files, name):
    text, words = BAD_FILES[name]
    files.write("acme-good")
    files.path("acme-bad").write_text(text)
    found = errors(files)
    assert found["acme-good"] == []
    (problem,) = found["acme-bad"]
    assert words in problem["message"]


@pytest.mark.parametrize(
    ("module", "name"),
    [(fleet_module, "plan_stack"), (checker_module, "claim_problems")],
    ids=["plan", "rule"],
)
def test_a_fault_of_ours_costs_one_stack_its_verdict_and_quotes_nothing(files, monkeypatch, module, name):
    real = getattr(module, name)

    def failing(first, second, *rest):
        if getattr(second, "site", first).stack == "acme-bad":
            raise KeyError("hunter2")
        return real(first, second, *rest)

    monkeypatch.setattr(module, name, failing)
    files.write("acme-bad")
    files.write("acme-good")
    found = errors(files)
    (problem,) = found["acme-bad"]
    assert (problem["rule"], problem["file"]) == ("internal-error", str(files.path("acme-bad")))
    assert "hunter2" not in problem["message"]
    assert found["acme-good"] == []


def test_a_flood_of_mistakes_is_cut_short(files):
    files.write("acme-keys", SMALL, {f"cluster.pki.key{n}": 1 for n in range(300)})
    files.write("acme-flags", SMALL, {"cluster.controlPlane.scheduler.extraArgs": ["--v=1"] * 300})
    assert {name: len(found) for name, found in errors(files).items()} == {
        "acme-keys": 100,
        "acme-flags": 100,
    }


def test_a_word_too_long_for_a_host_is_no_endpoint_and_still_needs_its_grant():
    key, word = "external-dns.alpha.kubernetes.io/hostname", "a." * 500 + "org"
    assert [*endpoints_in({key: f"{word},a.example.org"})] == [(key, "a.example.org")]
    assert is_an_instruction(key, word)


def test_merged_maps_keep_their_order_and_the_first_wins():
    text = b"a: &a {x: 1, y: 1}\nb: &b {z: 2, x: 2}\nc: {<<: [*a, *b], w: 3, y: 3}\n"
    assert list(YamlFile.parse("", text).data["c"].items()) == [("z", 2), ("x", 1), ("y", 3), ("w", 3)]
