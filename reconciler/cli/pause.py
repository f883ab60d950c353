import time
from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option
from reconciler.jobs.lookup import job_named
from reconciler.views.terminal import say, say_json
from runner.store import state_home
from runner.wake.control import current_run, pause


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...", shell_complete=applied_names)
@applied_from()
@json_option
def command(names: tuple[str, ...], file: Path | None, as_json: bool) -> None:
    """No apply or run undoes it. A run in progress goes on."""
    jobs = [job_named(state_home(), name, file) for name in names]
    done = [(job, pause(job.folder, job.applied, time.time())) for job in jobs]
    if as_json:
        say_json([{"job": job.name, "changed": changed} for job, changed in done])
        return
    for job, changed in done:
        state = "is paused" if changed else "was held already"
        say(f"{job.name} {state}. `heartbeats resume {job.name}` releases it.")
        if current_run(job.folder):
            say(f"Its current run goes on. `heartbeats stop {job.name}` ends that.")
