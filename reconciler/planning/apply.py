"""Carrying out a plan. Killed at any point, it leaves a state that the next plan can read."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from problems import Problem
from reconciler.errors import CannotProceed
from reconciler.planning.backup import back_up
from reconciler.planning.changes import Batch, Installed, batches_of
from reconciler.planning.folders import FolderChanges, folder_of
from reconciler.planning.interpreter import interpreter_problem
from reconciler.planning.plan import Plan
from reconciler.planning.renames import tied_to
from reconciler.planning.whereabouts import Whereabouts, disk_of, whereabouts
from renderers import scheduler_named
from renderers.entry import PREFIX
from renderers.scheduler import SchedulerError
from runner.notices import keep_guard
from runner.store import (
    APPLY_LOCK_NAME,
    Index,
    JobFolder,
    Listing,
    listing_of,
    locked,
    make_folder,
    save_index,
)
from runner.wake.control import withdraw
from runner.workers import worker_for

LOCK_SECONDS = 300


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
    if any(change.after for change in plan.changes) and (why := interpreter_problem()):
        raise CannotProceed(f"Nothing was changed: {why}.")
    if problem := next(_unfit_agents(plan), None):
        raise CannotProceed(f"Nothing was changed: {problem}.")
    for name, left in plan.checks.items():
        scheduler_named(name).change([], [left])
    plan, postponed = _without_busy_renames(plan)
    pending = _change(plan) if plan.changes else set()
    index = _index_after(plan, pending)
    if index != plan.old_index or plan.changes:
        save_index(plan.home, index)
        keep_guard(plan.home, plan.now)
    _forget_former_upstreams(plan)
    return pending | postponed


def _forget_former_upstreams(plan: Plan) -> None:
    """What one job left for a follower must not pass for the work of its new upstream."""
    new_names = {source.job: job for job, source in plan.renames.items()}
    for job, before, after in plan.changes:
        was, folder = plan.renames.get(job, before), folder_of(after)
        former = was and was.applied and was.applied.job.after
        applied = after.applied if after else None
        if former and folder and applied and applied.job.after != new_names.get(former, former):
            withdraw(folder, applied, time.time())


def _unfit_agents(plan: Plan) -> Iterator[Problem]:
    """Not part of the plan, which starts nothing that the file names. A `wrap` may be slow."""
    by_program = {}
    for applied in (change.after.applied for change in plan.changes if change.after):
        if applied and not applied.job.wrap and (name := worker_for(applied.job).agent_program()):
            by_program[applied.recorded.programs.get(name), applied.job.sandbox] = applied
    for applied in by_program.values():
        yield from worker_for(applied.job).obstacles(applied)


def _without_busy_renames(plan: Plan) -> tuple[Plan, set[str]]:
    """A run keeps its folder, so its job stays as it is, with the others of its swap or chain."""
    busy = {job for job, source in plan.renames.items() if _is_busy(job, source)}
    if not busy:
        return plan, busy
    tied = tied_to(busy, ((old, plan.desired[job]) for job, old in plan.renames.items()))
    waiting = [change for change in plan.changes if change.job in tied]
    changing = {change.job for change in waiting}
    desired = {job: after for job, after in plan.desired.items() if job not in changing}
    rest = plan._replace(
        config=plan.config._replace(digest=""),
        desired=desired | {before.job: before for _, before, _ in waiting if before},
        changes=[change for change in plan.changes if change.job not in tied],
        renames={job: source for job, source in plan.renames.items() if job not in tied},
    )
    return rest, changing


def _is_busy(job: str, source: Installed) -> bool:
    """A run of the job that it follows will look for it under its old name."""
    names = filter(None, (job, source.job, source.applied and source.applied.job.after))
    place = folder_of(source)
    folders = [JobFolder(place.path.with_name(name)) for name in names] if place else []
    return any(folder.lock.exists() and folder.is_locked() for folder in folders)


def _change(plan: Plan) -> set[str]:
    batches, touched = batches_of(plan.changes), list[str]()
    backup = back_up(plan.home, plan.changes, plan.now)
    folders, pending = FolderChanges(plan), set[str]()
    # First, so that whatever happens next, the next plan knows where to look.
    schedulers = tuple(sorted({*plan.old_index.left_behind, *batches}))
    jobs = _listings(plan) | plan.old_index.jobs
    meanwhile = Index(jobs, _other_digests(plan), schedulers, _state_dirs(plan))
    save_index(plan.home, meanwhile._replace(disks=plan.old_index.disks))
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
        if backup:
            shutil.rmtree(backup, ignore_errors=True)
        raise CannotProceed(f"{cause}\nEverything is as it was before.") from error
    return pending


def _install(name: str, batch: Batch) -> set[str]:
    scheduler = scheduler_named(name)
    pending = scheduler.change(list(batch.new.values()), batch.gone)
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
        for installed in (*plan.others, *plan.desired.values())
        if installed.marker and installed.applied
    }


def _state_dirs(plan: Plan) -> tuple[str, ...]:
    markers = (change.before.marker for change in plan.changes if change.before)
    left = {Path(marker.folder).parent for marker in markers if marker}
    elsewhere = (str(place) for place in left if not place.is_relative_to(plan.home))
    return tuple(sorted({*plan.old_index.state_dirs, *elsewhere}))


def _other_digests(plan: Plan) -> dict[str, str]:
    return {
        file: old for file, old in plan.old_index.digests.items() if file != str(plan.config.path)
    }


def _index_after(plan: Plan, pending: set[str]) -> Index:
    jobs = _listings(plan)
    # Another file's job stays listed even while its folder cannot be read.
    dropped = {*plan.desired, *(before.job for _, before, _ in plan.changes if before)}
    disks = dict(plan.old_index.disks)
    jobs |= {
        job: listing
        for job, listing in plan.old_index.jobs.items()
        if job not in jobs and job not in dropped and listing.file != str(plan.config.path)
        if not (plan.prune and whereabouts(listing.file, disks) is Whereabouts.GONE)
    }
    disks[str(plan.config.path)] = disk_of(plan.config.path)
    files = {listing.file for listing in jobs.values()}
    digests = _other_digests(plan) | {str(plan.config.path): plan.config.digest}
    waiting = {c.before.scheduler for c in plan.changes if c.before and c.before.job in pending}
    return Index(
        jobs,
        {file: digest for file, digest in digests.items() if file in files},
        tuple(sorted({*waiting, *plan.unreachable})),
        state_dirs=_state_dirs(plan),
        disks={file: disk for file, disk in disks.items() if file in files},
    )
