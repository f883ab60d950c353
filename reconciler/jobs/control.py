"""Running, pausing, resuming and stopping an applied job."""

import contextlib
import math
import subprocess
import time
from collections.abc import Callable

from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import AppliedJob
from reconciler.planning.desired import runner_command
from runner.model import Clock, local_time, slots
from runner.store import (
    NOT_FINISHED,
    Damaged,
    Hold,
    JobFolder,
    Line,
    Request,
    asking_to_stop,
    load_applied,
    load_hold,
    load_request,
    load_state,
    locked,
    logged,
    new_run_id,
    read_status,
    remove,
    save_hold,
    save_request,
    save_state,
)
from runner.wake.conclude import conclude_dead_run
from runner.wake.sweep import start_through_scheduler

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
    python, environment = job.applied.start[0], job.applied.recorded.environment
    command = runner_command(str(job.folder.path), python)
    request, quiet = load_request(job.folder, time.time()), subprocess.DEVNULL
    # Its own session, or Ctrl+C would reach it first and be recorded as a shutdown.
    runner = subprocess.Popen(
        command,
        env=dict(environment),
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
        if request is None or not _has_ended(job, request.run_id):
            return False
        return current_run(job.folder) is not None or not job.folder.is_locked()

    try:
        _wait(is_over, math.inf)
    except KeyboardInterrupt:
        if stop(job.folder) is None:
            runner.terminate()
            raise


def current_run(folder: JobFolder) -> str | None:
    line = read_status(folder)
    return line.run_id if line and line.summary == NOT_FINISHED and folder.is_locked() else None


def start_run(job: AppliedJob, start: Starter = through_scheduler, *, force: bool = False) -> str:
    """Ask for a run and see it begin. Returns its id."""
    with job.on_its_clock():
        _refuse_if_unable(job, needs_entry=start is through_scheduler)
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
    status = read_status(job.folder)
    if not (status and status.run_id == request.run_id) and not logged(job.folder, request.run_id):
        raise CannotProceed(f"{job.name} was run or paused by someone else at the same moment.")
    return request.run_id


def wait_for_run(job: AppliedJob, run_id: str, start: Starter = through_scheduler) -> Line:
    while not _wait(lambda: _has_ended(job, run_id), 1):
        if not job.folder.is_locked() and not _has_ended(job, run_id):
            # Its runner died. Another wake ends what it left running and records that.
            start(job)
            _wait(lambda: _has_ended(job, run_id), START_SECONDS)
            break
    line = logged(job.folder, run_id) or read_status(job.folder)
    if line is None or line.run_id != run_id:
        raise CannotProceed(f"Run {run_id} left no line in {job.folder.path}. Is the disk full?")
    return line


def pause(job: AppliedJob) -> bool:
    """False if the job was held already."""
    if load_hold(job.folder):
        return False
    try:
        save_hold(job.folder, Hold("PAUSED", f"paused by hand at {local_time(time.time())}"))
    except OSError:
        job.folder.hold.touch(0o600)  # an empty one holds too, and fits on a full disk
    return True


def resume(job: AppliedJob) -> bool:
    """False if the job was not held. The slots that passed meanwhile are not made up."""
    if not load_hold(job.folder):
        return False
    schedule = job.applied.job.schedule
    # With no run going, the lock is held only while notices are sent, such as the pause's own.
    wait = 0 if current_run(job.folder) else STOP_SECONDS
    with locked(job.folder.lock, wait=wait) as held, job.on_its_clock():
        if held:
            state = load_state(job.folder, schedule)._replace(failures=0)
            if (slot := next(schedule.up_to(time.time()), None)) is not None:
                state = slots.settle(schedule, state, slot)
            save_state(job.folder, state)
        remove(job.folder.hold)
    return True


def stop(folder: JobFolder) -> Line | None:
    """The last line of the run that was going, or None if none was. A deleted job has runs too."""
    if (run_id := current_run(folder)) is None:
        return _bury(folder)
    with asking_to_stop(folder, run_id):
        if not _wait(lambda: current_run(folder) != run_id, STOP_SECONDS):
            raise CannotProceed(f"Run {run_id} was asked to stop, but is still going.")
    return logged(folder, run_id) or read_status(folder)


def _bury(folder: JobFolder) -> Line | None:
    """What a dead runner started is still going, and the user wants it ended."""
    with contextlib.suppress(Damaged), locked(folder.lock, wait=0) as held:
        applied = load_applied(folder) if held else None
        if applied and (state := load_state(folder, applied.job.schedule)).running:
            conclude_dead_run(folder, applied, state, Clock())
            return read_status(folder)
    return None


def _refuse_if_unable(job: AppliedJob, *, needs_entry: bool) -> None:
    name, applied = job.name, job.applied
    if hold := load_hold(job.folder):
        raise CannotProceed(f"{name} is {hold.reason}. `heartbeats resume {name}` releases it.")
    if applied.ends and slots.has_ended(applied, time.time()):
        raise CannotProceed(f"{name} ended at {local_time(applied.ends)}. Change its `until`.")
    if needs_entry and not applied.job.enabled:
        raise CannotProceed(f"{name} has `enabled: false`. To run it anyway, add --foreground.")
    if run_id := current_run(job.folder):
        raise CannotProceed(
            f"{name} is running already (run {run_id}). "
            f"Follow it with `heartbeats logs {name} -f`, or end it with `heartbeats stop {name}`."
        )


def _has_ended(job: AppliedJob, run_id: str) -> bool:
    """Its notices may still be on their way, but everything about it has been stored."""
    running = load_state(job.folder, job.applied.job.schedule).running
    return not (running and running.id == run_id) and logged(job.folder, run_id) is not None


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, POLL_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.2, 0.25)
    return True
