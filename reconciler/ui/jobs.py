"""The page of one job, applied or removed, with its history."""

import math
import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import dropwhile, islice
from typing import NamedTuple

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from reconciler.jobs.history import instant_of, stretches
from reconciler.jobs.lookup import listing_named, listings
from reconciler.jobs.removed import removed_jobs
from reconciler.jobs.status import JobStatus, chat_troubles, status_of
from reconciler.jobs.timeline import Mark, events_within, mark_of, unlogged_misses
from reconciler.ui.charts import Strips, meters, spend_of
from reconciler.ui.questions import open_questions
from reconciler.ui.rows import next_action, stale_files
from reconciler.ui.scope import in_turn, scope
from reconciler.views.job import facts
from runner.model import (
    Applied,
    Changed,
    Event,
    Hold,
    JobState,
    Record,
    Release,
    counted,
    missed_record,
)
from runner.store import JobFolder, events_back, read_text, without_seals
from runner.wake.control import current_run

HISTORY_ROWS = 30
_WORTH_OPENING = (Mark.RUNNING, Mark.FAILED, Mark.WORKED)

pages = Blueprint("jobs", __name__)


class Line(NamedTuple):
    """Of the history: a run, quiet runs in a row, missed slots, a pause or its end."""

    key: str
    mark: Mark
    word: str
    when: str | float
    text: str
    run_id: str | None = None
    cost: float | None = None
    changed: Changed | None = None


class History(NamedTuple):
    lines: list[Line]
    extent: str | None = None
    """Which part it is, unless it is the newest."""
    older: float | None = None


class Shown(NamedTuple):
    name: str
    folder: JobFolder
    applied: Applied | None
    status: JobStatus | None
    """None for a removed job."""
    file: str
    scheduler: str


@pages.get("/jobs/<name>")
@in_turn
def job(name: str) -> str:
    shown, until = _find(name), request.args.get("until", math.inf, float)
    events = dropwhile(lambda event: instant_of(event) > until, events_back(shown.folder))
    found = list(islice(stretches(events), HISTORY_ROWS + 1))
    # Events of one instant stay on one page, since the next page begins at an instant.
    older = instant_of(found[-1][0]) if found[HISTORY_ROWS:] else None
    newer = [each for each in found if older is None or instant_of(each[0]) > older]
    if older and not newer:
        newer, older = found, math.nextafter(older, 0)
    extent = None if until == math.inf else "older runs"
    return _page(shown, History(_lines(newer), extent, older))


@pages.get("/jobs/<name>/at/<start>/<int(min=1, max=24):hours>")
@in_turn
def mark(name: str, start: str, hours: int) -> str | Response:
    """All that a mark in a strip stands for. If that is one run, it is opened."""
    shown, now = _find(name), time.time()
    try:
        first = datetime.fromisoformat(start)
        since, until = first.timestamp(), (first + timedelta(hours=hours)).timestamp()
    except (ValueError, OverflowError, OSError):
        abort(404)
    lines = _lines(stretches(events_within(shown.folder, since, until)))
    if shown.status:
        lines = [*_unlogged(shown.status, since, until, now), *lines]
    if len(lines) == 1 and lines[0].run_id and lines[0].mark in _WORTH_OPENING:
        return redirect(url_for("runs.run", name=name, run_id=lines[0].run_id))
    extent = f"{first:%a} {first.day} {first:%b %H:%M} to {first.hour + hours:02}:00"
    return _page(shown, History(lines, extent))


def _find(name: str) -> Shown:
    home, file = scope()
    if name not in listings(home) and (removed := removed_jobs(home, file).get(name)):
        folder, applied = removed
        return Shown(name, folder, applied, None, applied.file, applied.scheduler)
    listing = listing_named(home, name, file)
    status = status_of(name, JobFolder(listing.folder), time.time())
    return Shown(name, status.folder, status.applied, status, listing.file, listing.scheduler)


def _page(shown: Shown, history: History) -> str:
    (name, folder, applied, status, file, _), now = shown, time.time()
    strips, has_next = Strips(now, hours=1), bool(status and status.next)
    return render_template(
        "job.html",
        **shown._asdict(),
        action=status and next_action(status),
        left_running=None if status else current_run(folder),
        facts=list(facts(applied, now, has_next=has_next)) if applied else [],
        days=strips.week.days,
        strip=strips.of(folder, status, url_for("jobs.job", name=name)),
        meters=meters(status) if status else [],
        spend=spend_of([folder], now),
        checkpoint=without_seals(read_text(folder.checkpoint) or ""),
        history=history,
        questions=open_questions([status] if status else []),
        chat_troubles=chat_troubles([status] if status else []),
        stale=stale_files([file], [status], now, name) if status else [],
    )


def _lines(found: Iterable[list[Event]]) -> list[Line]:
    return [_line(stretch) for stretch in found]


def _line(stretch: list[Event]) -> Line:
    event, oldest = stretch[0], stretch[-1]
    key = oldest.id if isinstance(oldest, Record) else ""
    key = f"{type(oldest).__name__}:{instant_of(oldest)}:{key}"
    match event:
        case Record():
            text = event.summary
            if stretch[1:] and isinstance(oldest, Record):
                text += f", {len(stretch)} times since {oldest.time[11:16]}"
            mark = mark_of(event)
            return Line(
                key, mark, event.word, event.time, text, event.id, event.cost, event.changed
            )
        case Hold():
            return Line(key, Mark.PAUSED, event.state, event.since, event.reason)
        case Release():
            passed = sum(len(range(first, last + 1, step)) for first, last, step in event.passed)
            text = f"resumed; {counted(passed, 'slot')} passed while it was paused"
            return Line(key, Mark.PAUSED, "", event.at, text if passed else "resumed")


def _unlogged(status: JobStatus, since: float, until: float, now: float) -> Iterator[Line]:
    """What the strip draws and the history does not hold yet."""
    if missed := [slot for slot in unlogged_misses(status, now) if since <= slot < until]:
        text = missed_record(missed, "", now).summary
        yield Line("late", Mark.MISSED, JobState.LATE, missed[0], text)
    if (run := status.record) and run.ended is None:
        is_going = status.state == JobState.RUNNING
        if since <= (now if is_going else run.started) < until:
            mark, word = (Mark.RUNNING, status.state) if is_going else (Mark.FAILED, run.word)
            yield Line(run.id, mark, word, run.started, run.summary, run.id)
