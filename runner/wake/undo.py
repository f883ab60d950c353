"""An undo, carried out: it takes a turn as a run does, and is recorded so that it can be undone."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from problems import ProblemError
from runner.gates.seen import accept_put_back
from runner.model.applied import Applied
from runner.model.causes import Cause, Word
from runner.model.changed import Changed
from runner.model.clock import in_zone_of
from runner.model.job import Job
from runner.model.record import Record, new_record
from runner.model.text import counted
from runner.model.verdict import Verdict
from runner.snapshots.archive import Archive, opened
from runner.snapshots.difference import differences
from runner.snapshots.restore import Restoration, is_as_left, keep_present, remove_drafts, restore
from runner.snapshots.scope import is_within, scope_of
from runner.snapshots.turns import Ticket, turn
from runner.snapshots.versions import Change
from runner.store.applied import load_applied, load_index
from runner.store.files import Damaged
from runner.store.folder import JobFolder, locked
from runner.store.history import add_record
from runner.wake.control import bury_run, withdraw

WATCHER_SECONDS = 2
"""Time for a quiet run to end."""


def undo(
    folder: JobFolder,
    applied: Applied,
    run_id: str,
    changed: Changed,
    plan: Callable[[Archive], Restoration],
) -> tuple[Record | None, Restoration]:
    """`plan` is asked once nobody else works there. There is no record if it has no steps."""
    root = changed.root
    name, scope = applied.job.name, scope_of(applied, folder)._replace(root=root)
    with in_zone_of(applied.recorded.environment):
        record = new_record(time.time())
    ticket = Ticket(name, str(folder.path), record.id, [root, *scope.extra])
    with _turn_at_once(applied.home, ticket), opened(applied.home, root) as archive:
        remove_drafts(root, changes := archive.changes(changed.job, run_id))
        planned = keep_present(archive, scope, plan(archive))
        if not planned.steps:
            return None, planned
        # Before the first file is touched, so that even half an undo can be undone.
        archive.close_run(name, record.id, planned.steps)
        archive.commit()
        files = len(differences(sorted(planned.steps), archive.contents))
        verdict = Verdict(Word.OK, Cause.UNDO, f"undo of run {run_id}, {counted(files, 'file')}")
        own = Changed(name, root, files, undoes=run_id)
        record = record.ending(verdict, time.time())._replace(is_aside=True, changed=own)
        add_record(folder, record)
        with _unseen_by_watch(applied.home, root, changes):
            return record, restore(root, planned, archive.contents)


def call_off_followers(folder: JobFolder, job: Job, run_id: str) -> list[str]:
    """Those that were yet to work from a run that is now undone."""
    called_off = []
    for name in job.followers:
        with contextlib.suppress(Damaged):
            follower = load_applied(theirs := JobFolder(folder.path.with_name(name)))
            if follower and withdraw(theirs, follower, time.time(), run_id):
                called_off.append(name)
    return called_off


@contextlib.contextmanager
def _unseen_by_watch(home: str, root: str, changes: list[Change]) -> Iterator[None]:
    """No job that watches may look until it has been told. One that is running cannot be."""
    with contextlib.ExitStack() as stack:
        watchers = [
            (folder, job)
            for folder, job in _watchers(home, root)
            if stack.enter_context(locked(folder.lock, wait=WATCHER_SECONDS))
        ]
        yield
        # Also those of an earlier try, which was killed before it got here.
        back = is_as_left(root, (each._replace(after=each.before) for each in changes))
        for folder, job in watchers:
            with contextlib.suppress(OSError):
                accept_put_back(folder, job, [os.path.join(root, path) for path in back])


def _watchers(home: str, root: str) -> Iterator[tuple[JobFolder, Job]]:
    for listing in load_index(Path(home)).jobs.values():
        with contextlib.suppress(Damaged, OSError):
            if applied := load_applied(folder := JobFolder(listing.folder)):
                job = applied.job
                globs = (re.split(r"[^/]*[*?[]", glob)[0] for glob in job.watch)
                places = (os.path.realpath(os.path.join(job.workdir, fixed)) for fixed in globs)
                if any(is_within(place, root) or is_within(root, place) for place in places):
                    yield folder, job


def _turn_at_once(home: str, ticket: Ticket) -> contextlib.AbstractContextManager[None]:
    def refuse(ahead: list[Ticket]) -> None:
        job = ahead[0].job
        fix = f"try again when it has finished, or end it with `heartbeats stop {job}`"
        raise ProblemError(f"{job} is working in that folder", fix)

    return turn(home, ticket, refuse, lambda dead: bury_run(dead.folder, dead.run_id))
