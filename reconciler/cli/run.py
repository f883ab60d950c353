import sys
import time
from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option
from reconciler.cli.waiting import see_through
from reconciler.jobs.control import in_foreground, start_run, through_scheduler, wait_for_run
from reconciler.jobs.lookup import AppliedJob, job_named
from reconciler.jobs.unapplied import unapplied
from reconciler.views.terminal import say, say_all, say_json
from runner.model import Word
from runner.store import state_home


@click.command()
@click.argument("name", shell_complete=applied_names)
@click.option("--foreground", is_flag=True, help="Run it here, without the scheduler.")
@click.option("--dry-run", is_flag=True, help="Show what would be started, and start nothing.")
@click.option("--force", is_flag=True, help="Pass the gates. The budget still holds.")
@applied_from()
@json_option
def command(
    name: str, foreground: bool, dry_run: bool, force: bool, file: Path | None, as_json: bool
) -> None:
    """What runs is the job as it was applied. It uses up no slot. The exit code is 0 for OK."""
    if dry_run and foreground:
        raise click.UsageError("--dry-run starts nothing; leave out --foreground.")
    job = job_named(state_home(), name, file)
    _warn_if_unapplied(job)
    if dry_run:
        _show_dry_run(job, force, as_json)
        return
    start = in_foreground if foreground else through_scheduler
    record = see_through(
        job, lambda: wait_for_run(job, start_run(job, start, force=force), start), as_json
    )
    sys.exit(int(record.word != Word.OK))


def _warn_if_unapplied(job: AppliedJob) -> None:
    for changed in unapplied(
        {job.applied.file}, {job.name: job.applied}, state_home(), time.time()
    ):
        if job.name in changed.jobs:
            say(f"Note: your edits to {job.name} are not applied, so they do not count.", err=True)


def _show_dry_run(job: AppliedJob, force: bool, as_json: bool) -> None:
    from reconciler.jobs.dry_run import dry_run_of
    from reconciler.views.run import dry_run_lines

    dry_run = dry_run_of(job, force=force)
    if as_json:
        say_json(dry_run._asdict())
    else:
        say_all(dry_run_lines(dry_run))
