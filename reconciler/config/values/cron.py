"""Cron expressions, held to what Debian's cron reads. cronsim alone would accept more."""

import re

from reconciler.config.problems import BadValue, one_of
from reconciler.config.values.simple import tidy
from renderers.cron.times import NICKNAMES
from runner.model import parse_cron

_LAST = (59, 23, 31, 12, 7)
_FIELDS = "Write minute (0-59), hour (0-23), day (1-31), month (1-12) and weekday (0-7 or `mon`)."
_TERM = r"(\*|([0-9]+|[a-z]{3})(-([0-9]+|[a-z]{3}))?)(/[0-9]{1,9})?"


def cron(text: str) -> str:
    """Five fields."""
    from cronsim import CronSimError

    expression = tidy(text)
    expression = NICKNAMES.get(expression, expression)
    if expression.startswith("@") or expression.isalpha():
        raise BadValue("is not a schedule", f"Write five fields, or {one_of(NICKNAMES)}.")
    fields = expression.split()
    if len(fields) != len(_LAST):
        raise BadValue(f"needs 5 fields and has {len(fields)}", _FIELDS)
    # A long step is how people start a field with `*`, so that day and weekday both count.
    joins_days = "*" not in (fields[2], fields[4])
    for place, (field, last) in enumerate(zip(fields, _LAST, strict=True)):
        for term in field.split(","):
            _check_term(term, last, may_overstep="," in field or (joins_days and place in (2, 4)))
    try:
        parse_cron(expression)
    except CronSimError as error:
        field = str(error).removeprefix("Bad ")
        fix = f"{_FIELDS} Ranges run upwards, and Sunday is 0 or 7."
        raise BadValue(f"has an impossible {field}", fix) from None
    return expression


def _check_term(term: str, last: int, *, may_overstep: bool) -> None:
    found = re.fullmatch(_TERM, term)
    if not found:
        fix = "Use numbers, three-letter names and `* , - /`. There is no `L`, `W`, `#` or `?`."
        raise BadValue(f"has `{term[:20]}`, which cron does not read", fix)
    start, end, step = found[2], found[3], found[5]
    if step and start and not end:
        raise BadValue("has a step without a range", f"Write `{start}-{last}{step}`.")
    if step and int(step[1:]) > last + 1 and not may_overstep:
        fix = "A step starts again with each hour, day or month. For even gaps, use `every`."
        raise BadValue(f"has the step `{step}`, which is longer than its field", fix)
