"""Asking for a run or its end, and waiting for that."""

import contextlib
import math
import subprocess
import time
from collections.abc import Callable
from itertools import chain, islice

from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import AppliedJob
from runner.model import Answer, Record, new_run_id, runner_command
from runner.process import ssh_agent
from runner.store import (
    JobFolder,
    Request,
    asking_to_stop,
    load_request,
    load_state,
    recent_record,
    records_back,
    remove,
    save_request,
)
from runner.wake.control import bury, current_run, why_not_runnable
from runner.wake.starting import start_through_scheduler

POLL_SECONDS = 0.02
ASK_AGAIN_SECONDS = 3
"""A scheduler ignores a start while the last wake is still ending."""
START_SECONDS = 45
STOP_SECONDS = 30

Starter = Callable[[AppliedJob], None]


def through_scheduler(job: AppliedJob) -> None:
    if problem := start_through_scheduler(job.applied):
        raise CannotProceed(f"{job.name} could not be started: {problem}")


def in_foreground(job: AppliedJob) -> None:
    """The entry's own command, without the scheduler. Ctrl+C stops the run."""
    environment = job.applied.recorded.environment
    command = runner_command(str(job.folder.path), job.applied.start[0])
    request, quiet = load_request(job.folder, time.time()), subprocess.DEVNULL
    # Its own session, or Ctrl+C would reach it first and be recorded as a shutdown.
    runner = subprocess.Popen(
        command,
        env={**environment, **ssh_agent(environment)},
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )

    def is_over() -> bool:
        """The runner may go on to a slot that came meanwhile, which nobody here waits for."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            runner.wait(1)
            return True
        if request is None or not _has_ended(job.folder, request.run_id):
            return False
        return current_run(job.folder) is not None or not job.folder.is_locked()

    try:
        _wait(is_over, math.inf)
    except KeyboardInterrupt:
        if stop(job.folder) is None:
            runner.terminate()
            raise


def start_run(job: AppliedJob, start: Starter = through_scheduler, *, force: bool = False) -> str:
    """Ask for a run and see it begin. Returns its id."""
    with job.on_its_clock():
        needs_entry = start is through_scheduler
        if why := why_not_runnable(job.folder, job.applied, time.time(), needs_entry=needs_entry):
            raise CannotProceed(why)
        request = Request(new_run_id(time.time()), time.time(), force)
    save_request(job.folder, request)
    deadline = time.monotonic() + START_SECONDS
    try:
        while time.monotonic() < deadline:
            start(job)
            if _wait(lambda: load_request(job.folder, request.made) != request, ASK_AGAIN_SECONDS):
                break
    finally:
        if unserved := load_request(job.folder, request.made) == request:
            remove(job.folder.request)
    if unserved:
        raise CannotProceed(
            f"{job.name} did not start within {START_SECONDS} seconds. See `heartbeats status "
            f"{job.name}` and `heartbeats doctor`."
        )
    if not _record_of(job.folder, request.run_id):
        raise CannotProceed(f"{job.name} was run or paused by someone else at the same moment.")
    return request.run_id


def start_answered(job: AppliedJob, answer: Answer) -> str:
    """See the run begin that an answer sets off. Returns its id."""

    def served_by() -> Record | None:
        running = load_state(job.folder, None).running
        recent = chain([running] if running else [], islice(records_back(job.folder), 5))
        return next((record for record in recent if answer.id in record.triggers), None)

    deadline, problem = time.monotonic() + START_SECONDS, None
    while not problem and time.monotonic() < deadline:
        problem = start_through_scheduler(job.applied)
        if _wait(lambda: served_by() is not None, ASK_AGAIN_SECONDS) and (record := served_by()):
            return record.id
    why = problem or "see `heartbeats doctor`"
    raise CannotProceed(
        f"Your answer is kept, but {job.name} did not start ({why}). It goes on at its next wake."
    )


def wait_for_run(job: AppliedJob, run_id: str, start: Starter = through_scheduler) -> Record:
    while not _wait(lambda: _has_ended(job.folder, run_id), 1):
        if not job.folder.is_locked() and not _has_ended(job.folder, run_id):
            # Its runner died. Another wake ends what it left running and records that.
            start(job)
            _wait(lambda: _has_ended(job.folder, run_id), START_SECONDS)
            break
    if (record := _record_of(job.folder, run_id)) is None:
        raise CannotProceed(f"Run {run_id} left no line in {job.folder.path}. Is the disk full?")
    return record


def stop(folder: JobFolder, only: str | None = None) -> Record | None:
    """The run that was going, or None if none was. A deleted job has runs too.

    `only` is the id of the run that is meant. Any other is left alone.
    """
    run = current_run(folder)
    if only and (found := run or load_state(folder, None).running) and found.id != only:
        return None
    if run is None:
        return bury(folder)

    def has_stopped() -> bool:
        return _has_ended(folder, run.id) or not folder.is_locked()

    with asking_to_stop(folder, run.id):
        if not _wait(has_stopped, STOP_SECONDS):
            raise CannotProceed(f"Run {run.id} was asked to stop, but is still going.")
    return _record_of(folder, run.id)


def _record_of(folder: JobFolder, run_id: str) -> Record | None:
    running = load_state(folder, None).running
    return running if running and running.id == run_id else recent_record(folder, run_id)


def _has_ended(folder: JobFolder, run_id: str) -> bool:
    """Its notices may still be on their way, but everything about it has been stored."""
    running = load_state(folder, None).running
    return not (running and running.id == run_id) and recent_record(folder, run_id) is not None


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, POLL_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.2, 0.25)
    return True
