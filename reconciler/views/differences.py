"""A difference in words and as JSON. Every value passes `_hidden`."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from reconciler.planning.differences import Difference, Field, Part, items_of
from reconciler.views.terminal import Fact
from reconciler.words import (
    command_in_words,
    days_in_words,
    ruled,
    short_path,
    time_of_day,
    wakes_in_words,
)
from runner.model import (
    HIDDEN,
    channel_name,
    dollars,
    duration,
    masked,
    masked_command,
    shown_value,
)
from runner.model.keys import Type

_PREFIXES = {Part.BUDGET: "budget.", Part.ENV: "env.", Part.PROGRAM: "program "}
_REPAIRS = {Part.JOB_FILE: ("missing or damaged", "restored"), Part.INDEX: ("lacks it", "has it")}
_LISTS: dict[Type, Callable[[Any], str]] = {
    Type.DAYS: days_in_words,
    Type.HOURS: lambda hours: "-".join(map(time_of_day, hours)),
    Type.SEARCH_PATH: os.pathsep.join,
}


def label(field: Field) -> str:
    return ("entry " if field.is_in_entry else _PREFIXES.get(field.part, "")) + field.name


def difference_facts(difference: Difference, room: int) -> Iterator[Fact]:
    """Two values that together are no longer than `room` share a line."""
    field, before, after, edits, _ = difference
    name, (was, now) = label(field), _both(difference)
    if edits and before and after and max(len(items_of(before)), len(items_of(after))) > 1:
        for is_added, position, text in _edits(difference):
            rule = f"{position} | " if field.is_ordered else ""
            yield Fact(name, rule + text.replace("\n", f"\n{rule}"), sign="+" if is_added else "-")
            name = ""
        if field.key.is_command and isinstance(after, tuple):
            # One argument means little without the rest.
            yield Fact("", f"now {ruled(now)}")
    elif len(was + now) <= room and "\n" not in was + now:
        yield Fact(name, f"{was} -> {now}")
    else:
        yield from (Fact(name, ruled(was), sign="-"), Fact("", ruled(now), sign="+"))


def difference_json(difference: Difference) -> dict[str, Any]:
    was, now = _both(difference)
    return {
        "field": label(difference.field),
        "part": difference.field.part,
        "before": was,
        "after": now,
        "drift": difference.is_drift,
        "edits": [
            {"change": "added" if is_added else "removed", "position": position, "value": text}
            for is_added, position, text in _edits(difference)
        ],
    }


def _both(difference: Difference) -> tuple[str, str]:
    field, before, after, *_ = difference
    was, now = _REPAIRS.get(field.part) or (_shown(field, before), _shown(field, after))
    return was, f"{now}, changed" if was == now else now


def _edits(difference: Difference) -> Iterator[tuple[bool, int, str]]:
    field, before, after, edits, _ = difference
    if field.key.is_command:
        # As a whole: what marks a word as a password may stand far before it.
        before, after = (side and masked_command(side) for side in (before, after))
    sides = (items_of(before), items_of(after)) if edits else ((), ())
    for is_added, place in edits:
        items = sides[is_added]
        if field.key.is_command and isinstance(after, tuple):
            yield is_added, place + 1, _shown(field, (items[place],))
        else:
            yield is_added, place + 1, _hidden(field, _item(field, items[place]))


def _shown(field: Field, value: Any) -> str:
    if field.part is Part.WAKES:
        return wakes_in_words(value)
    if value is None or value == ():
        return "(none)"
    if field.key.is_command:
        text = command_in_words(value)
    elif not isinstance(value, tuple):
        text = _item(field, value)
    elif whole := _LISTS.get(field.key.type):
        text = whole(value)
    else:
        text = ", ".join(_item(field, item) for item in value)
    return _hidden(field, text).strip()


def _hidden(field: Field, text: str) -> str:
    if field.part is Part.ENV:
        return shown_value(field.name, text, is_passed=field.key.private)
    if field.part is Part.SETTING and re.search("(?i)env|variable", field.name):
        return HIDDEN
    if field.key.private or field.key.type is Type.PREFIX:
        return masked(text)
    # An entry that was edited by hand may hold any command.
    return command_in_words(text) if field.is_in_entry or field.key.type is Type.GRANTS else text


def _item(field: Field, value: Any) -> str:
    match field.key.type, value:
        case _, bool():
            return str(value).lower()
        case Type.COUNT_OR_NEVER, 0:
            return "never"
        case Type.TIMES, _:
            return time_of_day(value)
        case Type.INTERVAL, _:
            return duration(value * 60)
        case Type.DURATION | Type.DURATION_OR_BOOLEAN | Type.TIMEOUT | Type.END, int():
            return duration(value)
        case Type.MONEY | Type.MONEY_OR_NONE, _:
            return dollars(value)
        case Type.URLS | Type.CHAT, _:
            return channel_name(value)
    return short_path(value) if field.key.is_path or field.key.type is Type.SKILL else str(value)
