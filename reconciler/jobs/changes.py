"""What a run did to the user's files, and taking it back. The commands and the page share this."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from reconciler.errors import CannotProceed
from reconciler.jobs.history import LATEST, find_record
from reconciler.jobs.hunks import Hunk, hunks, is_text
from reconciler.jobs.lookup import AppliedJob, open_job
from runner.model import Cause, Changed, Record, one_line
from runner.snapshots import (
    KEPT_DAYS,
    Archive,
    Change,
    Difference,
    Left,
    Restoration,
    Version,
    archive_folder,
    chosen,
    differences,
    name_in,
    opened,
    plan_restoration,
)
from runner.store import JobFolder, Secrets, load_deleted, load_state, records_back
from runner.wake.control import bury

_MOST_SEARCHED = 50_000
"""Records. A job that runs each minute makes 43,200 in the time that changes are kept."""


class ChangedRun(NamedTuple):
    job: AppliedJob
    record: Record
    changed: Changed


class FileDiff(NamedTuple):
    """Secrets are masked in the names and the lines. Control codes are for the view to disarm."""

    file: Difference
    hunks: list[Hunk] | None
    """None for what has no lines to show: binary, large or not kept."""


class UndoPlan(NamedTuple):
    run: ChangedRun
    restores: list[Difference]
    """From the files as they are to what they will be."""
    left: list[Left]
    steps: list[Change]
    paths: Sequence[str]
    unsure: bool


class Undone(NamedTuple):
    record: Record | None
    """The undo's own, by which it can be undone. None if nothing was changed."""
    restored: list[Difference]
    left: list[Left]
    called_off: Sequence[str]
    """The followers that will no longer work from the run."""


def is_run_id(word: str) -> bool:
    """Rather than a path. `./2024` is always a path."""
    return word == LATEST or bool(re.fullmatch(r"[\d-]*\d{4}", word))


def changed_run(folder: JobFolder, run_id: str | None = None) -> ChangedRun | None:
    """None if it changed nothing. Without an id: the last run that did, which no undo is."""
    job = _job_in(folder)
    if load_state(folder, None).running:
        bury(folder)
    if run_id:
        record = find_record(folder, run_id)
        if record.ended is None:
            raise CannotProceed(
                f"Run {record.id} is still going. Its changes are taken at its end."
            )
        found = record if record.changed and record.changed.files else None
    else:
        found = last_changing_run(folder)
    if found and found.changed:
        return ChangedRun(job, found, found.changed)
    if not job.applied.job.keeps_undo:
        fix = "Give it `undo: true`, and apply."
        raise CannotProceed(f"{job.name} does not keep what its runs change. {fix}")
    return None


def changes_in(folder: JobFolder, record: Record) -> ChangedRun | None:
    """For a record that is at hand. Unlike `changed_run`, it leaves a dead run as it is."""
    changed = record.changed
    return ChangedRun(_job_in(folder), record, changed) if changed and changed.files else None


def last_changing_run(folder: JobFolder) -> Record | None:
    runs = islice(records_back(folder), _MOST_SEARCHED)
    return next((r for r in runs if r.changed and r.changed.files and r.cause != Cause.UNDO), None)


def undo_of(run: ChangedRun) -> Record | None:
    """The last one."""
    for record in records_back(run.job.folder):
        if record.id == run.record.id:
            break
        if record.changed and record.changed.undoes == run.record.id:
            return record
    return None


def changed_files(run: ChangedRun) -> list[Difference]:
    with _opened(run) as archive:
        return _masked(run, differences(_changes(run, archive), archive.contents))


@contextmanager
def reading(run: ChangedRun) -> Iterator[tuple[list[Difference], Callable[[int], FileDiff]]]:
    """The files, and a way to the lines of each by its place among them."""
    mask = Secrets.of(run.job.applied.job).redact
    with _opened(run) as archive:
        found = differences(_changes(run, archive), archive.contents)
        shown = _masked(run, found)
        yield shown, lambda number: FileDiff(shown[number], _hunks(found[number], archive, mask))


def file_diffs(run: ChangedRun) -> Iterator[FileDiff]:
    with reading(run) as (files, diff_of):
        yield from map(diff_of, range(len(files)))


def may_have_lines(file: Difference) -> bool:
    return not _is_plain_move(file) and file.is_covered


def plan_undo(run: ChangedRun, paths: Sequence[str] = (), *, unsure: bool = False) -> UndoPlan:
    """`paths` are as `diff` names them, or as seen from the current folder."""
    with _opened(run) as archive:
        names = [_name(run, _changes(run, archive), path) for path in paths]
        return _plan(run, archive, names, unsure)


def plan_undo_of_file(run: ChangedRun, number: int, *, unsure: bool = False) -> UndoPlan | None:
    """By its place in the diff, where its name may be masked. None if there is no such place."""
    with _opened(run) as archive:
        files = differences(_changes(run, archive), archive.contents)
        return _plan(run, archive, [files[number].path], unsure) if number < len(files) else None


def carry_out(plan: UndoPlan) -> Undone:
    """No more than the plan showed, and nothing that has changed while it was being read."""
    from runner.wake.undo import call_off_followers, undo

    run, shown = plan.run, {step.path for step in plan.steps}

    def again(archive: Archive) -> Restoration:
        planned = _restoration(run, archive, plan.paths, plan.unsure)
        return planned._replace(steps=[step for step in planned.steps if step.path in shown])

    record, done = undo(run.job.folder, run.job.applied, run.record.id, run.changed, again)
    with _opened(run) as archive:
        restored = _masked(run, differences(sorted(done.steps), archive.contents))
    # Whoever picks files is editing the run's work, and not rejecting it.
    is_rejected, job = record and not plan.paths, run.job.applied.job
    called_off = call_off_followers(run.job.folder, job, run.record.id) if is_rejected else []
    return Undone(record, restored, _masked_left(run, done.left), called_off)


def _job_in(folder: JobFolder) -> AppliedJob:
    deleted = None if folder.job.exists() else load_deleted(folder)
    return AppliedJob(folder, deleted) if deleted else open_job(folder)


def _plan(run: ChangedRun, archive: Archive, names: Sequence[str], unsure: bool) -> UndoPlan:
    # A folder that a run itself removed has no files in the archive, and is to come back.
    if not (run.changed.in_worktree or os.path.isdir(run.changed.root)) and archive.stamps():
        raise CannotProceed(
            f"The run worked in {run.changed.root}, which has gone since. If it was moved or "
            "is on another disk, put it back there. If it was deleted, make it again."
        )
    planned = _restoration(run, archive, names, unsure)
    restores = _masked(run, differences(sorted(planned.steps), archive.contents))
    return UndoPlan(run, restores, _masked_left(run, planned.left), planned.steps, names, unsure)


def _is_plain_move(file: Difference) -> bool:
    return bool(file.origin and not file.before)


@contextmanager
def _opened(run: ChangedRun) -> Iterator[Archive]:
    if not archive_folder(run.job.applied.home, run.changed.root).is_dir():
        raise _no_longer_kept(run)
    with opened(run.job.applied.home, run.changed.root) as archive:
        yield archive


def _changes(run: ChangedRun, archive: Archive) -> list[Change]:
    if changes := archive.changes(run.changed.job, run.record.id):
        return changes
    raise _no_longer_kept(run)


def _no_longer_kept(run: ChangedRun) -> CannotProceed:
    return CannotProceed(
        f"The changes of run {run.record.id} are no longer kept. "
        f"They go after {KEPT_DAYS} days, or sooner if they take much room."
    )


def _restoration(
    run: ChangedRun, archive: Archive, names: Sequence[str], unsure: bool
) -> Restoration:
    changes = _changes(run, archive)
    if run.changed.in_worktree:
        changes = [change for change in changes if os.path.isabs(change.path)]
    changes = chosen(changes, names) if names else changes
    ended = archive.ended(run.changed.job, run.record.id)
    return plan_restoration(run.changed.root, changes, archive.contents, ended, unsure=unsure)


def _name(run: ChangedRun, changes: list[Change], path: str) -> str:
    root = run.changed.root
    for start in (os.getcwd(), root):
        folder, last = os.path.split(os.path.normpath(os.path.join(start, path)))
        name = name_in(root, os.path.join(os.path.realpath(folder), last))
        is_outside = os.path.isabs(name)
        if any(c.path == name for c in changes) or (not is_outside and chosen(changes, [name])):
            return name
    raise CannotProceed(
        f"Run {run.record.id} did not change `{one_line(path, 200)}`. "
        f"`heartbeats diff {run.job.name} {run.record.id} --stat` lists what it did."
    )


def _hunks(file: Difference, archive: Archive, mask: Callable[[str], str]) -> list[Hunk] | None:
    def text(version: Version | None) -> bytes | None:
        data = archive.contents.read(version) if version and not version.is_folder else b""
        return data if data is not None and is_text(data) else None

    if _is_plain_move(file):
        return []
    if (old := text(file.before)) is None or (new := text(file.after)) is None:
        return None
    return hunks(old, new, mask)


def _masked(run: ChangedRun, files: list[Difference]) -> list[Difference]:
    mask = Secrets.of(run.job.applied.job).redact
    return [f._replace(path=mask(f.path), origin=f.origin and mask(f.origin)) for f in files]


def _masked_left(run: ChangedRun, left: list[Left]) -> list[Left]:
    mask = Secrets.of(run.job.applied.job).redact
    return [each._replace(path=mask(each.path)) for each in left]
