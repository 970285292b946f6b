"""`tenantctl diff`."""

import json
from collections.abc import Iterator

import click

from talos_tenants.spec.problems import Refused, printable
from talos_tenants.trees import Tree
from talos_tenants_cli import reports
from talos_tenants_cli.options import Folder, format_option, require, with_folder
from talos_tenants_cli.review.base import open_base
from talos_tenants_cli.review.compare import Comparison, FleetChange, StackChange
from talos_tenants_cli.review.markdown import comment, refusal
from talos_tenants_cli.review.pools import span
from talos_tenants_cli.review.summary import verdict

base_option = click.option(
    "--base", required=True, metavar="REF_OR_DIR", help="What is deployed: a git ref or a folder."
)


@click.command("diff")
@base_option
@click.argument("wanted", nargs=-1, metavar="[STACK]...")
@format_option("text", "markdown", "json")
@with_folder
def command(folder: Folder, base: str, wanted: tuple[str, ...], form: str) -> None:
    """Show which nodes a change replaces, and refuse an illegal one. It needs no credentials."""
    try:
        fleet, names = folder.open(wanted)
        comparison = Comparison(open_base(base, folder), fleet)
        require([*fleet.sources, *comparison.base.sources], names)
        review = comparison.review(names)
    except Refused as refused:
        # So that a comment which is kept up to date never goes on saying "allowed".
        if form == "markdown":
            click.echo(refusal(refused.problems), nl=False)
        raise
    if form == "json":
        stacks = [*map(_as_json, review.stacks)]
        click.echo(
            json.dumps(
                {"verdict": verdict(review), "widenedGrants": review.widened, "stacks": stacks}, indent=2
            )
        )
    elif form == "markdown":
        click.echo(comment(review), nl=False)
    else:
        click.echo("\n".join(map(printable, _as_text(review))))
        for problem in dict.fromkeys(problem for stack in review.stacks for problem in stack.problems):
            click.echo(problem, err=True)
    raise SystemExit(1 if review.is_refused else 0)


def _as_json(stack: StackChange) -> Tree:
    pools = [
        {
            "name": pool.name,
            "action": pool.action,
            "reasons": pool.reasons,
            "nodes": {"min": pool.nodes[0], "max": pool.nodes[1]},
            "losses": pool.losses,
            "machineConfigDiff": pool.config_diff,
        }
        for pool in stack.pools
    ]
    return {
        "name": stack.name,
        "action": stack.action,
        "reasons": stack.reasons,
        "pools": pools,
        "problems": [*map(reports.as_json, stack.refusals)],
        "warnings": [reports.as_json(problem) for problem in stack.problems if problem.level == "advisory"],
    }


def _as_text(review: FleetChange) -> Iterator[str]:
    yield verdict(review)
    yield from (f"Widened: {line}" for line in review.widened)
    for stack in review.stacks:
        if stack.action != "none":
            yield ""
            yield f"{stack.name}: {stack.action}" + (
                f" ({'; '.join(stack.reasons)})" if stack.reasons else ""
            )
        for pool in stack.pools:
            if pool.action != "none":
                yield f"  {pool.name}: {pool.action}" + (
                    "" if pool.action == "update" else f", nodes: {span(pool.nodes)}"
                )
                yield from (f"    because: {reason}" for reason in pool.reasons)
                yield from (f"    loss: {loss}" for loss in pool.losses)
                yield from (f"      {line}" for line in pool.config_diff.splitlines())
