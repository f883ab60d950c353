import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option
from reconciler.config.find import find_file
from reconciler.config.home import is_keeping_time
from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import applied_index, listed_from, listing_named
from reconciler.jobs.status import JobStatus, status_of
from reconciler.jobs.unapplied import unapplied
from reconciler.views.status import status_json, status_page, status_table, unapplied_lines
from reconciler.views.terminal import folded, say, say_all, say_json
from runner.store import Damaged, JobFolder, TooNew, state_home


@click.command()
@click.argument("name", required=False, shell_complete=applied_names)
@click.option("--notify", is_flag=True, help="Also send the table to the jobs' channels.")
@applied_from()
@json_option
def command(name: str | None, notify: bool, file: Path | None, as_json: bool) -> None:
    """With NAME, one job in full. The exit code is 1 if a job is failing or late."""
    home, now = state_home(), time.time()
    try:
        index = applied_index(home, _state_dir_of(file))
    except TooNew:
        raise
    except Damaged as error:
        say_all([f"No job can be shown: {error}."], err=True)
        if as_json:
            say_json([])
        sys.exit(1)
    jobs = listed_from(index, file)
    if name:
        jobs = {name: listing_named(home, name, file)}
    statuses = [status_of(job, JobFolder(at.folder), now) for job, at in jobs.items()]
    files = {listing.file for listing in jobs.values()}
    if not name:
        with contextlib.suppress(*([] if file and not jobs else [CannotProceed])):
            files.add(str(find_file(file).resolve()))
    by_name = {status.job: status.applied for status in statuses if status.applied}
    stale = list(unapplied(files, by_name, home, now))
    if as_json:
        say_json([status_json(status, stale) for status in statuses])
    else:
        _show(statuses, now, is_one=bool(name))
        say_all(["", *unapplied_lines(stale)] if stale else [])
        if any(at.scheduler == "builtin" for at in jobs.values()) and not is_keeping_time(home):
            say("", *folded("", "Nothing fires until you run `heartbeats start`.", "warning"))
    if notify:
        from reconciler.jobs.announce import send_table

        send_table(statuses, lambda rows: click.unstyle("\n".join(status_table(rows, now))), now)
    sys.exit(int(any(status.is_failing for status in statuses)))


def _state_dir_of(file: Path | None) -> Iterator[Path]:
    """Job folders may be all that is left. The file is read only if they are looked for."""
    from reconciler.config.load import load

    with contextlib.suppress(CannotProceed):
        yield from filter(None, [load(find_file(file)).state_dir])


def _show(statuses: list[JobStatus], now: float, *, is_one: bool) -> None:
    if not statuses:
        say("No job is applied. Start with `heartbeats init`, or `heartbeats plan`.")
    else:
        say_all(status_page(statuses[0], now) if is_one else status_table(statuses, now))
