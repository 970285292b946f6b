"""`tenantctl sandbox`."""

import shlex
from pathlib import Path

import click

from talos_tenants_cli.options import Folder, with_folder
from talos_tenants_cli.sandbox.cluster import Sandbox

_directory = click.option(
    "--dir",
    "directory",
    type=click.Path(file_okay=False, path_type=Path, resolve_path=True),
    default=".sandbox",
    envvar="TALOS_TENANTS_SANDBOX",
    show_default=True,
    help="Where the sandbox keeps its data.",
)


@click.group("sandbox")
def command() -> None:
    """Run a local management cluster. No VM boots: KubeVirt is always a stand-in."""


@command.command()
@click.option("--management-cluster", "name", metavar="NAME", help="The one to play.  [default: the first]")
@click.option(
    "--crds",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Real schemas, in cozystack/ and stock/.",
)
@click.option(
    "--cluster-api", is_flag=True, help="Run the real Cluster API, and an API server for each tenant."
)
@click.option(
    "--controllers",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run the real controllers that this folder holds, and an API server for each tenant.",
)
@click.option("--tenants", is_flag=True, help="Run an API server for each tenant, under the stand-ins.")
@_directory
@with_folder
def up(
    folder: Folder,
    name: str | None,
    crds: Path | None,
    cluster_api: bool,
    controllers: Path | None,
    tenants: bool,
    directory: Path,
) -> None:
    """Start the sandbox, or whatever part of it has stopped."""
    platform = folder.open()[0].platform
    name = name or next(iter(platform.management_clusters))
    Sandbox(directory).up(
        platform,
        name,
        crds,
        lambda step: click.echo(f"{step}...", err=True),
        cluster_api=cluster_api,
        controller_folder=controllers,
        tenants=tenants,
    )
    click.echo(f'The sandbox plays {name}. To use it: eval "$(tenantctl sandbox env)"')


@command.command()
@_directory
def env(directory: Path) -> None:
    """Print the shell exports that point pulumi and kubectl at the sandbox."""
    # An inherited passphrase would win over the sandbox's file.
    exports = [
        f"export {key}={shlex.quote(value)}" for key, value in Sandbox(directory).environment().items()
    ]
    click.echo("\n".join([*exports, "unset PULUMI_CONFIG_PASSPHRASE"]))


@command.command()
@_directory
def down(directory: Path) -> None:
    """Stop the sandbox, and remove its data and its Pulumi state."""
    click.echo("The sandbox is gone." if Sandbox(directory).down() else "There is no sandbox here.")
