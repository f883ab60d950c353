"""Waiting for a busy agent. No lock is held meanwhile, and the run's `timeout` has not begun."""

import math

from runner.model.endings import cut_short
from runner.model.text import roughly
from runner.model.verdict import Halt
from runner.process.run import Run

LOOK_SECONDS = 1


class Patience:
    """It lasts as long as `catch_up` allows, and never into the next slot."""

    def __init__(self, run: Run) -> None:
        job, record, self._run = run.job, run.record, run
        due = min(record.started, record.slot + job.jitter) if record.slot else record.started
        following = next(run.applied.upcoming(record.started), math.inf)
        allowed = math.inf if job.catch_up is True else job.catch_up
        self._until = min(due + allowed, following, run.applied.ends or math.inf)
        self._since: float | None = None

    @property
    def has_waited(self) -> bool:
        return self._since is not None

    def waits(self) -> bool:
        """Lets a moment pass. False if there is none left."""
        run, now = self._run, self._run.clock.now()
        if reason := run.interruption():
            raise Halt(cut_short("the wait for the busy agent", reason, run.job.timeout))
        if not self.lasts(now):
            return False
        self._since = self._since or now
        run.clock.sleep(LOOK_SECONDS)
        run.start_clock()
        return True

    def lasts(self, now: float) -> bool:
        is_active = self._run.record.is_by_hand or self._run.job.schedule.is_active_at(now)
        return now < self._until and is_active

    def note(self) -> None:
        if self._since is not None:
            waited = roughly(self._run.clock.now() - self._since)
            self._run.note(f"waited {waited} for the busy agent")
