from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option
from reconciler.jobs.control import stop
from reconciler.jobs.lookup import folder_named
from reconciler.views.run import line_json
from reconciler.views.status import status_line
from reconciler.views.terminal import say, say_json, working
from runner.store import state_home


@click.command()
@click.argument("name", shell_complete=applied_names)
@applied_from()
@json_option
def command(name: str, file: Path | None, as_json: bool) -> None:
    """Everything that the run started ends with it. The next slot runs as usual."""
    folder = folder_named(state_home(), name, file)
    with working(f"Stopping {name}"):
        record = stop(folder)
    if as_json:
        say_json({"job": name, "stopped": record and line_json(record)})
    else:
        say(status_line(record) if record else f"{name} is not running.")
