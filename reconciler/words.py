"""Schedules, times, paths and commands in plain words."""

import os
import shlex
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import groupby

from renderers.entry import DAYS, HOURS, WEEKDAYS, Pattern
from runner.model import (
    DAY,
    WEEK,
    Command,
    Job,
    Schedule,
    counted,
    duration,
    masked_command,
    parse_cron,
)

_DAY_NAMES = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_NAMED_DAYS = {(0, 1, 2, 3, 4): "weekdays", (5, 6): "weekends"}


def when_in_words(job: Job) -> str:
    schedule = schedule_in_words(job.schedule).strip()
    if job.follows_at_once:
        return f"each time that {job.after} has done work {schedule}".strip()
    return f"{schedule}, if {job.after} has done work since" if job.after else schedule


def schedule_in_words(schedule: Schedule) -> str:
    parts = [_rhythm(schedule)]
    if schedule.active_hours:
        parts.append("from {} to {}".format(*map(time_of_day, schedule.active_hours)))
    if schedule.days and schedule.days != WEEKDAYS:
        parts.append(f"on {days_in_words(schedule.days)}")
    elif schedule.at and not schedule.every:
        parts.append("every day")
    if schedule.timezone:
        parts.append(f"({schedule.timezone})")
    return " ".join(parts)


def _rhythm(schedule: Schedule) -> str:
    at = f"at {listed(map(time_of_day, schedule.at))}" if schedule.at else ""
    if schedule.once:
        return f"once, on {schedule.local(schedule.instant(schedule.once)):%a %Y-%m-%d at %H:%M}"
    if schedule.cron:
        return _cron_in_words(schedule.cron)
    if not schedule.every:
        return at
    if schedule.every % DAY == 0 and not at and not schedule.active_hours:
        at = "at 00:00"
    if schedule.every % WEEK == 0 and not schedule.days:
        at += " on Mon"
    for size, unit in ((WEEK, "week"), (DAY, "day"), (60, "hour"), (1, "minute")):
        if schedule.every % size == 0:
            gap = unit if schedule.every == size else counted(schedule.every // size, unit)
            return f"every {gap} {at.strip()}".strip()
    return duration(schedule.every * 60)


def _cron_in_words(expression: str) -> str:
    from cronsim.explain import ORDINALS, explain

    # cronsim would end each of these in "th".
    endings = {1: "st", 2: "nd", 3: "rd"}
    ORDINALS.update(
        {t + n: f"{t + n}{end}" for t in range(20, 60, 10) for n, end in endings.items()}
    )
    minute, hour, day, month, weekday = expression.split()
    fields, only = parse_cron(expression), ""
    if fields.day_and and "*" not in (day, weekday):
        days = tuple(each for each in DAYS if each in fields.days)
        weekdays = [each for each in WEEKDAYS if {each + 1, (each + 1) % 7} & fields.weekdays]
        only = " " + _both_days(days, weekdays)
        expression = f"{minute} {hour} * {month} *"
    words = explain(expression)
    words = words.replace(" every day", "") if only else words
    return words[0].lower() + words[1:] + only


def _both_days(days: tuple[int, ...], weekdays: Sequence[int]) -> str:
    from renderers.fields import write_field

    for week, name in enumerate(("first", "second", "third", "fourth")):
        if days == DAYS[week * 7 : week * 7 + 7]:
            return f"on the {name} {listed(_DAY_NAMES[day] for day in weekdays)} of the month"
    dates = "" if days == DAYS else f", if it is day {write_field(days, DAYS, '-')} of the month"
    return f"on {days_in_words(weekdays)}{dates}"


def days_in_words(days: Sequence[int]) -> str:
    spans = []
    for _, pairs in groupby(enumerate(days), lambda pair: pair[1] - pair[0]):
        names = [_DAY_NAMES[day] for _, day in pairs]
        spans += [f"{names[0]}-{names[-1]}"] if len(names) > 2 else names
    return _NAMED_DAYS.get(tuple(days)) or listed(spans)


def wakes_in_words(wakes: Sequence[Pattern]) -> str:
    return "; ".join(map(_pattern, wakes[:4])) + ("; ..." if wakes[4:] else "") or "never"


def _pattern(wake: Pattern) -> str:
    from renderers.fields import write_field

    minutes, hours, days, months, _ = (
        write_field(values, every, "-") for values, every in zip(wake, Pattern(), strict=True)
    )
    words = "every minute" if minutes == "*" else f"minute {minutes}"
    if len(wake.minutes) * len(wake.hours) <= 4:
        words = ", ".join(time_of_day(h * 60 + m) for h in wake.hours for m in wake.minutes)
    elif wake.hours != HOURS:
        words += f" of hour {hours}"
    words += "" if days == "*" else f" on day {days}"
    words += "" if months == "*" else f" in month {months}"
    return words + ("" if wake.weekdays == WEEKDAYS else f" on {days_in_words(wake.weekdays)}")


def time_of_day(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def moment_in_words(moment: datetime, today: date) -> str:
    """The nearer it is, the shorter."""
    days = (moment.date() - today).days
    if day := {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(days):
        return f"{day} {moment:%H:%M}"
    if abs(days) < 180:
        return f"{moment:%a} {moment.day} {moment:%b %H:%M}"
    return f"{moment:%Y-%m-%d %H:%M}"


def listed(items: Iterable[str], most: int = 12) -> str:
    *first, last = items = list(items)
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return f"{', '.join(first)} and {last}" if first else last


def short_path(path: str, within: str | None = None) -> str:
    """Relative to `within` if it is in there, else with `~` for the home folder."""
    if within and path.startswith(within + os.sep):
        return path[len(within) + 1 :]
    home = os.path.expanduser("~")
    return f"~{path[len(home) :]}" if f"{path}{os.sep}".startswith(home + os.sep) else path


def command_in_words(command: Command) -> str:
    """To be shown, so without the credentials that are written out in it."""
    shown = masked_command(command)
    return shown if isinstance(shown, str) else shlex.join(shown)


def ruled(text: str) -> str:
    """Several lines are set apart, each behind a rule, so that none runs into the next."""
    return "\n| " + text.replace("\n", "\n| ") + "\n" if "\n" in text else text
