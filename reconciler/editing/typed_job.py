"""The values of `add`'s flags as one more job in the file."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from math import ceil
from typing import Any

from reconciler.config import values
from reconciler.config.problems import BadValue, escaped, flag_of, short
from reconciler.config.values.simple import BOOLEANS, tidy
from reconciler.config.values.times import NotATime
from reconciler.editing.draft import Draft
from reconciler.editing.splice import InvalidJob
from reconciler.editing.typed_paths import rebased, workdir_for
from reconciler.errors import CannotProceed
from runner.model import Schedule
from runner.model.keys import JOB_KEYS, Type

PAIRS = {Type.ENV: "NAME=VALUE", Type.BUDGET: "run=0.50"}
REPEATS = (
    *(Type.TIMES, Type.DAYS, Type.HOSTS, Type.URLS, Type.GLOBS, Type.RULES, Type.GRANTS),
    *(Type.PATHS, Type.SEARCH_PATH, Type.DOMAINS, *PAIRS),
)
_DAY = r"today|tomorrow|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_FORMS = "Write it like `in 20m`, `17:30`, `tomorrow 9am`, `friday 9am` or `2027-03-14 09:00`."


def with_typed_job(
    draft: Draft, name: str, typed: Mapping[str, Sequence[str]], now: float
) -> Draft:
    fields = {key: _value(key, typed[key]) for key in JOB_KEYS if typed.get(key)}
    own_zone = {key: fields[key] for key in ("timezone",) if key in fields}
    inherited = draft.inherited(name, **own_zone)
    if workdir := workdir_for(fields, inherited.workdir, draft.folder):
        fields["workdir"] = workdir
        if "hosts" not in fields or not re.match(r"[A-Za-z]:", workdir):
            inherited = draft.inherited(name, workdir=workdir, **own_zone)
    fields = rebased(fields, inherited.workdir)
    if "once" in fields:
        try:
            fields["once"] = absolute_time(fields["once"], inherited.schedule.timezone, now)
        except BadValue as error:
            raise CannotProceed(f"--once `{escaped(short(fields['once']))}` {error}") from None
    try:
        return draft.with_job(name, {key: fields[key] for key in JOB_KEYS if key in fields})
    except InvalidJob as error:
        raise CannotProceed(error.text(for_flags=True)) from None


def _value(key: str, texts: Sequence[str]) -> Any:
    row = JOB_KEYS[key]
    if row.type in PAIRS:
        return _pairs(key, texts)
    if len(texts) > 1 and row.type not in REPEATS:
        raise CannotProceed(f"{flag_of(key)} is given {len(texts)} times, and takes one value.")
    if len(texts) > 1:
        return list(texts)
    [text] = texts
    if text == "none" and row.optional:
        return None
    if key == "notify" and "://" not in text.partition(" ")[0] and not text.startswith("${"):
        raise CannotProceed(
            "--notify takes a URL, such as ntfy://topic. For a command, use --notify-command."
        )
    return (
        BOOLEANS.get(text, text) if row.type in (Type.BOOLEAN, Type.DURATION_OR_BOOLEAN) else text
    )


def _pairs(key: str, texts: Sequence[str]) -> dict[str, str]:
    type = JOB_KEYS[key].type
    if type is Type.BUDGET:
        texts = [part for text in texts for part in re.split(r", *(?=[a-z])", text)]
    pairs = {name: value for name, equals, value in (t.partition("=") for t in texts) if equals}
    if len(pairs) != len(texts):
        raise CannotProceed(f"Write {flag_of(key)} like `{PAIRS[type]}`, and each name once.")
    return pairs


def absolute_time(text: str, timezone: str | None, now: float) -> str:
    """`in 20m` and the like, as `once` for a job in this zone. It is always in the future."""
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
