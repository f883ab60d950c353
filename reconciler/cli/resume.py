import time
from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option
from reconciler.jobs.lookup import job_named
from reconciler.views.terminal import say, say_json
from runner.store import state_home
from runner.wake.control import resume


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...", shell_complete=applied_names)
@applied_from()
@json_option
def command(names: tuple[str, ...], file: Path | None, as_json: bool) -> None:
    """Each runs again from its next slot. The slots that passed meanwhile are not made up."""
    jobs = [job_named(state_home(), name, file) for name in names]
    done = [(job, resume(job.folder, job.applied, time.time())) for job in jobs]
    if as_json:
        say_json([{"job": job.name, "changed": changed} for job, changed in done])
        return
    for job, changed in done:
        say(f"{job.name} {'is released' if changed else 'was not held'}.")
        if not job.applied.job.enabled:
            say("It stays off until you remove `enabled: false` from the file and apply.")
