"""`tenantctl init`."""

import json
from importlib.metadata import distribution
from pathlib import Path

import click

from talos_tenants.spec.problems import listing, refuse
from talos_tenants_cli.schemas import SCHEMAS

TEMPLATES = Path(__file__).parent.parent / "templates"


def _installed_from() -> str:
    """The package is on no index, so its name alone could install a stranger's."""
    origin = json.loads(distribution("talos-tenants").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        raise refuse(
            "there is no record of where talos-tenants came from. Pass --requirement 'talos-tenants @ URL'."
        )
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"talos-tenants @ git+{origin['url']}@{commit}" if commit else f"talos-tenants @ {origin['url']}"


def repository_files(owner: str, requirement: str) -> dict[str, str]:
    files = {
        f"schemas/{name}.json": json.dumps(schema(), indent=2) + "\n" for name, schema in SCHEMAS.items()
    }
    for path in sorted(TEMPLATES.rglob("*.in")):
        name = path.relative_to(TEMPLATES).as_posix().removesuffix(".in")
        files[f".{name}" if name.startswith("git") else name] = path.read_text().replace("@OWNER", owner)
    return {**files, "requirements.txt": f"{requirement}\n"}


@click.command("init")
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--owner", default="@example/platform-team", show_default=True, help="Who reviews the platform file."
)
@click.option("--requirement", help="How CI installs talos-tenants.  [default: as it was installed here]")
def command(directory: Path, owner: str, requirement: str | None) -> None:
    """Write a fleet repository: program, policy pack, platform file, workflows and schemas."""
    requirement = requirement or _installed_from()
    files = repository_files(owner, requirement)
    if taken := [name for name in files if (directory / name).exists()]:
        raise refuse(
            f"{directory} already has {listing(taken)}. Nothing was written: choose an empty folder."
        )
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    click.echo(f"Wrote a fleet repository in {directory}. Start with its README.md.")
    if "file://" in requirement:
        click.echo(
            "warning: requirements.txt names a local path. Point it at a git URL before CI runs.", err=True
        )
