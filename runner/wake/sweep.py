"""The watchdog's round: start what is owed, and report what no wake of its own could."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from runner.model import slots
from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.clock import Clock, in_zone_of
from runner.model.notice import Notice
from runner.model.record import Hold, new_record
from runner.model.text import local_time
from runner.model.triggers import answer_in
from runner.model.verdict import fail
from runner.notices.broken_folder import report_unloadable, report_unwritable
from runner.notices.delivery import deliver_waiting, post
from runner.notices.policy import is_news, question_notice, told
from runner.store.applied import (
    APPLY_LOCK_NAME,
    Listing,
    job_is_lost,
    listing_of,
    load_applied,
    load_deleted,
)
from runner.store.controls import load_hold
from runner.store.files import Damaged, read_text
from runner.store.folder import JobFolder, locked
from runner.store.history import add_record
from runner.store.outbox import has_waiting
from runner.store.queue import load_queue
from runner.store.recovery import readable_index
from runner.store.secrets import Secrets
from runner.store.state import load_state, prepare_to_write, save_state
from runner.wake.conclude import conclude_dead_run
from runner.wake.lost import recovered_index
from runner.wake.starting import in_batches, start_together
from runner.wake.wake import next_work


class _NotStarted(Exception):
    """The scheduler's reason."""


_EXPECTED = (Damaged, OSError, _NotStarted)


def sweep(
    home: Path,
    clock: Clock,
    wanted: Callable[[Listing], bool] = lambda listing: listing.watched,
    on_problem: Callable[[str], None] = lambda problem: print(problem, file=sys.stderr),
) -> bool:
    """One job's trouble never keeps the others from their turn. Returns false if there was any."""
    listings, troubled = recovered_index(home).jobs, []

    @contextlib.contextmanager
    def telling_trouble(name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            troubled.append(name)
            on_problem(f"{name}: {error if isinstance(error, _EXPECTED) else repr(error)}")

    due = []
    for name, listing in listings.items():
        with telling_trouble(name):
            if wanted(listing) and not clock.quitting:
                due += _if_due(name, JobFolder(listing.folder), home, clock)
    for batch in in_batches(due):
        failed = {} if clock.quitting else start_together(batch)
        for applied in batch:
            if reason := failed.get(name := applied.job.name):
                folder = JobFolder(listings[name].folder)
                with telling_trouble(name), _tending(folder, applied, clock):
                    _report_not_started(folder, applied, reason, clock.now())
                    raise _NotStarted(reason)
    for folder in _unlisted_neighbours(listings.values()):
        with contextlib.suppress(Damaged, OSError):
            _bury_deleted(folder, home, wanted, clock)
    return not troubled


def _if_due(name: str, folder: JobFolder, home: Path, clock: Clock) -> list[Applied]:
    """Tends the job, and returns it if it is to be started."""
    try:
        applied = load_applied(folder)
        if applied is None and _is_lost(name, folder, home):
            raise job_is_lost(folder.job)
    except (Damaged, OSError) as error:
        report_unloadable(name, home, str(error), clock.now())
        raise
    if applied is None:
        return []
    with _tending(folder, applied, clock):
        return [applied] if _tend(folder, applied, clock) else []


@contextlib.contextmanager
def _tending(folder: JobFolder, applied: Applied, clock: Clock) -> Iterator[None]:
    with in_zone_of(applied.recorded.environment):
        try:
            yield
        except OSError as error:
            report_unwritable(folder, applied, error, clock.now())
            raise


def _is_lost(name: str, folder: JobFolder, home: Path) -> bool:
    """During an apply, a job is listed before its `job.json` comes and after it has gone."""
    with locked(home / APPLY_LOCK_NAME, wait=0) as no_apply:
        return no_apply and name in readable_index(home).jobs and not folder.job.exists()


def _unlisted_neighbours(listings: Iterable[Listing]) -> list[JobFolder]:
    """Where deleted jobs are, as long as their `state_dir` is in use."""
    listed, found = {Path(listing.folder) for listing in listings}, set[Path]()
    for state_dir in {path.parent for path in listed}:
        with contextlib.suppress(OSError):
            found.update(state_dir.iterdir())
    return [JobFolder(path) for path in sorted(found - listed)]


def _bury_deleted(
    folder: JobFolder, home: Path, wanted: Callable[[Listing], bool], clock: Clock
) -> None:
    """No wake of its own will end what a deleted job's dead run left running."""
    applied = load_deleted(folder)
    if applied is None or Path(applied.home) != home or clock.quitting:
        return
    listing = listing_of(str(folder.path), applied)
    if not (wanted(listing) and load_state(folder, applied.job.schedule).running):
        return
    with in_zone_of(applied.recorded.environment), locked(folder.lock, wait=0) as held:
        if held and not folder.job.exists():
            conclude_dead_run(folder, applied, clock)


def _tend(folder: JobFolder, applied: Applied, clock: Clock) -> bool:
    """Returns whether it is to be started."""
    schedule = applied.job.schedule
    if load_state(folder, schedule).running or has_waiting(folder):
        with locked(folder.lock, wait=0) as held:
            if not held:
                return False
            conclude_dead_run(folder, applied, clock)
            deliver_waiting(folder, applied, Secrets.of(applied.job), clock.now())
    if (hold := load_hold(folder)) and hold.awaits_answer:
        _ask_again(folder, applied, hold, clock.now())
    wait = next_work(folder, applied, load_state(folder, schedule), clock.now())
    return wait is not None and wait < 60 and applied.job.enabled


def _ask_again(folder: JobFolder, applied: Applied, hold: Hold, now: float) -> None:
    with locked(folder.lock, wait=0) as held:
        state = prepare_to_write(folder, applied.job.schedule) if held else None
        if not state or not is_news(state.alerts, Cause.QUESTION, now):
            return
        if not answer_in(load_queue(folder)):
            report = read_text(folder.run(hold.run_id).report) if hold.run_id else None
            post(folder, applied.job, question_notice(applied.job, hold, report))
            alerts = told(state.alerts, Cause.QUESTION, now, failure=False)
            save_state(folder, state._replace(alerts=alerts))
            deliver_waiting(folder, applied, Secrets.of(applied.job), now)


def _report_not_started(folder: JobFolder, applied: Applied, reason: str, now: float) -> None:
    """The slot stays owed, so `status` goes on calling the job late."""
    with locked(folder.lock, wait=0) as held:
        if not held:
            return
        state = prepare_to_write(folder, applied.job.schedule)
        debt = slots.owed(applied, state, now)
        if not ((debt or load_queue(folder)) and is_news(state.alerts, Cause.NOT_STARTED, now)):
            return
        what = f"missed the slot of {local_time(debt.slot)}" if debt else "could not be started"
        record = new_record(now).ending(fail(Cause.NOT_STARTED, f"{what}: {reason}"), now)
        post(folder, applied.job, Notice.about(applied.job, record))
        add_record(folder, record._replace(is_aside=True, slot_stays_owed=True))
        alerts = told(state.alerts, Cause.NOT_STARTED, now, failure=True)
        save_state(folder, state._replace(alerts=alerts))
        deliver_waiting(folder, applied, Secrets.of(applied.job), now)
