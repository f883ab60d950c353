"""A scheduler's wakes as the plainest keys that give the same slots. Pure."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from reconciler.editing.importing.found import Untranslatable
from reconciler.words import days_in_words, time_of_day, wakes_in_words
from renderers.entry import DAYS, HOURS, MINUTES, MONTHS, WEEKDAYS, Pattern
from renderers.fields import write_field
from runner.model import DAY, duration

FEW_TIMES = 4

Dates = tuple[tuple[int, ...], ...]
"""Days, months and weekdays."""


def schedule_keys(wakes: Sequence[Pattern]) -> dict[str, Any]:
    by_dates = defaultdict[Dates, set[int]](set)
    for wake in wakes:
        times = {hour * 60 + minute for hour in wake.hours for minute in wake.minutes}
        if (wake.days, wake.months) == (DAYS, MONTHS):
            for weekday in wake.weekdays:
                by_dates[DAYS, MONTHS, (weekday,)] |= times
        else:
            by_dates[wake[2:]] |= times
    keys = None
    if len({frozenset(times) for times in by_dates.values()}) == 1:
        keys = _keys(sorted(next(iter(by_dates.values()))), list(by_dates))
    if keys is None:
        raise Untranslatable(
            f"Its times do not fit one schedule ({wakes_in_words(wakes)}). "
            "Add a job for each with `heartbeats add`."
        )
    return keys


def interval_keys(seconds: float, notes: list[str]) -> dict[str, Any]:
    every = duration(max(round(seconds / 60), 1) * 60)
    if seconds % 60:
        notes.append(f"It ran every {duration(seconds)}; an interval here is whole minutes.")
    notes.append("The interval now goes by the clock, and not from the last start.")
    return {"every": every}


def _keys(times: list[int], dates: list[Dates]) -> dict[str, Any] | None:
    cron = _cron(times, dates)
    if any(each[:2] != (DAYS, MONTHS) for each in dates):
        return {"cron": cron} if cron else None
    weekdays = tuple(sorted(day for each in dates for day in each[2]))
    days = {} if weekdays == WEEKDAYS else {"days": days_in_words(weekdays).lower()}
    gaps = {later - earlier for earlier, later in pairwise(times)}
    gap = gaps.pop() if len(gaps) == 1 else 0
    if times[0] == 0 and gap * len(times) == DAY:
        return {"every": duration(gap * 60), **days}
    if len(times) > FEW_TIMES:
        end = min(times[-1] + gap, DAY)
        if gap and (not cron or times[0] % 60 == end % 60 == 0):
            hours = f"{time_of_day(times[0])}-{time_of_day(end)}"
            return {"every": duration(gap * 60), **days, "active_hours": hours}
        if cron:
            return {"cron": cron}
    at = list(map(time_of_day, times))
    return {"at": at if at[1:] else at[0], **days}


def _day_and_weekday(dates: Dates) -> str | None:
    """To cron they mean either one, unless one starts with a `*`, which brings its first value."""
    days, months, weekdays = dates
    from_sunday = [(day + 1) % 7 for day in weekdays]
    day, month = write_field(days, DAYS, "-"), write_field(months, MONTHS, "-")
    weekday = write_field(from_sunday, WEEKDAYS, "-")
    if 1 in days:
        return f"*/100,{day} {month} {weekday}"
    return f"{day} {month} */100,{weekday}" if 0 in from_sunday else None


def _cron(times: list[int], dates: list[Dates]) -> str | None:
    minutes, hours = {time % 60 for time in times}, {time // 60 for time in times}
    months = {each[1] for each in dates}
    if len(minutes) * len(hours) != len(times) or len(months) > 1:
        return None
    if any(days != DAYS and weekdays != WEEKDAYS for days, _, weekdays in dates):
        both = None if dates[1:] else _day_and_weekday(dates[0])
        return (
            both and f"{write_field(minutes, MINUTES, '-')} {write_field(hours, HOURS, '-')} {both}"
        )
    days = {day for each in dates if each[0] != DAYS for day in each[0]}
    weekdays = {(day + 1) % 7 for each in dates if each[0] == DAYS for day in each[2]}
    if len(days) == len(DAYS) or len(weekdays) == len(WEEKDAYS):
        days, weekdays = set(), set()
    fields = (minutes, hours, days or DAYS, months.pop(), weekdays or WEEKDAYS)
    everything = (MINUTES, HOURS, DAYS, MONTHS, WEEKDAYS)
    return " ".join(write_field(*pair, "-") for pair in zip(fields, everything, strict=True))
