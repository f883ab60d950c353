"""What one wake must know about the earlier ones."""

from collections.abc import Mapping
from typing import NamedTuple

from runner.model.causes import Cause, Word
from runner.model.record import Event, Hold, HoldKind, Record, Release


class Alerts(NamedTuple):
    sent: Mapping[Cause, list[float]] = {}
    """When each cause was told, over the last day."""
    open: tuple[Cause, ...] = ()
    """The failures that were told and have not been followed by an OK."""
    attention: Mapping[str, float] = {}
    """When each call for attention was told, by a checksum of its summary."""


class State(NamedTuple):
    """All but `running` and `alerts` follows from the history."""

    settled: tuple[tuple[int, int], ...] = ()
    """First and last of each unbroken stretch of slots that were served or dropped.

    One high-water mark would silence the job after a clock that had jumped ahead was corrected.
    """
    last_slot: tuple[int, str] | None = None
    """The last settled slot, and what the wall clock called it then."""
    last: Record | None = None
    failed_work: Record | None = None
    """The last failure in the work, until work succeeds. A quiet run proves nothing about it."""
    retry: Record | None = None
    """The failed try of a slot that is to be tried again."""
    missed: Record | None = None
    """The last slots that passed without a run, and were not the job's status."""
    hindrance: Record | None = None
    """Why the watchdog could not start the job, until a run does start."""
    attention: Record | None = None
    """The last work that was done, if it asked for attention."""
    last_change: Record | None = None
    """The last run or undo that changed files."""
    failures: int = 0
    limit_resets: float | None = None
    ended: bool = False
    history_bytes: int = 0
    """How much of the history this takes in."""
    running: Record | None = None
    """The run in progress, whose slot is claimed; with no lock held, a run that died."""
    alerts: Alerts = Alerts()

    @property
    def latest(self) -> Record | None:
        return self.running or self.last

    def after(self, event: Event) -> "State":
        """Which slots the event settles is for `slots.settled_by` to say."""
        if isinstance(event, Hold):
            return self if event.kind == HoldKind.BY_HAND else self._replace(retry=None)
        if isinstance(event, Release):
            if self.retry and (self.retry.retry_at or 0) < event.at:
                self = self._replace(retry=None)
            return self if event.is_trial else self._replace(failures=0)
        if event.cause == Cause.NOT_STARTED:
            return self._replace(hindrance=event)
        if event.changed:
            self = self._replace(last_change=event)
        if event.is_aside:
            return self._replace(missed=event) if event.missed else self
        failures, failed_work = self.failures, self.failed_work
        if event.cause == Cause.DONE or (event.word == Word.OK and not failed_work):
            failures, failed_work = 0, None
        elif event.word == Word.FAIL:
            failures += event.counts_towards_pause
            if event.began_work and event.cause != Cause.STOPPED:
                failed_work = event
        limit_resets = event.limit_resets or self.limit_resets
        if limit_resets and event.cause == Cause.DONE:
            # The limit is over. A slot that waited for it is still not late.
            limit_resets = min(limit_resets, event.started)
        # Whoever has had the work done by hand does not want it done once more.
        retry = self.retry if event.is_by_hand and event.cause != Cause.DONE else None
        return self._replace(
            last=event,
            retry=event if event.retry_at else retry,
            hindrance=None,
            attention=event if event.attention else None if event.began_work else self.attention,
            failures=failures,
            failed_work=failed_work,
            limit_resets=limit_resets,
            ended=event.word == Word.ENDED,
        )
