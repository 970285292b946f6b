"""`tenantctl fleet`."""

import json
import re
from collections.abc import Iterator

import click

from talos_tenants.encoding import digest
from talos_tenants.origins.repository import Repository
from talos_tenants.spec.platform import PlatformFile
from talos_tenants.spec.problems import Refused, refuse
from talos_tenants.trees import Tree, compact
from talos_tenants.yaml_text import dump_all
from talos_tenants_cli.commands.diff import base_option
from talos_tenants_cli.options import Folder, format_option, with_folder
from talos_tenants_cli.review.base import git, open_base
from talos_tenants_cli.review.compare import Comparison
from talos_tenants_cli.review.outcome import StackChange
from talos_tenants_cli.review.waves import is_canary, waves_of

MOST_JOBS = 250
"""GitHub runs 256 of one matrix, and each wave may end with a part-filled job."""


@click.command("fleet")
@base_option
@format_option("json", "github", "operator")
@click.option(
    "--repo", metavar="URL", help="For `operator`: where it clones from.  [default: the remote origin]"
)
@click.option("--organization", default="organization", show_default=True, help="For `operator`: Pulumi's.")
@with_folder
def command(folder: Folder, base: str, form: str, repo: str | None, organization: str) -> None:
    """Print the stacks to apply, in waves: canaries before the rest, and parents before their pools."""
    fleet = folder.open()[0]
    review = Comparison(open_base(base, folder, fleet), fleet).review()
    if review.is_refused:
        raise Refused(problem for stack in review.stacks for problem in stack.refusals)
    waves = waves_of(fleet.platform, review.stacks)
    removed = [stack.name for stack in review.stacks if stack.action == "delete"]
    for name in removed:
        click.echo(
            f"warning: {name} has no file now, and nothing destroys it for you. Run `pulumi destroy` on it.",
            err=True,
        )
    names = [[stack.name for stack in wave] for wave in waves]
    if form == "json":
        click.echo(json.dumps({"waves": names, "removed": removed}, indent=2))
    elif form == "github":
        click.echo(json.dumps({"include": list(_jobs(names))}))
    else:
        source = _source(folder, repo)
        click.echo(
            dump_all(_operator_stacks(fleet.platform, waves, source, organization), sort_keys=False), nl=False
        )


def _jobs(waves: list[list[str]]) -> Iterator[Tree]:
    """One stack a job while they fit, and several, parted by spaces, beyond that."""
    size = max(1, -(-sum(map(len, waves)) // MOST_JOBS))
    for number, wave in enumerate(waves, 1):
        for start in range(0, len(wave), size):
            yield {"wave": number, "stack": " ".join(wave[start : start + size])}


def _source(folder: Folder, repo: str | None) -> Tree:
    project = folder.stacks.resolve().parent
    # A CI checkout's remote may carry a token.
    repo = repo or re.sub(r"(?<=^https://)[^/@]*@", "", git(project, "remote", "get-url", "origin"))
    if not repo:
        raise refuse("the operator needs a repository to clone. Pass --repo URL.")
    commit = git(project, "rev-parse", "HEAD")
    revision = {"commit": commit} if commit else {"branch": "main"}
    repository = Repository.around(project)
    inside = repository.relative(project) if repository and repository.top != project else None
    return compact({"projectRepo": repo, "repoDir": inside, **revision})


def _object_name(stack: str) -> str:
    plain = re.sub(r"[^a-z0-9]+", "-", stack.lower()).strip("-")
    # The operator derives longer names from it.
    return stack if plain == stack and len(stack) <= 40 else f"{plain[:31]}-{digest(stack, 8)}".lstrip("-")


def _operator_stacks(
    platform: PlatformFile, waves: list[list[StackChange]], source: Tree, organization: str
) -> Iterator[Tree]:
    earlier: set[str] = set()
    gates: list[str] = []
    for wave in waves:
        for stack in wave:
            after = dict.fromkeys([*gates, *({stack.parent} & earlier)])
            spec = {
                "stack": f"{organization}/talos-tenants/{stack.name}",
                **source,
                "prerequisites": [{"name": _object_name(str(name))} for name in after],
            }
            metadata = {"name": _object_name(stack.name)}
            yield {
                "apiVersion": "pulumi.com/v1",
                "kind": "Stack",
                "metadata": metadata,
                "spec": compact(spec),
            }
        earlier |= {stack.name for stack in wave}
        gates += [stack.name for stack in wave if stack.is_platform or is_canary(platform, stack)]
