"""`after`: handing a run's result to the jobs that follow it."""

import contextlib
import time
from collections.abc import Sequence
from itertools import islice
from typing import Any

from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.job import Job
from runner.model.record import Record
from runner.model.triggers import Upstream, upstream_id
from runner.store.applied import load_applied
from runner.store.controls import load_hold
from runner.store.files import Damaged
from runner.store.folder import JobFolder
from runner.store.handover import load_result, sealed_for_followers
from runner.store.history import records_back
from runner.store.queue import enqueue, load_queue
from runner.store.secrets import Secrets
from runner.wake.starting import start_through_scheduler

START_TRIES = 3
_POLLS, _POLL_SECONDS = 40, 0.025


def hand_over(folder: JobFolder, applied: Applied, record: Record) -> list[JobFolder]:
    """It can be repeated. Returns the followers that are to start now."""
    if record.cause != Cause.DONE or record.question:
        return []
    starting = []
    for name in applied.job.followers:
        theirs = JobFolder(folder.path.with_name(name))
        try:
            follower = load_applied(theirs)
        except Damaged:
            follower = None  # it is served once an apply has mended it
        if follower and (not follower.job.enabled or follower.has_ended(record.instant)):
            continue
        if follower and follower.job.after != applied.job.name:
            continue  # an apply changed it during the run
        if theirs.job.exists():
            enqueue(theirs, _result_of(folder, applied, record))
        if follower and follower.job.follows_at_once and not load_hold(theirs):
            starting.append(theirs)
    return starting


def start_followers(followers: Sequence[JobFolder]) -> None:
    """A scheduler ignores a start while the last wake is ending. The watchdog has the last word."""
    waiting = list(followers)
    for _ in range(START_TRIES):
        waiting = [folder for folder in waiting if _starts(folder)]
        for _ in range(_POLLS):
            if not (waiting := [f for f in waiting if load_queue(f) and not f.is_locked()]):
                return
            time.sleep(_POLL_SECONDS)


def latest_upstream(folder: JobFolder, job: Job) -> list[Upstream]:
    """For a run by hand, which serves no trigger and yet needs something to work on."""
    theirs = JobFolder(folder.path.with_name(job.after or job.name))
    worked = (record for record in records_back(theirs) if record.cause == Cause.DONE)
    return [_result_of(theirs, load_applied(theirs), record) for record in islice(worked, 1)]


def findings_from(job: Job, runs: Sequence[Upstream]) -> dict[str, Any]:
    files = dict.fromkeys(path for run in runs for path in run.changed_files)
    found = {
        "upstream_job": job.after,
        "upstream_runs": [run.run_id for run in runs],
        "upstream_summaries": [run.summary for run in runs],
        "upstream_report": "\n\n".join(run.report for run in runs if run.report),
        "upstream_changed_files": list(files),
        "upstream_branches": [run.branch for run in runs if run.branch],
    }
    return {key: value for key, value in found.items() if value} if runs else {}


def _starts(folder: JobFolder) -> bool:
    applied = load_applied(folder)
    return applied is not None and start_through_scheduler(applied) is None


def _result_of(folder: JobFolder, applied: Applied | None, record: Record) -> Upstream:
    summary, report = load_result(folder.run(record.id), record.text)
    files = _changed_files(applied, record) if applied else []
    branch = record.changed.branch if record.changed else None
    trigger_id = upstream_id(record.id)
    return Upstream(trigger_id, record.instant, record.id, summary, report, files, branch)


def _changed_files(applied: Applied, record: Record) -> list[str]:
    """As `diff` names them."""
    if not (record.changed and record.changed.files):
        return []
    from runner.snapshots.archive import opened
    from runner.snapshots.difference import differences

    with (
        contextlib.suppress(OSError, Damaged),
        opened(applied.home, record.changed.root) as archive,
    ):
        found = differences(archive.changes(record.changed.job, record.id), archive.contents)
        secrets = Secrets.of(applied.job)
        return [sealed_for_followers(each.path, secrets) for each in found]
    return []
