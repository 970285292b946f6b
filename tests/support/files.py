"""Stack and platform files for tests, and the command line over them."""

import copy
import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from support import upstream
from talos_tenants.plan.fleet import Fleet
from talos_tenants.spec.yaml_file import YamlFile
from talos_tenants.trees import deep_merge
from talos_tenants.yaml_text import dump
from talos_tenants_cli.main import main

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
REAL_CONTROLLERS = os.environ.get("TALOS_TENANTS_TEST_CONTROLLERS")
SEED = "an-example-seed-that-guards-nothing-0001"
REMOVE = object()
VM = {"type": "kubevirt-talos", "instanceType": "u1.medium"}
SMALL = {
    "cluster": {
        "edition": 2,
        "kubernetesVersion": "v1.35.6",
        "talos": {"version": "v1.13.6"},
        "deletionProtection": False,
    },
    "nodePools": {"general": {"replicas": 2, "backend": VM}},
}
JOINING = {"batch": {"replicas": 1, "talos": {"version": "v1.13.6"}, "backend": VM}}
LOAD_BALANCER = {"type": "loadBalancer", "host": "api.test.example.org", "address": "203.0.113.9"}
NVIDIA = ["siderolabs/nvidia-open-gpu-kernel-modules-lts", "siderolabs/nvidia-container-toolkit-lts"]


def shared(*parts):
    """Skips the test where the file is missing."""
    return upstream.find(*parts) or pytest.skip(f"{upstream.MISSING}, with {parts[0]}")


def read(path):
    return YamlFile.parse(str(path), path.read_bytes()).data


def example(name):
    config = read(EXAMPLES / f"Pulumi.{name}.yaml")["config"]
    return {key.removeprefix("talos-tenants:"): value for key, value in config.items()}


def edited(tree, edits):
    """`edits` maps dotted paths to values. A map is merged into one that is there."""
    tree = json.loads(json.dumps(tree))
    for path, value in edits.items():
        *parents, last = path.split(".")
        target = tree
        for key in parents:
            target = target.setdefault(key, {})
        if value is REMOVE:
            del target[last]
        elif isinstance(value, dict) and isinstance(target.get(last), dict):
            target[last] = deep_merge(target[last], copy.deepcopy(value))
        else:
            target[last] = copy.deepcopy(value)
    return tree


def sysctl(value):
    return {"patches": [{"machine": {"sysctls": {"vm.max_map_count": value}}}]}


PLATFORM = read(ROOT / "tests/fixtures/platform.yaml")


class Files:
    """A `stacks` folder."""

    def __init__(self, root, platform=PLATFORM):
        self.root, self.stacks = root, root / "stacks"
        self.stacks.mkdir(parents=True, exist_ok=True)
        self.write_platform(platform)

    def write_platform(self, platform):
        self.platform = platform
        (self.stacks / "platform.yaml").write_text(dump(platform, sort_keys=False))

    def edit_platform(self, edits):
        self.write_platform(edited(self.platform, edits))

    def path(self, stack):
        return self.stacks / f"Pulumi.{stack}.yaml"

    def write(self, stack, config=SMALL, edits=None):
        """Keeps what Pulumi has encrypted there."""
        document = (read(self.path(stack)) if self.path(stack).exists() else None) or {}
        kept = {k: v for k, v in document.get("config", {}).items() if k.endswith(("eed", "secrets"))}
        own = {k if ":" in k else f"talos-tenants:{k}": v for k, v in edited(config, edits or {}).items()}
        self.path(stack).write_text(dump({**document, "config": kept | own}, sort_keys=False))

    def edit(self, stack, edits):
        config = {k.removeprefix("talos-tenants:"): v for k, v in read(self.path(stack))["config"].items()}
        self.write(stack, config, edits)

    def fleet(self):
        return Fleet.open(self.stacks)

    def plan(self, config=SMALL, edits=None, stack="acme-test"):
        self.write(stack, config, edits)
        return self.fleet().plan(stack)

    def ctl(self, *arguments, status=0, env=None):
        return tenantctl(*arguments, "--stacks", self.stacks, status=status, env=env)

    def rules(self, *stacks, level="mandatory"):
        return {problem["rule"] for problem in self.problems(*stacks) if problem["level"] == level}

    def problems(self, *stacks):
        """Less the warning of a missing seed: only Pulumi can seal one, so most stacks here have none."""
        result = self.ctl("check", *stacks, "--format", "json", status=None)
        report = json.loads(result.stdout)
        problems = [*report["problems"], *(p for stack in report["stacks"] for p in stack["problems"])]
        assert result.exit_code == any(p["level"] == "mandatory" for p in problems)
        return [
            p
            for p in problems
            if not (p["level"] == "advisory" and p["message"].startswith("is missing, so"))
        ]

    def snapshot(self):
        base = self.root / "base"
        base.mkdir(exist_ok=True)
        for path in base.iterdir():
            path.unlink()
        for path in self.stacks.iterdir():
            (base / path.name).write_bytes(path.read_bytes())

    def diff(self, *arguments, status=0):
        result = self.ctl("diff", "--base", self.root / "base", "--format", "json", *arguments, status=status)
        return {stack["name"]: stack for stack in json.loads(result.stdout)["stacks"]}


def actions(stack_change):
    return {pool["name"]: pool["action"] for pool in stack_change["pools"]}


def tenantctl(*arguments, status=0, env=None):
    result = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False, env=env)
    assert status is None or result.exit_code == status, result.output
    return result
