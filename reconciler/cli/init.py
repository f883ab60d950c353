from pathlib import Path

import click

from reconciler.cli.options import file_option
from reconciler.config.find import new_file_path
from reconciler.editing.starter import starter
from reconciler.errors import CannotProceed
from reconciler.views.terminal import say


@click.command()
@file_option("Where to write it. Default: this folder.")
def command(file: Path | None) -> None:
    """It has one job that needs no agent and costs nothing. The scheduler is not touched."""
    path = new_file_path(file)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as out:
            out.write(starter())
    except FileExistsError:
        raise CannotProceed(f"{path} exists already, and was left as it is.") from None
    say(f"Wrote {path}", "Read it, then run `heartbeats plan`.")
