"""Days of the week, and dates."""

import re
from datetime import date, datetime, time, timedelta, timezone

from reconciler.config.problems import BadValue, closest
from reconciler.config.values.simple import items, tidy
from reconciler.config.values.times import NUMBERS, RANGE, duration, seconds_of_day

YEARS = range(1971, 2201)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_GROUPS = {
    **dict.fromkeys(("weekday", "workday", "workingday", "businessday", "m-f"), range(5)),
    "weekend": range(5, 7),
    **dict.fromkeys(("daily", "everyday", "day", "all"), range(7)),
}
_DATES = (
    r"(?P<year>[0-9]{4})[-/.](?P<month>[0-9]{1,2})[-/.](?P<day>[0-9]{1,2})",
    r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?[ -](?P<month>[a-z]+)\.?,?[ -](?P<year>[0-9]{4})",
    r"(?P<month>[a-z]+)\.? (?P<day>[0-9]{1,2})(?:st|nd|rd|th)?,? (?P<year>[0-9]{4})",
    r"(?P<day>[0-9]{1,2})(?P<either>[-/.])(?P<month>[0-9]{1,2})[-/.](?P<year>[0-9]{4})",
)
_THEN_TIME = r"(?:(?:t|,? at |,? )(?P<time>.+))?"
_OFFSET = r"(.+?) ?(?:z|utc|(?:utc)?([+-])([01][0-9])(?::?([0-5][0-9]))?)"
_EXAMPLE = "Write it like `2027-03-14 09:00`."


def days(text: str) -> tuple[int, ...]:
    """0 is Monday."""
    found: set[int] = set()
    for item in items(text):
        phrase = re.sub(
            r"\b(every|on|from) |(?<=week) |(?<=work) |(?<=working) |(?<=business) ", "", item
        )
        for word in re.split("[ /+]", re.sub(RANGE, "-", phrase)):
            first, dash, last = word.partition("-")
            if group := _GROUPS.get(word.removesuffix("s")):
                found.update(group)
            else:
                start, end = _day(first), _day(last if dash else first)
                found.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return tuple(sorted(found))


def _day(word: str) -> int:
    stem = word.rstrip(".").removesuffix("s")
    for number, name in enumerate(_DAYS):
        if len(stem) >= 2 and name.startswith(stem):
            return number
    guess = closest(word, (*_DAYS, "weekdays", "weekends"))
    fix = f"Did you mean `{guess}`?" if guess else "Write it like `mon-fri`, `sat` or `weekdays`."
    raise BadValue("does not name days of the week", fix)


def moment(text: str) -> str:
    """An ISO date and time, with an offset only if one was given. A date alone is its midnight."""
    day, clock = _date_and_time(text)
    return datetime.combine(day, clock or time()).isoformat()


def once(text: str) -> str:
    day, clock = _date_and_time(text)
    if clock is None:
        raise BadValue("has no time of day", f"Write it like `{day} 09:00`.")
    if clock.second:
        raise BadValue("is not on a whole minute", f"Write `{day} {clock:%H:%M%z}`.")
    return datetime.combine(day, clock).isoformat()


def until(text: str) -> str | int:
    """An ISO date and time, or seconds. A date alone lasts to its end."""
    if re.search(
        r"[0-9]{4}(?![0-9]* ?(?:[smhd]|sec|min|hour|day)s?\b| minute| second)|[0-9][-/][0-9]", text
    ):
        day, clock = _date_and_time(text)
        return datetime.combine(day, clock or time(23, 59, 59)).isoformat()
    first = tidy(text).partition(" ")[0]
    if not (first[:1].isdigit() or first in NUMBERS) or ":" in text:
        fix = "Write it like `2027-03-14` or `2w`. For a job that does not end, write `none`."
        raise BadValue("is not a date or a duration", fix)
    if seconds := duration(text):
        return seconds
    raise BadValue("would end the job at once", "For a job that does not end, write `none`.")


def _date_and_time(text: str) -> tuple[date, time | None]:
    words = tidy(text)
    for pattern in _DATES:
        if found := re.fullmatch(pattern + _THEN_TIME, words):
            return _date(found), _time(found["time"]) if found["time"] else None
    raise BadValue("is not a date with its year", _EXAMPLE)


def _date(found: re.Match[str]) -> date:
    year, day, name = int(found["year"]), int(found["day"]), found["month"]
    named = (n for n, full in enumerate(_MONTHS, 1) if len(name) > 2 and full.startswith(name))
    month = int(name) if name.isdigit() else next(named, 0)
    if "either" in found.groupdict():
        if day != month and max(day, month) <= 12:
            fix = f"Write `{year}-{month:02}-{day:02}` or `{year}-{day:02}-{month:02}`."
            raise BadValue("is ambiguous: day or month first", fix)
        month, day = sorted((month, day))
    if year not in YEARS:
        raise BadValue(f"is not in the years {YEARS[0]} to {YEARS[-1]}", _EXAMPLE)
    try:
        return date(year, month, day)
    except ValueError:
        raise BadValue("is not a date in the calendar", _EXAMPLE) from None


def _time(text: str) -> time:
    zone = None
    if found := re.fullmatch(_OFFSET, text):
        text, sign, hours, minutes = found.groups()
        offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
        zone = timezone(-offset if sign == "-" else offset)
    seconds = seconds_of_day(re.sub(r"(?<=:..:..)\.[0-9]+$", "", text))
    return time(seconds // 3600, seconds // 60 % 60, seconds % 60, tzinfo=zone)
