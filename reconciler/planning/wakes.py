"""From a schedule to the minutes at which a scheduler must wake the runner. Pure.

A plain schedule wakes at its slots and at no other time. Any other gets a wider pattern, and the
runner sorts out which wakes are slots.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache
from math import gcd
from typing import NamedTuple

from reconciler.planning.zones import offset, transitions
from renderers.entry import DAYS, MONTHS, WEEKDAYS, Pattern
from runner.model import DAY, FIXED_MIDNIGHT, WEEK, Schedule, parse_cron


class Dates(NamedTuple):
    days: tuple[int, ...] = DAYS
    months: tuple[int, ...] = MONTHS
    weekdays: tuple[int, ...] = WEEKDAYS


Timetable = defaultdict[Dates, set[int]]
"""Minutes after midnight, by the dates that have them."""


class Wakes(NamedTuple):
    local: tuple[Pattern, ...]
    second_pass: tuple[Pattern, ...]


def wakes_for(schedule: Schedule, now: float, clocks: Sequence[tzinfo | None] = (None,)) -> Wakes:
    """`clocks` are the zones that the scheduler may be going by."""
    local, second_pass = Timetable(set), Timetable(set)
    for clock in clocks:
        if schedule.once:
            slot = schedule.instant(schedule.once)
            wall = datetime.fromtimestamp(slot, clock)
            local[Dates((wall.day,), (wall.month,))].add(_minute(wall))
            if wall.fold:
                _add_yearly(second_pass, datetime.fromtimestamp(slot, UTC))
            continue
        own, differences = _timetable(schedule), _differences(schedule.zone, clock, now)
        for difference in differences:
            _add_shifted(local, own, difference)
        for instant in _after_gaps(schedule, own, now):
            if not _has(local, wall := datetime.fromtimestamp(instant, clock)):
                _add_yearly(local, wall)
        if schedule.keeps_rhythm or differences != {0}:
            for instant in _repeated_minutes(clock, now):
                if _has(local, datetime.fromtimestamp(instant, clock)):
                    _add_yearly(second_pass, datetime.fromtimestamp(instant, UTC))
    return Wakes(_patterns(local), _patterns(second_pass))


def _timetable(schedule: Schedule) -> Timetable:
    """On the schedule's own clock."""
    times: Sequence[int] = schedule.times_of_day(FIXED_MIDNIGHT)
    if schedule.every and schedule.drifts:
        times = range(0, DAY, gcd(schedule.every, DAY))
    weekly = schedule.every and schedule.every % WEEK == 0
    weekdays = schedule.days or ((FIXED_MIDNIGHT.weekday(),) if weekly else WEEKDAYS)
    day_starts = schedule.active_hours[0] if schedule.active_hours else 0
    table = Timetable(set)
    for later in (0, 1):
        # Active hours that cross midnight belong to the day before.
        part = {time for time in times if (time < day_starts) == later}
        for dates in _cron_dates(schedule.cron) if schedule.cron else [Dates()]:
            kept = tuple(day for day in dates.weekdays if (day - later) % 7 in weekdays)
            if part and kept:
                table[dates._replace(weekdays=kept)] |= part
    return table


def _cron_dates(expression: str) -> list[Dates]:
    fields = parse_cron(expression)
    dates = Dates(
        tuple(day for day in DAYS if day in fields.days),
        tuple(month for month in MONTHS if month in fields.months),
        tuple(day for day in WEEKDAYS if {day + 1, (day + 1) % 7} & fields.weekdays),
    )
    if fields.day_and:
        return [dates]
    return [dates._replace(days=DAYS), dates._replace(weekdays=WEEKDAYS)]


def _differences(zone: tzinfo | None, clock: tzinfo | None, now: float) -> set[int]:
    """Every number of minutes by which the clock will be ahead of the zone."""
    changes = (*transitions(zone, now), *transitions(clock, now))
    return {offset(clock, at) - offset(zone, at) for at in (now, *(c.instant for c in changes))}


def _add_shifted(table: Timetable, source: Timetable, minutes: int) -> None:
    for dates, times in source.items():
        by_day = defaultdict[int, set[int]](set)
        for time in times:
            by_day[(time + minutes) // DAY].add((time + minutes) % DAY)
        for days, shifted in by_day.items():
            table[_later(dates, days) if days else dates] |= shifted


@cache
def _later(dates: Dates, days: int) -> Dates:
    common_and_leap_year = (date(2003, 1, 1) + timedelta(count) for count in range(365 + 366))
    moved = [
        day + timedelta(days)
        for day in common_and_leap_year
        if day.day in dates.days and day.month in dates.months
    ]
    return Dates(
        tuple(sorted({day.day for day in moved})),
        tuple(sorted({day.month for day in moved})),
        tuple(sorted((weekday + days) % 7 for weekday in dates.weekdays)),
    )


def _after_gaps(schedule: Schedule, own: Timetable, now: float) -> Iterator[int]:
    """When the times that a clock change skips are served."""
    for instant, before, after in () if schedule.keeps_rhythm else transitions(schedule.zone, now):
        skipped = (instant + minute * 60 for minute in range(before, after))
        if any(_has(own, datetime.fromtimestamp(wall, UTC)) for wall in skipped):
            yield instant


def _repeated_minutes(clock: tzinfo | None, now: float) -> Iterator[int]:
    for instant, before, after in transitions(clock, now):
        yield from range(instant, instant + (before - after) * 60, 60)


def _has(table: Timetable, wall: datetime) -> bool:
    """On any day of that month and weekday, since a clock change's date moves from year to year."""
    return any(
        _minute(wall) in times and wall.month in dates.months and wall.weekday() in dates.weekdays
        for dates, times in table.items()
    )


def _add_yearly(table: Timetable, wall: datetime) -> None:
    table[Dates(DAYS, (wall.month,), (wall.weekday(),))].add(_minute(wall))


def _minute(wall: datetime) -> int:
    return wall.hour * 60 + wall.minute


def _patterns(table: Timetable) -> tuple[Pattern, ...]:
    return tuple(
        sorted(
            Pattern(minutes, tuple(hours), *dates)
            for dates, times in table.items()
            for minutes, hours in _hours_by_minutes(times).items()
        )
    )


def _hours_by_minutes(times: Iterable[int]) -> dict[tuple[int, ...], list[int]]:
    minutes_of, hours_of = defaultdict[int, list[int]](list), defaultdict(list)
    for time in sorted(times):
        minutes_of[time // 60].append(time % 60)
    for hour, minutes in minutes_of.items():
        hours_of[tuple(minutes)].append(hour)
    return hours_of
