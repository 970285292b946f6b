"""`tenantctl check`."""

import json

import click

from talos_tenants.spec.problems import Problem, Refused, blocking
from talos_tenants_cli import reports
from talos_tenants_cli.folder_checker import FolderChecker
from talos_tenants_cli.options import Folder, counted, format_option, require, with_folder
from talos_tenants_cli.progress import progress


class _Checker(FolderChecker):
    def file_problems(self, stack: str) -> list[Problem]:
        """`diff` judges a missing seed by what the base had, and so leaves these out."""
        return [*super().file_problems(stack), *self.files.missing_seeds(stack, self.fleet.config(stack))]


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
        checker = _Checker(fleet)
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
