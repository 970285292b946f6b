"""An idle `pulumi preview` against the sandbox, in wall time."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from benchmarks.fleets import stack_name, write_fleet
from benchmarks.measure import TENANTCTL, once, report, typical

STACK = stack_name(0)
CONFIG_MAP = """import pulumi_kubernetes as k8s
k8s.core.v1.ConfigMap("one", metadata={"name": "one", "namespace": "default"}, data={"a": "b"})
"""
# CrossGuard refuses a pack with no policy at all.
EMPTY_PACK = """from pulumi_policy import PolicyPack, ResourceValidationPolicy
PolicyPack("empty", [ResourceValidationPolicy("nothing", "Does nothing.", lambda args, report: None)])
"""


def _compare(ours: Path, baseline: Path, crowded: Path, env: Mapping[str, str]) -> None:
    for work, flags in (("idle `preview`", []), ("idle `preview` with policy", ["--policy-pack", "policy"])):
        command = ["pulumi", "preview", "--expect-no-changes", "--non-interactive", *flags]
        rounds = [[once(command, folder, env) for folder in (ours, baseline, crowded)] for _ in range(11)]
        alone, plain, among = (typical(costs).wall for costs in zip(*rounds, strict=True))
        report(f"{work}, 3 pools", alone, "s", plain, "one ConfigMap", 1.5)
        report(f"{work}, among 1,000 stacks", among, "s", alone, "its tenant alone", 1.1)


def run(folder: Path) -> None:
    ours, baseline, crowded = folder / "ours", folder / "baseline", folder / "crowded"
    for project in (ours, baseline):
        once([*TENANTCTL, "init", project, "--requirement", "."])
    write_fleet(ours / "stacks", 4)
    (baseline / "__main__.py").write_text(CONFIG_MAP)
    (baseline / "policy/__main__.py").write_text(EMPTY_PACK)
    try:
        once([*TENANTCTL, "sandbox", "up"], ours)
        exports = shlex.split(subprocess.check_output([*TENANTCTL, "sandbox", "env"], cwd=ours, text=True))
        env = {key: value for key, value in os.environ.items() if not key.startswith("PULUMI_")}
        env["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = "true"
        env |= dict(word.split("=", 1) for word in exports if "=" in word)
        for project, stack in ((baseline, "baseline"), (ours, STACK)):
            once(["pulumi", "stack", "init", stack], project, env)
            once(
                ["pulumi", "config", "set", "--secret", "seed", "a seed that guards nothing" * 2],
                project,
                env,
            )
            once(["pulumi", "up", "--yes", "--skip-preview", "--non-interactive"], project, env)
        shutil.copytree(ours, crowded, ignore=shutil.ignore_patterns(".sandbox"))
        write_fleet(crowded / "stacks", 1000)
        once(["pulumi", "stack", "select", STACK], crowded, env)
        _compare(ours, baseline, crowded, env)
    finally:
        once([*TENANTCTL, "sandbox", "down"], ours)
