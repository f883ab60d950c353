"""`pause` and `resume`."""

import time
from collections.abc import Sequence
from pathlib import Path

import click

from reconciler.cli.options import F, applied_from, applied_names, json_option
from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import AppliedJob, job_named, listings, open_job
from reconciler.views.terminal import say, say_json
from runner.model import JobState
from runner.store import Damaged, JobFolder, load_hold, state_home
from runner.wake import control


def _which_jobs(function: F) -> F:
    for option in (
        json_option,
        applied_from(),
        click.option("--all", "every_job", is_flag=True, help="Every applied job."),
        click.argument("names", nargs=-1, metavar="[NAME...]", shell_complete=applied_names),
    ):
        function = option(function)
    return function


def _jobs(names: Sequence[str], every_job: bool, file: Path | None) -> list[AppliedJob]:
    if bool(names) == every_job:
        raise click.UsageError("Name the jobs, or give --all.")
    home = state_home()
    if names:
        return [job_named(home, name, file) for name in names]
    if not (found := listings(home, file)):
        raise CannotProceed("No job is applied.")
    jobs = []
    for listing in found.values():
        # A job that cannot be read cannot run either, and must not keep the others going.
        try:
            jobs.append(open_job(JobFolder(listing.folder)))
        except Damaged as error:
            say(f"Left out: {error}", err=True)
    return jobs


@click.command()
@_which_jobs
def pause(names: tuple[str, ...], every_job: bool, file: Path | None, as_json: bool) -> None:
    """No apply or run undoes it. A run in progress goes on."""
    done = [(job, control.pause(*job, time.time())) for job in _jobs(names, every_job, file)]
    if as_json:
        say_json([{"job": job.name, "changed": changed} for job, changed in done])
        return
    for job, changed in done:
        state = "is paused" if changed else "was held already"
        say(
            f"{job.name} {state}."
            + ("" if every_job else f" `heartbeats resume {job.name}` releases it.")
        )
        if control.current_run(job.folder):
            say(f"Its current run goes on. `heartbeats stop {job.name}` ends that.")
    if every_job:
        say("`heartbeats resume --all` releases them.")


@click.command()
@_which_jobs
def resume(names: tuple[str, ...], every_job: bool, file: Path | None, as_json: bool) -> None:
    """Each runs again from its next slot. The slots that passed meanwhile are not made up.

    With --all, a job that waits for your answer or has completed its task stays as it is.
    """
    done = []
    for job in _jobs(names, every_job, file):
        hold = load_hold(job.folder)
        is_left = every_job and hold and hold.state != JobState.PAUSED and not hold.paused_at
        changed = not is_left and control.resume(*job, time.time())
        done.append((job, load_hold(job.folder), changed))
    if as_json:
        say_json([{"job": job.name, "changed": changed} for job, _, changed in done])
        return
    for job, kept, changed in done:
        state = f"stays {kept.state}" if kept else "is released" if changed else "was not held"
        say(f"{job.name} {'is no longer paused, and ' if kept and changed else ''}{state}.")
        if not job.applied.job.enabled:
            say("It stays off until you remove `enabled: false` from the file and apply.")
