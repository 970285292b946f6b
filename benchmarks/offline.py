"""The commands that need no cluster, in CPU time."""

import sys
from pathlib import Path

from benchmarks.fleets import stack_name, write_fleet, write_tenant
from benchmarks.measure import TENANTCTL, Cost, once, report, typical

FLOOR = "import pydantic, yaml\nclass Model(pydantic.BaseModel):\n    name: str"


def _beside_floor(work: str, target: float, runs: int, *arguments: object) -> Cost:
    """In turns, so that both meet the same load."""
    floors, costs = [], []
    for _ in range(runs):
        floors += [once([sys.executable, "-c", FLOOR]) for _ in range(3)]
        costs.append(once([*TENANTCTL, *arguments]))
    report(work, typical(costs).cpu, "s", typical(floors).cpu, "floor", target)
    return typical(costs)


def _tenfold(work: str, smaller: Cost, stacks: Path) -> None:
    larger = once([*TENANTCTL, "check", "--stacks", stacks])
    report(work, larger.cpu, "s", smaller.cpu, "a tenth of it", 12)
    report(f"{work}, memory", larger.megabytes, "MB", smaller.megabytes, "a tenth of it", 12)


def new_stacks(folder: Path) -> None:
    base = write_tenant(folder / "no-stacks", 0)
    costs = []
    for stacks in (100, 1000):
        command = [
            *TENANTCTL,
            "diff",
            "--base",
            base,
            "--stacks",
            write_tenant(folder / f"new-{stacks}", stacks),
        ]
        costs.append(typical([once(command) for _ in range(3)]).cpu)
    report("`diff`, 1,000 new stacks of one tenant", costs[1], "s", costs[0], "a tenth of it", 12)


def run(folder: Path) -> None:
    one, fleet = write_fleet(folder / "one", 1), write_fleet(folder / "fleet", 1000)
    _beside_floor("`check`, one stack of 3 pools", 2.5, 9, "check", "--stacks", one)
    _beside_floor("`render`, one stack of 3 pools", 2.5, 9, "render", stack_name(0), "--stacks", one)
    wide = _beside_floor(
        "`check`, one stack of 100 pools", 7, 5, "check", "--stacks", write_fleet(folder / "wide", 1, 100)
    )
    check = _beside_floor("`check`, 1,000 stacks", 35, 3, "check", "--stacks", fleet)
    report("`check`, 1,000 stacks, memory", check.megabytes, "MB", 300, "the limit", 1)
    older = write_fleet(folder / "older", 1000, edition=1)
    _beside_floor("`check`, 1,000 stacks on edition 1", 50, 3, "check", "--stacks", older)

    edited = write_fleet(folder / "edited", 1000, talos="v1.13.7")
    diff = typical(
        [
            once([*TENANTCTL, "diff", "--base", fleet, "--stacks", edited, "--format", "markdown"])
            for _ in range(3)
        ]
    )
    report("`diff`, a channel edit that rolls 1,000 stacks", diff.cpu, "s", check.cpu, "that `check`", 2)
    _tenfold("`check`, 1,000 pools", wide, write_fleet(folder / "wider", 1, 1000))
    _tenfold("`check`, 10,000 stacks", check, write_fleet(folder / "larger", 10_000))
