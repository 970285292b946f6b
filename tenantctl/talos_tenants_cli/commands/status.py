"""`tenantctl status`."""

import json
import sys
import time
from datetime import timedelta

import click
from rich.console import Console, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text
from rich.tree import Tree as Branches

from talos_tenants.live.health import health
from talos_tenants.plan.fleet import Fleet
from talos_tenants.spec.problems import Refused, printable
from talos_tenants.trees import Tree
from talos_tenants.views.reports import PartHealth
from talos_tenants_cli.connection import connect
from talos_tenants_cli.options import Folder, format_option, require, with_folder
from talos_tenants_cli.progress import progress
from talos_tenants_policy.checker import today

StackHealth = dict[str, list[PartHealth]]
_TITLES = {"controlPlane": "control plane", "addons": "add-ons"}


def _report(fleet: Fleet, stack: str, *, alone: bool) -> StackHealth:
    notice = timedelta(seconds=fleet.platform.policy.thresholds.certificate_notice)
    try:
        plan = fleet.plan(stack)
        report = health(connect(fleet, stack), plan.record.name, today(), notice)
    except Refused as refused:
        if alone:
            raise
        return {"controlPlane": [PartHealth(stack, False, "unknown", refused.problems[0].summary)]}
    pools = [part for part in report["pools"] if plan.cluster or part.facts["stack"] == stack]
    absent = plan.pools.keys() - {part.name for part in pools}
    pools += [PartHealth(name, False, "not deployed", "run `pulumi up`") for name in sorted(absent)]
    return {**report, "pools": pools}


def _parts(report: StackHealth) -> list[PartHealth]:
    return [part for parts in report.values() for part in parts]


def _tree(stack: str, report: StackHealth) -> Branches:
    root = Branches(Text(stack, "bold"))
    for section, parts in report.items():
        branch = root.add(_TITLES.get(section, section)) if parts else root
        for part in parts:
            mark = ("ready ", "green") if part.ready else ("not ready ", "red")
            leaf = branch.add(Text.assemble(mark, printable(f"{part.name}: {part.detail}")))
            if part.reason:
                leaf.add(Text(printable(part.reason), "yellow"))
    return root


def _table(reports: dict[str, StackHealth]) -> Table:
    table = Table("STACK", "READY", "CONTROL PLANE", "NODES", "EXPIRES", "REASON", box=None, pad_edge=False)
    for stack, report in reports.items():
        parts = _parts(report)
        [control_plane] = report["controlPlane"]
        ready_nodes = sum(part.facts.get("readyNodes", 0) for part in parts)
        wanted_nodes = sum(part.facts.get("nodes", 0) for part in parts)
        ends = min((part.facts["expires"] for part in parts if "expires" in part.facts), default="")
        reason = next((f"{part.name}: {part.reason}" for part in parts if part.reason), "")
        cells = (
            stack,
            "yes" if all(part.ready for part in parts) else "no",
            control_plane.detail,
            f"{ready_nodes}/{wanted_nodes}",
            ends,
            reason,
        )
        table.add_row(*(Text(printable(cell)) for cell in cells))
    return table


def _as_json(stack: str, report: StackHealth) -> Tree:
    def entry(part: PartHealth) -> Tree:
        return {
            "name": part.name,
            "ready": part.ready,
            "detail": part.detail,
            "reason": part.reason,
            **part.facts,
        }

    sections = {section: [*map(entry, parts)] for section, parts in report.items()}
    ready = all(part.ready for part in _parts(report))
    return {"name": stack, "ready": ready, **sections, "controlPlane": sections["controlPlane"][0]}


@click.command("status")
@click.argument("wanted", nargs=-1, metavar="[STACK]...")
@click.option("--watch", is_flag=True, help="Keep it up to date until interrupted.")
@format_option("text", "json")
@with_folder
def command(folder: Folder, wanted: tuple[str, ...], watch: bool, form: str) -> None:
    """Show one stack as a tree, or several as a table."""
    fleet, names = folder.open(wanted)
    require(fleet.sources, names)
    alone = len(names) == 1
    names = names or [name for name in fleet.sources if fleet.platform.tenants_of(name)]
    console = Console() if sys.stdout.isatty() else Console(width=240)

    def read() -> dict[str, StackHealth]:
        return {
            name: _report(fleet, name, alone=alone)
            for name in (names if watch else progress(names, "Reading"))
        }

    def view(reports: dict[str, StackHealth]) -> RenderableType:
        return _tree(names[0], reports[names[0]]) if alone else _table(reports)

    if watch and form == "text" and console.is_terminal:
        with Live(view(read()), console=console) as live:
            while True:
                time.sleep(2)
                live.update(view(read()))
    shown = None
    while shown is None or watch:
        time.sleep(0 if shown is None else 2)
        if (reports := read()) != shown:
            shown = reports
            if form == "json":
                stacks = [_as_json(stack, report) for stack, report in reports.items()]
                click.echo(json.dumps({"stacks": stacks}, indent=None if watch else 2))
            else:
                console.print(view(reports))
