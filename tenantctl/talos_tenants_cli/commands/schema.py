"""`tenantctl schema`."""

import json

import click

from talos_tenants_cli.schemas import SCHEMAS


@click.command("schema")
@click.argument("which", type=click.Choice(list(SCHEMAS)), default="stack")
def command(which: str) -> None:
    """Print the JSON Schema of a stack file or of the platform file."""
    click.echo(json.dumps(SCHEMAS[which](), indent=2))
