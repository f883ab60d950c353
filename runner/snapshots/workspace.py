"""Around a run's work: its worktree and its snapshot before, and what it changed after.

`workspace.json` is written before either is made, so whoever buries a dead run can do the rest.
"""

import contextlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.changed import MOST_NAMED, Changed, Harm, Harmed
from runner.model.endings import cut_short
from runner.model.record import Record
from runner.model.text import counted, one_line
from runner.model.verdict import Halt, fail, skip
from runner.process.run import Run
from runner.snapshots.archive import archive_folder, drop_unused, opened
from runner.snapshots.capture import after_run, before_run
from runner.snapshots.checkout import others_work
from runner.snapshots.difference import Difference, differences
from runner.snapshots.git import GitError
from runner.snapshots.look import MOST_PATHS, Listing
from runner.snapshots.scope import Scope, scope_of
from runner.snapshots.worktree import (
    MOST_COMMITS,
    Worktree,
    commit_rest,
    keep_only_commits,
    make_worktree,
    moved_to,
    plan_worktree,
    remove_worktree,
)
from runner.store.files import Damaged, Fields, read_json, remove_folder, write_json
from runner.store.folder import JobFolder
from runner.store.secrets import Secrets

PULSE_SECONDS = 0.1


class Workspace(NamedTuple):
    job: str
    run_id: str
    means: tuple[str, ...]
    scope: Scope | None = None
    """None without `undo`, and until the snapshot is whole."""
    tree: Worktree | None = None


@contextlib.contextmanager
def workspace(run: Run, means: tuple[str, ...], *, may_push: bool) -> Iterator[None]:
    """Inside, the run's job names the folder to work in. Afterwards its record has the changes."""
    applied, space = run.applied, Workspace(run.job.name, run.record.id, means)
    try:
        try:
            _clear_leftover(run)
            if run.job.worktree:
                _save(run.folder, space := space._replace(tree=(tree := plan_worktree(run))))
                _save(run.folder, space := space._replace(tree=(tree := make_worktree(run, tree))))
                _work_as(run, moved_to(tree, applied))
            elif may_push and run.job.worktree is None:
                _refuse_others_work(run)
        except GitError as error:
            raise Halt(fail(Cause.WORKTREE, *error.problem)) from None
        if run.job.keeps_undo:
            left = run.time_left
            _save(run.folder, space := space._replace(scope=_snapshot(run)))
            run.start_clock(left)  # a slow first snapshot is not the agent's doing
        with _pulse(run.folder):
            yield
    finally:
        _work_as(run, applied)
        if space.scope or space.tree:
            # The stored one knows whether the commit was made, but a run can damage it.
            stored = _load(run.folder)
            space = stored if stored and stored.run_id == space.run_id else space
            run.record = _close(run.folder, applied, space, run.record, died=None)


def commit_worktree(run: Run) -> None:
    """Before `verify`, which then sees the branch as it will stay, and adds no litter to it."""
    try:
        if space := _load(run.folder):
            _commit(run.folder, run.applied, space)
    except GitError as error:
        raise Halt(fail(Cause.WORKTREE, f"the work could not be committed: {error}")) from None


def close_dead_run(folder: JobFolder, applied: Applied, record: Record) -> Record:
    """Once its programs have been ended."""
    if (space := _load(folder)) is None or space.run_id != record.id:
        return record
    died = folder.workspace.stat().st_mtime + 2 * PULSE_SECONDS
    return _close(folder, applied, space, record, None if space.tree else died)


def _counted(changed: Changed, found: list[Difference], mask: Callable[[str], str]) -> Changed:
    paths = defaultdict[Harm, list[str]](list)
    for each in found:
        for harm in filter(None, (each.harm, None if each.is_covered else Harm.UNCOVERED)):
            paths[harm].append(each.path)
    harmed = (
        Harmed(harm, len(paths[harm]), tuple(map(mask, paths[harm][:MOST_NAMED])))
        for harm in Harm
        if harm in paths
    )
    return changed._replace(files=len(found), harmed=tuple(harmed))


def _work_as(run: Run, applied: Applied) -> None:
    if applied is not run.applied:
        run.environment["PWD"] = applied.job.workdir
        run.applied, run.job = applied, applied.job


def _refuse_others_work(run: Run) -> None:
    if paths := others_work(run.applied, scope_of(run.applied, run.folder)):
        more = f" and {len(paths) - 3:,} more" if paths[3:] else ""
        names = run.secrets.redact(", ".join(one_line(path, 80) for path in paths[:3]))
        text = f"it may `git push`, and the checkout holds uncommitted work ({names}{more})"
        fix = "set `worktree: true` to work apart from it, or `worktree: false` to work here anyway"
        raise Halt(skip(Cause.UNCOMMITTED, text, fix))


def _snapshot(run: Run) -> Scope:
    home, scope = run.applied.home, scope_of(run.applied, run.folder)

    def check() -> None:
        if reason := run.interruption():
            raise Halt(cut_short("the snapshot for `undo`", reason, run.job.timeout))

    def take() -> Listing:
        with opened(home, scope.root) as archive:
            return before_run(archive, scope, run.job.name, run.record.id, check)

    try:
        try:
            listing = take()
        except Damaged:
            remove_folder(str(archive_folder(home, scope.root)))
            run.note("the store for `undo` was damaged, so earlier runs can no longer be undone")
            listing = take()
    except OSError as error:
        text = f"nothing was started, as no snapshot for `undo` could be kept: {error}"
        raise Halt(fail(Cause.DISK, text, "make room on the disk, or set `undo: false`")) from None
    drop_unused(home, scope.root)
    if listing.overflow:
        beyond = counted(len(listing.overflow), "folder")
        run.note(f"`undo` covers {MOST_PATHS:,} files, which left out {beyond} deep in the workdir")
    return scope


@contextlib.contextmanager
def _pulse(folder: JobFolder) -> Iterator[None]:
    """The file's time says how long the runner lived. What changed later may be a person's work."""
    over = threading.Event()

    def beat() -> None:
        while not over.wait(PULSE_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(folder.workspace)

    (thread := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _close(
    folder: JobFolder, applied: Applied, space: Workspace, record: Record, died: float | None
) -> Record:
    """It never raises: the run's own verdict and cost must still be recorded."""
    scope, tree, mask = space.scope, space.tree, Secrets.of(applied.job).redact
    changed, notes = Changed(space.job, scope.root if scope else ""), []
    if tree:
        try:
            _commit(folder, applied, space)
            keep_only_commits(applied, tree)
        except (GitError, OSError) as error:
            notes.append(f"its work could not be committed, and is in {tree.path}: {error}")
            tree = None
    if scope:
        try:
            with opened(applied.home, scope.root) as archive:
                changes, made = after_run(archive, scope, space.job, record.id, died)
                changed = _counted(changed, differences(changes, archive.contents), mask)
                changed = changed._replace(commits=tuple(made))
        except (OSError, Damaged) as error:
            notes.append(f"its changes could not be taken: {error}")
            changed = changed._replace(harmed=(Harmed(Harm.UNCOVERED, 1, (scope.root,)),))
    if tree:
        try:
            if commits := remove_worktree(applied, tree):
                changed = changed._replace(branch=tree.branch, commits=commits)
        except OSError as error:
            notes.append(f"its worktree could not be removed: {error}")
    subjects = tuple(one_line(mask(commit), 100) for commit in changed.commits[-MOST_COMMITS:])
    changed = changed._replace(commits=subjects, means=space.means, in_worktree=bool(space.tree))
    has_news = changed.files or changed.harmed or changed.commits
    return record._replace(
        changed=changed if has_news else None, notes=(*record.notes, *map(mask, notes))
    )


def _commit(folder: JobFolder, applied: Applied, space: Workspace) -> None:
    if space.tree and space.tree.git_folder:
        commit_rest(applied, space.tree, space.run_id)
        _save(folder, space._replace(tree=space.tree._replace(git_folder=None)))


def _clear_leftover(run: Run) -> None:
    """A worktree that its own run could not commit or remove. Its work is never thrown away."""
    if (last := _load(run.folder)) and last.tree and os.path.lexists(last.tree.path):
        try:
            _commit(run.folder, run.applied, last)
        except GitError as error:
            text = f"the work of run {last.run_id} still cannot be committed ({error})"
            raise GitError(
                text, f"take what you need from {last.tree.path}, and remove it"
            ) from None
        remove_worktree(run.applied, last.tree)


def _save(folder: JobFolder, space: Workspace) -> None:
    parts = {"scope": space.scope, "tree": space.tree}
    nested = {name: part._asdict() for name, part in parts.items() if part}
    write_json(folder.workspace, space._asdict() | nested, durable=True)


def _load(folder: JobFolder) -> Workspace | None:
    def build(fields: Fields) -> Workspace:
        scope, tree = fields["scope"], fields["tree"]
        return Workspace(
            fields["job"],
            fields["run_id"],
            tuple(fields["means"]),
            scope and Scope(**scope),
            tree and Worktree(**tree),
        )

    with contextlib.suppress(Damaged):
        return read_json(folder.workspace, build)
    return None
