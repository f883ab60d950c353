"""Carrying out a plan. Killed at any point, it leaves a state that the next plan can read."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from reconciler.errors import CannotProceed
from reconciler.planning.backup import back_up
from reconciler.planning.changes import Change
from reconciler.planning.folders import FolderChanges
from reconciler.planning.interpreter import interpreter_problem
from reconciler.planning.plan import Plan
from renderers import scheduler_named
from renderers.entry import PREFIX, Entry
from renderers.scheduler import SchedulerError
from runner.store import (
    APPLY_LOCK_NAME,
    Index,
    Listing,
    listing_of,
    locked,
    make_folder,
    save_index,
)

LOCK_SECONDS = 300


class Batch(NamedTuple):
    """All that changes on one scheduler, by job."""

    old: dict[str, Entry]
    new: dict[str, Entry]


@contextlib.contextmanager
def sole_applier(home: Path) -> Iterator[None]:
    make_folder(home)
    with locked(home / APPLY_LOCK_NAME, wait=LOCK_SECONDS) as held:
        if not held:
            raise CannotProceed("Another `heartbeats apply` is still at work. Try again after it.")
        yield


def apply_shown(look: Callable[[], Plan], home: Path, shown_digest: str) -> set[str]:
    """Apply what the user said yes to, if that is still what would happen."""
    with sole_applier(home):
        plan = look()
        if plan.digest != shown_digest:
            raise CannotProceed(
                "The scheduler or the file changed after the plan was shown, so nothing was "
                "done. Look at the new plan."
            )
        return apply(plan)


def apply(plan: Plan) -> set[str]:
    """The caller is the sole applier. Returns the jobs whose entries wait for a run to end."""
    if plan.is_blocked:
        raise CannotProceed("Nothing was changed, because of the problems in the plan.")
    if any(change.after for change in plan.changes) and (why := interpreter_problem(plan.home)):
        raise CannotProceed(f"Nothing was changed: {why}.")
    pending = _change(plan) if plan.changes else set()
    index = _index_after(plan, pending)
    if index != plan.old_index or plan.changes:
        save_index(plan.home, index)
    return pending


def _change(plan: Plan) -> set[str]:
    batches, touched = _batches(plan.changes), list[str]()
    backup = back_up(plan.home, plan.changes, plan.now)
    folders, pending = FolderChanges(plan), set[str]()
    # First, so that whatever happens next, the next plan knows where to look.
    schedulers = tuple(sorted({*plan.old_index.left_behind, *batches}))
    jobs = _listings(plan) | plan.old_index.jobs
    save_index(
        plan.home, Index(jobs, _other_digests(plan), schedulers, state_dirs=_state_dirs(plan))
    )
    try:
        folders.make()
        # New entries go in before old ones come out, so that a move drops no slot.
        for scheduler in sorted(batches, key=lambda name: not batches[name].new):
            touched.append(scheduler)
            pending |= _install(scheduler, batches[scheduler])
    except (SchedulerError, OSError, CannotProceed, KeyboardInterrupt) as error:
        lost = [*_put_back(touched, batches), *folders.undo()]
        cause = str(error) or "Interrupted."
        if lost:
            where = f"Copies of what was there are in {backup}. " if backup else ""
            ending = f"{where}`heartbeats plan` shows what is left to do."
            raise CannotProceed("\n".join([cause, *lost, ending])) from error
        with contextlib.suppress(OSError):
            save_index(plan.home, plan.old_index)
        raise CannotProceed(f"{cause}\nEverything is as it was before.") from error
    return pending


def _batches(changes: Sequence[Change]) -> dict[str, Batch]:
    batches = defaultdict[str, Batch](lambda: Batch({}, {}))
    for job, before, after in changes:
        if before and after and (before.scheduler, before.entry) == (after.scheduler, after.entry):
            continue
        if before and before.entry:
            batches[before.scheduler].old[job] = before.entry
        if after and after.entry:
            batches[after.scheduler].new[job] = after.entry
    return batches


def _install(name: str, batch: Batch) -> set[str]:
    scheduler = scheduler_named(name)
    gone = [entry for job, entry in batch.old.items() if job not in batch.new]
    pending = scheduler.change(list(batch.new.values()), gone)
    held = scheduler.read()
    for job in sorted({*batch.old, *batch.new} - pending):
        if held.get(job) != batch.new.get(job):
            raise SchedulerError(f"{name} took the change to {PREFIX}{job} but does not show it.")
    return pending


def _put_back(touched: Sequence[str], batches: dict[str, Batch]) -> Iterator[str]:
    """Yields what could not be put back."""
    for name in reversed(touched):
        scheduler, (old, new) = scheduler_named(name), batches[name]
        try:
            held = scheduler.read()
            altered = [entry for job, entry in old.items() if held.get(job) != entry]
            added = [held[job] for job in new if job in held and job not in old]
            if altered or added:
                scheduler.change(altered, added)
        except SchedulerError as error:
            yield f"The old entries could not be put back: {error}"


def _listings(plan: Plan) -> dict[str, Listing]:
    return {
        installed.job: listing_of(installed.marker.folder, installed.applied)
        for installed in (*plan.unmanaged, *plan.desired.values())
        if installed.marker and installed.applied
    }


def _state_dirs(plan: Plan) -> tuple[str, ...]:
    markers = (change.before.marker for change in plan.changes if change.before)
    left = (str(Path(marker.folder).parent) for marker in markers if marker)
    return tuple(sorted({*plan.old_index.state_dirs, *left}))


def _other_digests(plan: Plan) -> dict[str, str]:
    return {
        file: old for file, old in plan.old_index.digests.items() if file != str(plan.config.path)
    }


def _index_after(plan: Plan, pending: set[str]) -> Index:
    jobs = _listings(plan)
    if not plan.prune:
        # Another file's job stays listed even while its folder cannot be read.
        dropped = {*plan.desired, *(change.job for change in plan.changes)}
        jobs |= {
            job: listing
            for job, listing in plan.old_index.jobs.items()
            if job not in jobs and job not in dropped and listing.file != str(plan.config.path)
        }
    files = {listing.file for listing in jobs.values()}
    digests = _other_digests(plan) | {str(plan.config.path): plan.config.digest}
    waiting = {c.before.scheduler for c in plan.changes if c.before and c.job in pending}
    return Index(
        jobs,
        {file: digest for file, digest in digests.items() if file in files},
        tuple(sorted({*waiting, *plan.unreachable})),
        state_dirs=_state_dirs(plan),
    )
