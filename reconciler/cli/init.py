from pathlib import Path

import click

from reconciler.cli.options import file_option
from reconciler.config.find import new_file_path
from reconciler.editing.starter import write_starter
from reconciler.views.terminal import say


@click.command()
@file_option("Where to write it. Default: this folder.")
def command(file: Path | None) -> None:
    """It has one job that needs no agent and costs nothing. The scheduler is not touched."""
    path = new_file_path(file)
    write_starter(path)
    say(f"Wrote {path}", "Read it, then run `heartbeats plan`.")
