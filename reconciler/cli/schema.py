import click

from reconciler.config.schema import json_schema
from reconciler.views.terminal import say_json


@click.command()
def command() -> None:
    """Point an editor at it for completion and hints."""
    say_json(json_schema())
