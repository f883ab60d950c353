"""The page of all jobs."""

import time
from collections import Counter
from typing import NamedTuple

from flask import Blueprint, render_template, url_for

from reconciler.config.find import NoFile, find_file, new_file_path
from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import listings
from reconciler.jobs.removed import removed_jobs
from reconciler.jobs.status import JobStatus, chat_troubles, status_of
from reconciler.ui.charts import Meter, Strip, Strips, meters, spend_of
from reconciler.ui.questions import open_questions
from reconciler.ui.rows import Action, next_action, recent_change, stale_files
from reconciler.ui.scope import in_turn, scope
from runner.model import JobState, Record
from runner.store import JobFolder

HOURS_A_MARK = 4

pages = Blueprint("overview", __name__)


class Row(NamedTuple):
    status: JobStatus
    url: str
    strip: Strip
    meters: list[Meter]
    action: Action | None
    change: Record | None


@pages.get("/")
@in_turn
def show() -> str:
    (home, file), now = scope(), time.time()
    applied = listings(home, file).items()
    statuses = [status_of(name, JobFolder(at.folder), now) for name, at in applied]
    statuses.sort(key=lambda s: (not s.needs_person, not _is_troubled(s), s.job))
    strips, removed, files = Strips(now, HOURS_A_MARK), removed_jobs(home, file), scope().files()
    states = Counter(status.state for status in statuses)
    folders = [*(status.folder for status in statuses), *(job.folder for job in removed.values())]
    return render_template(
        "overview.html",
        rows=[_row(status, strips, now) for status in statuses],
        questions=open_questions(statuses),
        chat_troubles=chat_troubles(statuses),
        troubled=sum(map(_is_troubled, statuses)),
        states=[(state, states[state]) for state in JobState if states[state]],
        days=strips.week.days,
        spend=spend_of(folders, now),
        removed={name: spend_of([job.folder], now).this_month for name, job in removed.items()},
        files=files,
        missing=None if files else _missing_file(),
        stale=stale_files(files, statuses, now),
    )


def _row(status: JobStatus, strips: Strips, now: float) -> Row:
    url = url_for("jobs.job", name=status.job)
    strip = strips.of(status.folder, status, url)
    return Row(status, url, strip, meters(status), next_action(status), recent_change(status, now))


def _is_troubled(status: JobStatus) -> bool:
    return status.needs_person or bool(status.warnings)


class MissingFile(NamedTuple):
    starter: str | None = None
    """Where one can be written."""
    obstacle: str | None = None


def _missing_file() -> MissingFile | None:
    try:
        find_file(None)
    except NoFile:
        return MissingFile(starter=str(new_file_path(None)))
    except CannotProceed as error:
        return MissingFile(obstacle=str(error))
    return None
