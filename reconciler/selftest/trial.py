"""The selftest's steps. Each goes through the code that serves the user's own jobs."""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from reconciler.config.config import Config
from reconciler.config.home import is_keeping_time
from reconciler.config.load import parse
from reconciler.errors import CannotProceed, explanation
from reconciler.jobs import control
from reconciler.jobs.lookup import AppliedJob, open_job
from reconciler.planning.apply import apply, sole_applier
from reconciler.planning.plan import Plan, make_plan
from reconciler.selftest.file import EVERY_MINUTES, TestFile
from renderers import scheduler_named
from renderers.entry import PREFIX
from renderers.scheduler import SchedulerError
from runner.model import (
    CHAT,
    ON_TIME,
    WATCHDOG,
    Cause,
    Clock,
    Record,
    Schedule,
    Word,
    duration,
    local_time,
    one_line,
)
from runner.store import Damaged, JobFolder, lines_back, load_state, locked, make_folder, replace
from runner.wake.starting import start_through_scheduler
from runner.wake.sweep import sweep
from runner.workers import worker_for

LEAD_SECONDS = 5
"""The least time that a scheduler gets between a change and the slot."""
POLL_SECONDS = 0.25
PENDING_TRIES = 15
EXPLAINED_BY_LOGS = (
    Cause.EXIT,
    Cause.NOT_OK,
    Cause.NO_RECEIPT,
    Cause.BAD_RECEIPT,
    Cause.CLI,
    Cause.API,
)


class Failed(Exception):
    """A step showed that jobs would not work here."""

    def __init__(self, what: str, fix: str) -> None:
        super().__init__(what)
        self.fix = fix


@contextlib.contextmanager
def sole_selftest(home: Path) -> Iterator[None]:
    make_folder(home)
    with locked(home / "selftest.lock", wait=0) as held:
        if not held:
            raise CannotProceed("Another `heartbeats selftest` is running. Let it finish first.")
        yield


class Trial:
    def __init__(self, file: TestFile) -> None:
        self.file, self.home, self.clock = file, file.home, Clock()
        self.entry = PREFIX + file.name
        self.folder = JobFolder(file.path.with_name("jobs") / file.name)
        self.keeps_time = file.scheduler == "builtin" and not is_keeping_time(file.home)
        self._keeps_evidence = False

    def proposal(self) -> Plan:
        make_folder(self.file.workdir)
        try:
            return self._plan(parse(self.file.text(0), self.file.path))
        finally:
            with contextlib.suppress(OSError):  # Only if empty: a failed test's files stay.
                self.file.workdir.rmdir()
                self.file.path.parent.rmdir()

    def install(self) -> None:
        """Its first slot is as far off as can be, since a run also serves a slot that it meets."""
        self.remove()
        make_folder(self.file.workdir)
        self._aim((EVERY_MINUTES - 1) * 60 - LEAD_SECONDS)

    def entries(self) -> list[str]:
        return sorted(PREFIX + job for job in scheduler_named(self.file.scheduler).read())

    def run_on_request(self) -> Record:
        job = open_job(self.folder)
        try:
            run_id = control.start_run(job, self._start)
        except CannotProceed:
            # A runner that crashes says so before it has read the request.
            if record := self._latest():
                return record
            waited = duration(control.START_SECONDS)
            raise self._not_started(
                f"took the order to start {self.entry}, but nothing ran within {waited}"
            ) from None
        return control.wait_for_run(job, run_id, self._start)

    def bring_slot_forward(self) -> int:
        """To the next minute that the scheduler can still meet. Returns that slot."""
        lead = LEAD_SECONDS
        while (slot := self._aim(lead)) - self.clock.now() < LEAD_SECONDS / 2:
            lead *= 2
        return slot

    def run_by_itself(self, slot: int, on_wait: Callable[[float], None]) -> Record:
        """`on_wait` is told, again and again, how many seconds are left until the slot."""
        earlier = self._latest()
        while (left := slot - self.clock.now()) > 0:
            if left > 1:
                earlier = self._latest()
            on_wait(left)
            self.clock.sleep(min(left, POLL_SECONDS))
        on_wait(0)
        if self.keeps_time:
            sweep(self.home, self.clock, lambda at: at.file == str(self.file.path), self._refused)
        # Counted in polls, so that time asleep is not held against the scheduler.
        for _ in range(int(ON_TIME / POLL_SECONDS)):
            record = self._latest()
            if record and not (earlier and record.id == earlier.id):
                return control.wait_for_run(open_job(self.folder), record.id, self._start)
            self.clock.sleep(POLL_SECONDS)
        due = local_time(slot, "%H:%M")
        raise self._not_started(
            f"holds {self.entry}, but did not start it at {due} or in the {duration(ON_TIME)} after"
        )

    def as_shown(self, record: Record) -> Record:
        """`heartbeats logs` will not know the job once it has been removed."""
        if record.cause not in EXPLAINED_BY_LOGS:
            return record
        return record._replace(fix=f"see {self.folder.run(record.id).transcript}")

    def require_ok(self, record: Record) -> None:
        if record.word == Word.OK:
            return
        self._keeps_evidence = True
        alone = ", or add --no-agent to test the scheduler alone" if self.file.with_agent else ""
        fix = f"do as the line says{alone}. The run's files are kept in {self.folder.path}"
        if record.cause == Cause.SIGN_IN:
            fix = self._sign_in_fix()
        what = f"{self.file.scheduler} started {self.entry}, but the run ended in {record.word}"
        raise Failed(what, fix)

    def remove(self) -> None:
        """Also whatever an abandoned selftest has left."""
        root = self.file.path.parent
        folders = [JobFolder(path) for path in root.glob("jobs/*")]
        try:
            self._stop(folders)
            self._converge(Config(self.file.path, {}, scheduler=self.file.scheduler), folders)
            # One may have begun meanwhile. Without its `job.json`, no other can.
            self._stop(folders)
        except (CannotProceed, SchedulerError, Damaged, OSError) as error:
            raise CannotProceed(
                f"{explanation(error)}\n{self.entry} may still be in {self.file.scheduler}. It "
                "starts no run after its hour is up. To remove it, run `heartbeats selftest` "
                f'again, or `heartbeats destroy -f "{self.file.path}"`.'
            ) from error
        for folder in folders:
            with locked(folder.lock, wait=control.STOP_SECONDS):
                pass  # Its runner may still be sending a notice.
        if not self._keeps_evidence:
            shutil.rmtree(root, ignore_errors=True)

    def _latest(self) -> Record | None:
        return load_state(self.folder, None).latest

    def _aim(self, lead: float) -> int:
        minutes = Schedule(every=1)
        slot = next(minutes.after(self.clock.now() + lead))
        text = self.file.text(minutes.local(slot).minute)
        replace(self.file.path, text)
        self._converge(parse(text, self.file.path), [])
        return slot

    def _converge(self, config: Config, to_stop: list[JobFolder]) -> None:
        """launchd leaves an entry alone for as long as its last wake is still ending."""
        for _ in range(PENDING_TRIES):
            with sole_applier(self.home):
                found = self._plan(config)
                if not found.changes or not apply(found):
                    return
            self._stop(to_stop)
            self.clock.sleep(1)
        raise CannotProceed(f"{self.entry} is still running, so its entry cannot be changed.")

    def _plan(self, config: Config) -> Plan:
        """The watchdog and the chat serve the user's jobs, so their drift is not ours to repair."""
        found = make_plan(config, self.home, self.clock.now())
        return found._replace(
            changes=[each for each in found.changes if each.job not in (WATCHDOG, CHAT)]
        )

    def _stop(self, folders: list[JobFolder]) -> None:
        for folder in folders:
            control.stop(folder)

    def _start(self, job: AppliedJob) -> None:
        if problem := start_through_scheduler(job.applied):
            self._refused(problem)

    def _refused(self, problem: str) -> None:
        raise self._not_started(f"would not start {self.entry}: {problem}")

    def _not_started(self, what: str) -> Failed:
        scheduler, self._keeps_evidence = self.file.scheduler, True
        # launchd sends Python's own errors there.
        if said := next(lines_back([self.folder.runner_log]), None):
            what += f" (the last error in {self.folder.runner_log}: {one_line(said, 200)})"
        return Failed(
            f"{scheduler} {what}", scheduler_named(scheduler).if_not_starting(self.file.name)
        )

    def _sign_in_fix(self) -> str:
        job = open_job(self.folder).applied.job
        return worker_for(job).sign_in_fix(scheduler_named(self.file.scheduler).sign_in_hindrance)
