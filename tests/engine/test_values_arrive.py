"""Values of every YAML type, in patches and chart values, reach the live objects as `render` shows them."""

import random

from support.files import SMALL
from support.stacks import CHART
from talos_tenants.deferred import fill
from talos_tenants.live.client import secret_data
from talos_tenants.trees import dig
from talos_tenants.yaml_text import load_all

SCALARS = [
    *("0", "-1", "010", "0x1F", "0b-101", "1_000", "9007199254740992", "1.0", "1.50", "1e-7", "1e21", ".5_0"),
    *("1e20", "1.2345678901234567e19", "true", "False", "on", "''", "'010'", "'null'", "é", "'${a} $(b)'"),
    *("2026-01-05", "0999-1-5", "2026-01-05T10:00:00+02:00", "2026-01-05t1:2:3.50-05:30"),
    *("2026-01-05 10:00:00.25", "2026-01-05T10:00:00", '"one\\ntwo \\n"', '"\\t\\u2028"', "[]", "{}"),
]
LARGE = ["9007199254740993", "-9223372036854775807"]
KEYS = [
    "b",
    "a",
    "Z",
    "a.b/c",
    "010",
    "1.50",
    "True",
    "2026-01-05",
    "'1e3'",
    """'a"[0]'""",
    "'*'",
    "__name__",
    "kind",
]
PULUMIS_OWN = ["{4dabf18193072939515e22adb298388d: a}", "04da6b54-80e4-46f7-96ec-b56ff0331ba9"]


def nested(chance, scalars, depth=0, lists=True):
    """YAML text with every scalar somewhere in it."""
    if len(scalars) == 1 and (depth > 3 or chance.random() < 0.7):
        return scalars[0]
    scalars, width = chance.sample(scalars, len(scalars)), min(len(scalars), chance.randint(2, 5))
    items = [nested(chance, scalars[n::width], depth + 1, lists) for n in range(width)]
    if lists and chance.random() < 0.3:
        return f"[{', '.join(items)}]"
    return "{" + ", ".join(map("{}: {}".format, chance.sample(KEYS, width), items)) + "}"


def write(project, template, seed):
    chance = random.Random(seed)
    every_key = "{" + ", ".join(f"{key}: {seed}" for key in KEYS) + "}"
    texts = {
        # With no list that is mixed or has a gap, so that these stay fields of the release.
        "FIELDS": f"{{v: {nested(chance, SCALARS + LARGE, lists=False)}, keys: {every_key}, gone: null, "
        f"lists: [[{{a: ~}}], [1, {{a: 1}}, [{seed}]]]}}",
        "MIXED": f"{{v: [{{a: {seed}}}, 1]}}",
        "GAPS": f"{{v: {nested(chance, [*SCALARS, 'null'])}, list: [null, {seed}]}}",
        "OWN": f"{{v: {PULUMIS_OWN[seed % 2]}}}",
        "KEYS": f"{{'': {seed}}}",
        # Talos takes any tree in a static pod.
        "POD": nested(chance, SCALARS + LARGE),
    }
    for name, text in texts.items():
        template = template.replace(f"PLACE_OF_{name}", text)
    project.path(project.stack).write_text(template)


def assert_live_is_as_rendered(project):
    plan = project.fleet().plan(project.stack)
    for item in plan.objects():
        if item.kind == "HelmRelease":
            live, planned = project.get(item.kind, item.name)["spec"], fill(item.body["spec"])
            for key in ("values", "valuesFrom"):
                assert live.get(key) == planned.get(key), item.name
        elif item.kind == "Secret" and item.name.endswith("-values"):
            assert secret_data(project.get(item.kind, item.name)) == fill(item.body["data"])
    template = project.get("TalosConfigTemplate", project.templates()[f"{project.stack}-general"][3])
    live = load_all(dig(template, "spec", "template", "spec", "data"))[0]
    assert live["machine"]["pods"] == load_all(plan.pools["general"].redacted_config())[0]["machine"]["pods"]


def test_the_live_objects_equal_the_render_and_a_second_up_works(project):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"any": "PLACE_OF_POD"}}
    charts = {
        name.lower(): {**CHART, "values": f"PLACE_OF_{name}"}
        for name in ("FIELDS", "MIXED", "GAPS", "OWN", "KEYS")
    }
    edits = {
        "cluster.edition": 1,
        "cluster.addons.charts": charts,
        "nodePools.general.replicas": 0,
        "nodePools.general.talos.patches": [{"machine": {"pods": [pod]}}],
    }
    project.init(project.stack, SMALL, edits)
    template = project.path(project.stack).read_text()
    project.env["PULUMI_SKIP_CHECKPOINTS"] = "true"
    for seed in (1, 2):
        write(project, template, seed)
        project.up(project.stack)
        assert_live_is_as_rendered(project)
        assert project.get("HelmRelease", f"{project.stack}-fields")["spec"]["values"]["keys"]["8"] == seed
