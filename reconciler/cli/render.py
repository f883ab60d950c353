import time
from pathlib import Path

import click

from reconciler.cli.options import file_option, json_option
from reconciler.config.find import find_file
from reconciler.config.load import load
from reconciler.planning.chat import chat_reader
from reconciler.planning.desired import DesiredState, watchdog
from reconciler.views.terminal import say_all, say_json
from renderers import NAMES
from runner.store import state_home


@click.command()
@click.option("--scheduler", type=click.Choice(NAMES), required=True, help="Whose files to write.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder to write them to.",
)
@file_option()
@json_option
def command(scheduler: str, out: Path, file: Path | None, as_json: bool) -> None:
    """They are for reading: they hold this machine's jobs and paths, and nothing is installed."""
    config, home = load(find_file(file)), state_home()
    desired = DesiredState(config, home, scheduler, time.time(), here=False)
    jobs = [
        installed for job in config.jobs.values() if (installed := desired.job(job, None, False))
    ]
    if jobs and config.watchdog:
        jobs.append(watchdog(home, scheduler))
    if any(job.applied and job.applied.job.chat for job in jobs):
        jobs.append(chat_reader(home, scheduler))
    files = {
        out / name: text for job in jobs if job.entry for name, text in job.entry.native.items()
    }
    out.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)
    (say_json if as_json else say_all)([str(path) for path in files])
