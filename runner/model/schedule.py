"""Slot arithmetic. A slot is an instant, in seconds since the epoch. Nothing here reads a clock.

Clock changes follow Debian's cron: a skipped time runs right after the gap, a repeated time
runs once, and intervals of an hour or less keep their rhythm.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cronsim import CronSim

DAY = 24 * 60
WEEK = 7 * DAY
FIXED_MIDNIGHT = date(2001, 1, 1)
"""Where intervals are counted from. A Monday, so that whole weeks start on one."""
SEARCH_DAYS = 41 * 366
"""The rarest cron slot, 29 February on a given weekday, can be 40 years away."""


class Schedule(NamedTuple):
    """Times of day are minutes after midnight."""

    every: int | None = None
    """Minutes. Beside `at`, a whole number of days."""
    at: tuple[int, ...] = ()
    cron: str | None = None
    """Five fields, as Debian's cron reads them."""
    once: str | None = None
    """An ISO date and time on a whole minute; without an offset, in the schedule's zone."""
    days: tuple[int, ...] = ()
    """0 is Monday; empty is every day. Hours that cross midnight count to the day they start."""
    active_hours: tuple[int, int] | None = None
    timezone: str | None = None
    """None follows the machine's clock."""

    @property
    def zone(self) -> tzinfo | None:
        if self.timezone is None:
            return None
        from zoneinfo import ZoneInfo

        return ZoneInfo(self.timezone)

    @property
    def has_slots(self) -> bool:
        return bool(self.every or self.at or self.cron or self.once)

    @property
    def keeps_rhythm(self) -> bool:
        if self.cron:
            return any(field.startswith("*") for field in self.cron.split()[:2])
        return self.every is not None and self.every <= 60

    def local(self, instant: float) -> datetime:
        """The instant on the schedule's clock, with its offset."""
        return datetime.fromtimestamp(instant, self.zone).astimezone(self.zone)

    def instant(self, iso: str) -> int:
        """The instant of an ISO date and time, read on the schedule's clock if it has no offset."""
        moment = datetime.fromisoformat(iso)
        if moment.tzinfo:
            return int(moment.timestamp())
        return _instants(moment, self.zone, keeps_rhythm=False)[0]

    def is_active(self, minute: int) -> bool:
        if self.active_hours is None:
            return True
        start, end = self.active_hours
        return (minute - start) % DAY < ((end - start) % DAY or DAY)

    def is_active_at(self, instant: float) -> bool:
        local = self.local(instant)
        return self.is_active(local.hour * 60 + local.minute)

    def after(self, instant: float) -> Iterator[int]:
        """The slots later than `instant`, soonest first."""
        return self._walk(instant, 1)

    def up_to(self, instant: float) -> Iterator[int]:
        """The slots at or before `instant`, newest first."""
        return self._walk(instant, -1)

    def _walk(self, instant: float, step: int) -> Iterator[int]:
        if self.once:
            slot = self.instant(self.once)
            if (slot > instant) == (step > 0):
                yield slot
            return
        if not self.has_slots:
            return
        # A time skipped just before midnight runs on the next day, so start a day early.
        first = self.local(instant).date().toordinal() - step
        latest = None
        for ordinal in range(first, first + step * SEARCH_DAYS, step):
            if ordinal <= date(1970, 1, 2).toordinal():
                return
            slots = self.slots_on(date.fromordinal(ordinal))
            cut = bisect_right(slots, instant)
            for slot in slots[cut:] if step > 0 else reversed(slots[:cut]):
                if slot != latest:
                    yield slot
                latest = slot

    def slots_on(self, day: date) -> list[int]:
        minutes = self.minutes_on(day)
        if not minutes:
            return []
        zone, midnight = self.zone, datetime.combine(day, time())
        start = int(midnight.replace(tzinfo=zone).timestamp())
        last_minute = datetime.combine(day, time(23, 59, fold=1), zone)
        if last_minute.timestamp() - start == (DAY - 1) * 60:
            return [start + minute * 60 for minute in minutes]
        walls = (midnight + timedelta(minutes=minute) for minute in minutes)
        return sorted({slot for wall in walls for slot in _instants(wall, zone, self.keeps_rhythm)})

    def minutes_on(self, day: date) -> Sequence[int]:
        """The wall-clock times of one calendar day's slots, in order."""
        if self.cron:
            fields = parse_cron(self.cron)
            if day.month not in fields.months or not fields.match_day(day):
                return ()
        times = self.times_of_day(day)
        cut = bisect_left(times, self.active_hours[0]) if self.active_hours else 0
        early = times[:cut] if self._includes(day - timedelta(days=1)) else ()
        return (*early, *(times[cut:] if self._includes(day) else ()))

    def times_of_day(self, day: date) -> Sequence[int]:
        """The day's times if no rule about days excluded it."""
        if self.every and self.drifts:
            elapsed = (day - FIXED_MIDNIGHT).days * DAY
            return range(-elapsed % self.every, DAY, self.every)
        return _daily_times(self)

    @property
    def drifts(self) -> bool:
        """Whether the times differ from day to day, as with `every: 7m`."""
        return bool(self.every and DAY % self.every and self.every % DAY and not self.active_hours)

    def _includes(self, day: date) -> bool:
        if self.days and day.weekday() not in self.days:
            return False
        if not self.every or self.every % DAY:
            return True
        elapsed = (day - FIXED_MIDNIGHT).days
        if self.days and self.every % WEEK == 0:
            elapsed -= day.weekday()
        return elapsed * DAY % self.every == 0


@lru_cache(maxsize=4096)
def parse_cron(expression: str) -> "CronSim":
    """The expression's fields as sets. Raises cronsim's error for a bad one."""
    from cronsim import CronSim

    return CronSim(expression, datetime.combine(FIXED_MIDNIGHT, time()))


@lru_cache(maxsize=4096)
def _daily_times(schedule: Schedule) -> tuple[int, ...]:
    if schedule.cron:
        fields = parse_cron(schedule.cron)
        times = [hour * 60 + minute for hour in fields.hours for minute in fields.minutes]
    elif schedule.at or not schedule.every:
        times = list(schedule.at)
    else:
        start = schedule.active_hours[0] if schedule.active_hours else 0
        times = [(start + gap) % DAY for gap in range(0, DAY, schedule.every)]
    return tuple(sorted(filter(schedule.is_active, times)))


def _instants(wall: datetime, zone: tzinfo | None, keeps_rhythm: bool) -> list[int]:
    """When a wall-clock time is served: usually once, but not where the clocks change."""
    first, second = (int(wall.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
    if first < second:
        return [first, second] if keeps_rhythm else [first]
    if first == second:
        return [first]
    return [] if keeps_rhythm else _instants(wall + timedelta(minutes=1), zone, keeps_rhythm)[:1]
