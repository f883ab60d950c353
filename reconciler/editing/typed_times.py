"""`in 20m`, `tomorrow 9am` and the like, as the date and time that they mean now."""

import re
from datetime import datetime, time, timedelta
from math import ceil

from reconciler.config import values
from reconciler.config.problems import BadValue
from reconciler.config.values.simple import tidy
from reconciler.config.values.times import NotATime
from runner.model import Schedule

_DAY = r"today|tomorrow|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_FORMS = "Write it like `in 20m`, `17:30`, `tomorrow 9am`, `friday 9am` or `2027-03-14 09:00`."


def absolute_time(text: str, timezone: str | None, now: float) -> str:
    """For the `once` key of a job in this zone. It is always in the future."""
    clock, words = Schedule(timezone=timezone), tidy(text)
    if re.search(r"[0-9]{4}[-/.]|[-/. ][0-9]{4}[ ,t]|[-/.][0-9]{4}$", words):
        instant = clock.instant(values.once(words))
    elif words.startswith("in ") or words.endswith(" from now"):
        delay = values.duration(words.removeprefix("in ").removesuffix(" from now"))
        instant = ceil((now + delay) / 60) * 60
    else:
        instant = _coming(words, clock, now)
    if instant <= now:
        raise BadValue("has passed", f"It is {clock.local(now):%Y-%m-%d %H:%M %Z} for this job.")
    local = clock.local(instant)
    plain = f"{local:%Y-%m-%d %H:%M}"
    # Only an offset can name the second pass of an hour that a clock change repeats.
    return plain if clock.instant(plain) == instant else local.isoformat(" ", "minutes")


def _coming(words: str, clock: Schedule, now: float) -> int:
    """A time of day with or without a day: the next such moment."""
    found = re.fullmatch(rf"(?:(?:on )?({_DAY}),? )?(?:at )?(.+?)(?:,? (?:on )?({_DAY}))?", words)
    if not found or (found[1] and found[3]):
        raise BadValue("is not a time", _FORMS)
    day, today = found[1] or found[3], clock.local(now).date()
    try:
        of_day = time(*divmod(values.time_of_day(found[2]), 60))
    except NotATime:
        raise BadValue("is not a time", _FORMS) from None
    dates = [today + timedelta(ahead) for ahead in range(8)]
    if day in ("today", "tomorrow"):
        dates = [dates[day == "tomorrow"]]
    elif day:
        dates = [date for date in dates if date.weekday() in values.days(day)]
    instants = [clock.instant(datetime.combine(date, of_day).isoformat()) for date in dates]
    return next((instant for instant in instants if instant > now), instants[0])
