"""The pages that show: all jobs, one job, one run."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import groupby, takewhile

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from reconciler.jobs.history import past_run, stretches
from reconciler.jobs.lookup import folder_named, listing_named, listings
from reconciler.jobs.status import JobStatus, status_of
from reconciler.jobs.timeline import Mark, leading_mark, mark_of
from reconciler.jobs.unapplied import unapplied
from reconciler.ui.charts import Strips, meters, spend_by_day
from reconciler.ui.scope import in_turn, scope
from reconciler.views.job import facts
from reconciler.views.run import run_facts
from reconciler.views.status import unapplied_in_words
from runner.model import JobState
from runner.store import JobFolder, load_hold, read_text, records_back, without_seals
from runner.wake.control import current_run
from runner.workers import Step, StepKind, steps_in

HISTORY_ROWS = 30
OVERVIEW_HOURS = 4

pages = Blueprint("jobs", __name__)


@pages.get("/")
@in_turn
def overview() -> str:
    (home, file), now = scope(), time.time()
    applied = listings(home, file).items()
    statuses = [status_of(name, JobFolder(at.folder), now) for name, at in applied]
    statuses.sort(key=lambda s: (not s.needs_person, not _is_troubled(s), s.job))
    strips, urls = Strips(now, OVERVIEW_HOURS), (url_for("jobs.job", name=s.job) for s in statuses)
    rows = [
        (status, url, strips.of(status, url), meters(status), _action(status))
        for status, url in zip(statuses, urls, strict=True)
    ]
    states, files = Counter(status.state for status in statuses), scope().files()
    return render_template(
        "overview.html",
        rows=rows,
        troubled=sum(map(_is_troubled, statuses)),
        states=[(state, states[state]) for state in JobState if states[state]],
        days=strips.week.days,
        spend=spend_by_day(statuses, now),
        this_month=sum(status.spent_this_month for status in statuses),
        files=files,
        stale=_stale(files, statuses, now),
    )


@pages.get("/jobs/<name>")
@in_turn
def job(name: str) -> str:
    (home, file), now = scope(), time.time()
    listing = listing_named(home, name, file)
    status, strips = status_of(name, JobFolder(listing.folder), now), Strips(now, hours=1)
    until = request.args.get("until")
    history = stretches(status.folder, HISTORY_ROWS + 1, until)
    about = facts(status.applied, now, has_next=bool(status.next)) if status.applied else ()
    return render_template(
        "job.html",
        status=status,
        listing=listing,
        action=_action(status),
        is_held=bool(load_hold(status.folder)),
        facts=list(about),
        days=strips.week.days,
        strip=strips.of(status, url_for("jobs.job", name=name)),
        meters=meters(status),
        spend=spend_by_day([status], now),
        checkpoint=without_seals(read_text(status.folder.checkpoint) or ""),
        history=history[:HISTORY_ROWS],
        until=until,
        older=history[-1][0].time if history[HISTORY_ROWS:] else None,
        stale=_stale([listing.file], [status], now, name),
    )


@pages.get("/jobs/<name>/at/<start>/<int(min=1, max=24):hours>")
@in_turn
def beat(name: str, start: str, hours: int) -> Response:
    """A mark in a strip leads to the run that it stands for, else to that part of the history."""
    (home, file), now = scope(), time.time()
    status = status_of(name, folder_named(home, name, file), now)
    try:
        first = datetime.fromisoformat(start)
        since, until = str(first), str(first + timedelta(hours=hours, seconds=-1))
    except (ValueError, OverflowError):
        abort(404)
    if since <= str(datetime.fromtimestamp(int(now))) <= until and status.state == JobState.RUNNING:
        return redirect(url_for("jobs.run", name=name, run_id="latest"))
    records = takewhile(lambda record: record.time >= since, records_back(status.folder))
    shown = [run for run in (status.record, *records) if run and since <= run.time <= until]
    leading = leading_mark(map(mark_of, shown)) if shown else None
    if leading in (Mark.FAILED, Mark.WORKED):
        newest = next(record for record in shown if mark_of(record) == leading)
        return redirect(url_for("jobs.run", name=name, run_id=newest.id))
    return redirect(url_for("jobs.job", name=name, until=until, _anchor="history"))


@pages.get("/jobs/<name>/runs/<run_id>")
@in_turn
def run(name: str, run_id: str) -> str | Response:
    home, file = scope()
    folder = folder_named(home, name, file)
    going = current_run(folder)
    past = past_run(folder, run_id)
    if run_id != past.record.id:
        return redirect(url_for("jobs.run", name=name, run_id=past.record.id))
    return render_template(
        "run.html",
        name=name,
        run=past,
        is_going=bool(going and going.id == run_id),
        facts=list(run_facts(past)),
        steps=list(_with_output_joined(steps_in(read_text(past.folder.transcript) or ""))),
    )


def _is_troubled(status: JobStatus) -> bool:
    return status.needs_person or bool(status.warnings)


def _action(status: JobStatus) -> str | None:
    """The one thing that can be done next."""
    if status.state == JobState.RUNNING:
        return "stop"
    if status.state in (JobState.PAUSED, JobState.ENDED, JobState.WAITING):
        return "resume" if load_hold(status.folder) else None
    return "run" if status.applied else None


def _stale(
    files: Iterable[str], statuses: Iterable[JobStatus], now: float, job: str | None = None
) -> list[tuple[str, str]]:
    """Each file that differs from what was applied, with the sentence that says so."""
    applied = {status.job: status.applied for status in statuses if status.applied}
    return [
        (changed.file, f"{unapplied_in_words(changed)}.")
        for changed in unapplied(set(files), applied, scope().home, now)
        if job is None or changed.problem or job in changed.jobs
    ]


def _with_output_joined(steps: Iterable[Step]) -> Iterator[Step]:
    for kind, group in groupby(steps, lambda step: step.kind):
        if kind == StepKind.OUTPUT:
            yield Step(kind, "\n".join(step.text for step in group))
        else:
            yield from group
