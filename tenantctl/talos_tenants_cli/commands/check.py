"""`tenantctl check`."""

import json
from contextlib import suppress

import click

from talos_tenants.plan.file_checks import FileChecks
from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.containment import contained
from talos_tenants.spec.problems import Problem, Refused, blocking
from talos_tenants_cli import reports
from talos_tenants_cli.options import Folder, counted, format_option, require, with_folder
from talos_tenants_cli.progress import progress
from talos_tenants_policy.checker import Checker


class _EachOnItsOwn(Checker):
    """Also judges the files, and lets no fault in judging one stack end the run."""

    def __init__(self, fleet: Fleet) -> None:
        super().__init__(fleet)
        self.files = FileChecks(fleet)

    def check_alone(self, stack: str) -> tuple[StackPlan | None, list[Problem]]:
        try:
            with contained(self.fleet.file_name(stack)):
                plan, problems = super().check_alone(stack)
        except Refused as refused:
            self.ledger.record(stack, None)
            return None, refused.problems
        # A file that cannot be read has said so already.
        with suppress(Refused):
            problems += self.files.of_stack(stack, self.fleet.config(stack))
        return plan, problems

    def judge_among_others(self, stack: str) -> list[Problem]:
        try:
            with contained(self.fleet.file_name(stack)):
                return super().judge_among_others(stack)
        except Refused as refused:
            return refused.problems


@click.command("check")
@click.argument("wanted", nargs=-1, metavar="[STACK]...")
@format_option("text", "json", "github", "sarif")
@with_folder
def command(folder: Folder, wanted: tuple[str, ...], form: str) -> None:
    """Validate stacks and run the policy rules, offline."""
    by_stack: dict[str, list[Problem]] = {}
    general: list[Problem] = []
    try:
        fleet, names = folder.open(wanted)
        require(fleet.sources, names)
        checker = _EachOnItsOwn(fleet)
        general = [*fleet.platform_warnings, *(() if names else checker.files.lookalikes())]
        by_stack = checker.check(progress(names or list(fleet.sources), "Checking"))
    except Refused as refused:
        general = refused.problems
    problems = list(dict.fromkeys([*general, *(problem for found in by_stack.values() for problem in found)]))
    errors = len(blocking(problems))
    if form == "json":
        stacks = [
            {"name": name, "problems": [*map(reports.as_json, found)]} for name, found in by_stack.items()
        ]
        click.echo(
            json.dumps(
                {"ok": not errors, "stacks": stacks, "problems": [*map(reports.as_json, general)]}, indent=2
            )
        )
    elif form == "sarif":
        click.echo(json.dumps(reports.as_sarif(problems), indent=2))
    else:
        for problem in problems:
            click.echo(
                reports.as_workflow_command(problem) if form == "github" else problem, err=form == "text"
            )
        warnings = counted(len(problems) - errors, "warning")
        click.echo(f"Checked {counted(len(by_stack), 'stack')}: {counted(errors, 'error')}, {warnings}.")
    raise SystemExit(1 if errors else 0)
