"""An entry as a launchd property list, and back."""

import plistlib
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from renderers.entry import Entry, Marker, Pattern
from renderers.guard import split_guard, with_guard
from renderers.launchd.intervals import intervals_for, is_interval, patterns_of
from renderers.scheduler import SchedulerError

MARKER_VARIABLE = "HEARTBEATS_ENTRY"
"""Unlike a comment, a variable survives `plutil`, and launchd's loaded copy has it too."""
LOADED = "loaded"
LOGIN_ITEMS = "System Settings > General > Login Items"
EXIT_TIMEOUT = 20
"""The default can be as short as 5 seconds, and the runner has a process tree to end."""

_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_NAMES = {
    "Label": "label",
    "StandardErrorPath": "error log",
    "StandardOutPath": "output log",
    "WorkingDirectory": "working directory",
    "EnvironmentVariables": "environment",
    "ExitTimeOut": "time to exit",
    "StartInterval": "interval",
    "AbandonProcessGroup": "children outlive it",
    "Disabled": "disabled in the file",
    "StartCalendarInterval": "other calendar times",
}


def prepare(entry: Entry) -> Entry:
    for text in (*with_guard(entry), *(entry.marker or ())[1:]):
        if found := _NOT_XML.search(text):
            raise SchedulerError(
                f"launchd cannot hold {found[0]!a} in {text!a}", "rename that path"
            )
    keys: dict[str, Any] = {"Label": entry.name, "ProgramArguments": list(with_guard(entry))}
    if entry.marker:
        keys["EnvironmentVariables"] = {MARKER_VARIABLE: entry.marker.encode()}
        keys["StandardErrorPath"] = f"{entry.marker.folder}/runner.log"
    keys["ExitTimeOut"] = EXIT_TIMEOUT
    if entry.at_login:
        keys |= {"RunAtLoad": True, "AbandonProcessGroup": True}
    if not entry.enabled:
        keys["Disabled"] = True
    wakes, calendar = _calendar(entry.wakes)
    head, end, tail = plistlib.dumps(keys, sort_keys=False).rpartition(b"</dict>")
    in_file = _entry(entry.job, keys, head + calendar + end + tail)
    return with_state(replace(in_file, wakes=wakes), loaded=entry.enabled, disabled=None)


def read_plist(job: str, content: bytes) -> Entry:
    """What the file alone says. One that cannot be understood has no marker."""
    try:
        keys = plistlib.loads(content)
        if not isinstance(keys, dict):
            raise ValueError("not a dictionary")
    except Exception as error:  # plistlib raises half a dozen kinds for a broken file.
        entry = Entry(job, settings={"unreadable": str(error)})
        return replace(entry, native={f"{entry.name}.plist": content})
    return _entry(job, keys, content)


def with_state(entry: Entry, *, loaded: bool, disabled: bool | None) -> Entry:
    """Add what launchd keeps outside the file. Its override, if any, beats the Disabled key."""
    enabled = entry.enabled if disabled is None else not disabled
    hint = f" (is it switched off in {LOGIN_ITEMS}?)" if enabled and not loaded else ""
    settings = {**entry.settings, LOADED: _shown(loaded) + hint}
    return replace(entry, enabled=enabled, settings=settings)


@lru_cache(maxsize=1024)
def _calendar(wakes: tuple[Pattern, ...]) -> tuple[tuple[Pattern, ...], bytes]:
    """Written here, a line to a start: plistlib is slow on hundreds, and gives each eight lines."""
    if not (intervals := intervals_for(wakes)):
        return (), b""
    rows = (
        "".join(f"<key>{key}</key><integer>{value}</integer>" for key, value in interval.items())
        for interval in intervals
    )
    array = "".join(f"\t\t<dict>{row}</dict>\n" for row in rows)
    text = f"\t<key>StartCalendarInterval</key>\n\t<array>\n{array}\t</array>\n"
    return patterns_of(intervals), text.encode()


def _entry(job: str, keys: dict[str, Any], content: bytes) -> Entry:
    """Takes out of `keys` what has a field of its own. Every other key is a setting."""
    entry = Entry(job)
    if keys.setdefault("Label", "missing") == entry.name:
        del keys["Label"]
    guard, command = split_guard(_take_command(keys))
    return Entry(
        job,
        marker=_take_marker(keys),
        command=command,
        guard=guard,
        wakes=_take_wakes(keys),
        enabled=keys.get("Disabled") is not True,
        at_login=keys.get("RunAtLoad") is True and keys.pop("RunAtLoad"),
        settings=dict(_settings(keys)),
        native={f"{entry.name}.plist": content},
    )


def _take_marker(keys: dict[str, Any]) -> Marker | None:
    match keys.get("EnvironmentVariables"):
        case dict(variables) if marker := Marker.decode(str(variables.get(MARKER_VARIABLE))):
            del variables[MARKER_VARIABLE]
            if not variables:
                del keys["EnvironmentVariables"]
            return marker
    return None


def _take_command(keys: dict[str, Any]) -> tuple[str, ...]:
    words = keys.get("ProgramArguments", [])
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        return ()
    keys.pop("ProgramArguments", None)
    if isinstance(keys.get("Program"), str):
        return (keys.pop("Program"), *words[1:])
    return tuple(words)


def _take_wakes(keys: dict[str, Any]) -> tuple[Pattern, ...]:
    value = keys.pop("StartCalendarInterval", [])
    intervals: list[Any] = []
    for each in value if isinstance(value, list) else [value]:
        if is_interval(each):
            intervals.append(each)
        else:
            keys.setdefault("StartCalendarInterval", []).append(each)
    return patterns_of(intervals)


def _settings(keys: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in keys.items():
        if key in ("RunAtLoad", "Disabled") and value is False:
            continue
        unit = " seconds" if key in ("StartInterval", "ExitTimeOut") else ""
        yield _NAMES.get(key, str(key)), _shown(value) + unit


def _shown(value: object, depth: int = 0) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case dict() | list() if depth > 4:  # A binary property list can contain itself.
            return "..."
        case dict():
            return ", ".join(sorted(f"{k}={_shown(v, depth + 1)}" for k, v in value.items()))
        case list():
            return "; ".join(_shown(each, depth + 1) for each in value)
    return str(value)
