"""Durations, times of day and ranges of hours."""

import re

from reconciler.config.problems import BadValue
from reconciler.config.values.simple import items, tidy
from runner.model import DAY

MAX_DAYS = 3660
RANGE = r" ?(?:-|\.\.|\bto\b|\buntil\b|\bthrough\b|\bthru\b) ?"
_UNITS = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        7 * 86400: "w wk wks week weeks",
    }.items()
    for name in names.split()
}
_WORDS = {"hourly": "1h", "daily": "1d", "weekly": "1w", "half an hour": "30m", "half hour": "30m"}
NUMBERS = {"a": "1", "an": "1"} | {
    word: str(number)
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 1
    )
}
_PART = re.compile(r"([0-9]*)(?:\.([0-9]+))? ?([a-z]+)\.?(?:,? and |, | )?")
_CLOCK = r"([0-9]{1,2})(?:([:.h])([0-9]{2})(?::([0-9]{2}))?)? ?(?:([ap])\.? ?(?:m\.?)?)?"


class NotATime(BadValue):
    """Nothing like a time, as opposed to one with a slip in it."""


def duration(text: str) -> int:
    """Seconds."""
    rest = re.sub(r"^(every|each) ", "", tidy(text))
    first, blank, more = _WORDS.get(rest, rest).partition(" ")
    rest = (NUMBERS.get(first, first) if more else first) + blank + more
    rest = re.sub(r"^[0-9]+h[0-5][0-9]$", r"\g<0>m", rest)
    if rest == "0":
        return 0
    if re.fullmatch(r"[0-9.]{1,9}", rest):
        raise BadValue("has no unit", f"Write `{rest}m` for minutes, `{rest}h` or `{rest}d`.")
    if re.search(r"\b(month|year)|[0-9](mo|y)", rest) or re.fullmatch(r"[0-9]M", text.strip()):
        fix = "Write days (`30d`) or minutes (`5m`). For a day of the month, use `cron`."
        raise BadValue("reads as months or years, which vary in length", fix)
    seconds = _sum_of_parts("1" + rest if len(rest) > 2 and rest in _UNITS else rest)
    if seconds > MAX_DAYS * 86400:
        raise BadValue(f"is longer than {MAX_DAYS:,} days", "Write a shorter duration.")
    return seconds


def _sum_of_parts(text: str) -> int:
    seconds, position, larger = 0, 0, float("inf")
    while position < len(text) or not position:
        part = _PART.match(text, position)
        unit = _UNITS.get(part[3]) if part else None
        if not part or not unit or unit >= larger or not (part[1] or part[2]):
            raise BadValue("is not a duration", "Write it like `15m`, `1h30m`, `1.5h` or `2d`.")
        decimals = part[2] or ""
        whole, fraction = divmod(int(part[1] + decimals) * unit, 10 ** len(decimals))
        if fraction:
            raise BadValue("is not a whole number of seconds", "Round it.")
        seconds, position, larger = seconds + whole, part.end(), unit
    return seconds


def every(text: str) -> int:
    """Minutes."""
    if re.search(r"(?i)(mon|tues|wednes|thurs|fri|satur|sun|week)day|weekend", text):
        raise BadValue("names days, not an interval", "Use `days`, with `at` for the time.")
    minutes, seconds = divmod(duration(text), 60)
    if seconds or not minutes:
        raise BadValue("is not a whole number of minutes, 1 or more", f"Write `{minutes + 1}m`.")
    return minutes


def time_of_day(text: str) -> int:
    """Minutes after midnight."""
    minutes, seconds = divmod(seconds_of_day(text), 60)
    if seconds:
        raise BadValue("is not on a whole minute", f"Write `{_clock(minutes)}`.")
    return minutes


def seconds_of_day(text: str) -> int:
    word = tidy(text).removeprefix("12 ") if text.lower().endswith(("noon", "night")) else text
    word = {"noon": "12pm", "midday": "12pm", "midnight": "12am"}.get(word, tidy(word))
    # Only a 24-hour clock is written as 0730, 07.30 or 19.30.
    word = re.sub(r"^(0[0-9]|1[3-9]|2[0-3]|1[0-2](?!\.))\.?([0-9]{2})$", r"\1:\2", word)
    found = re.fullmatch(_CLOCK, word)
    if not found:
        raise NotATime("is not a time of day", _advice_on_time(word))
    hour, minute, second = (int(found[group] or 0) for group in (1, 3, 4))
    half = found[5]
    if minute > 59 or second > 59 or not (1 <= hour <= 12 if half else hour < 24):
        fix = "Write a time from `00:00` to `23:59`, or from `12am` to `11:59pm`."
        raise BadValue("is not a time on the clock", fix)
    if half:
        hour = hour % 12 + 12 * (half == "p")
    elif found[2] in (None, "."):
        hours = (hour, hour + 12) if 0 < hour < 12 else (hour,)
        readings = " or ".join(f"`{_clock(each * 60 + minute)}`" for each in hours)
        reason = "is ambiguous: morning or evening" if hours[1:] else "is a number, not a time"
        raise BadValue(reason, f"Write {readings}.")
    return hour * 3600 + minute * 60 + second


def _advice_on_time(word: str) -> str:
    if re.fullmatch(rf"{_CLOCK}{RANGE}{_CLOCK}", word):
        return "For a range of hours, use `active_hours` with `every`."
    if re.fullmatch(rf"{_CLOCK} (utc|[a-z]{{1,3}}t|[a-z]+/.+)", word):
        return "Give the zone on a line of its own, as `timezone`."
    return "Write it like `07:00`, `19:30` or `7:30pm`, with commas between several."


def times(text: str) -> tuple[int, ...]:
    return tuple(sorted({time_of_day(item) for item in items(text)}))


def active_hours(text: str) -> tuple[int, int] | None:
    """The first minute, and the first minute after. None is the whole day."""
    words = tidy(text).removeprefix("from ")
    if words in ("always", "all day"):
        return None
    ends = re.split(RANGE, words)
    if len(ends) != 2:
        raise BadValue("is not one range of hours", "Write it like `08:00-22:00` or `8am-10pm`.")
    first, last = ends
    if re.fullmatch("[0-9]{1,2}", first) and re.fullmatch("1[3-9]|2[0-4]", last):
        first, last = f"{first:0>2}:00", f"{last}:00"
    to_midnight = last in ("24:00", "24:00:00", "24.00", "2400")
    fix = "Give both ends in full: `09:00-17:00` or `9am-5pm`."
    if any(end.isdigit() and len(end) < 3 for end in (first, last)):
        raise BadValue("is ambiguous: morning or afternoon", fix)
    start, end = time_of_day(first), 0 if to_midnight else time_of_day(last)
    # "9:00-5:00" and "1:00-5:00pm" leave out a "pm" more often than they mean what they say.
    if (re.fullmatch("[1-9]:..", last) and end < start < 13 * 60) or (
        re.fullmatch("[1-9]:..", first) and "p" in last and start + DAY // 2 < end
    ):
        raise BadValue("is ambiguous: morning or afternoon", fix)
    if start == end and not to_midnight:
        raise BadValue("starts and ends at the same time", "For the whole day, write `always`.")
    return None if start == end else (start, end)


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
