"""An update, field by field, under the names that the file uses."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from reconciler.credentials import HIDDEN, masked, shown_value
from reconciler.planning.changes import Installed
from reconciler.words import (
    command_in_words,
    days_in_words,
    short_path,
    time_of_day,
    wakes_in_words,
)
from renderers.entry import Entry
from runner.model import dollars, duration
from runner.notices import channel_name
from runner.store import Applied

_DURATIONS = {"jitter", "until", "catch_up", "timeout"}
_COMMANDS = {"command", "wrap", "precheck", "watch_command", "verify", "notify_command"}
_COMMANDS |= {"entry command"}
_PATHS = {"workdir", "prompt_file", "playbook", "checklist", "secrets", "quiet_file", "file"}
_PATHS |= {"folder", "protect", "read"}
_MAY_HOLD_TOKENS = ("wrap", "notify_command", "ping", "entry ")


class Difference(NamedTuple):
    field: str
    before: str
    after: str
    is_drift: bool = False
    """The scheduler or the machine changed, and the file did not."""


def differences(before: Installed, after: Installed) -> list[Difference]:
    found = list(_compare(_declared(before, after), _declared(after, before)))
    changed = {difference.field for difference in found}
    if before.applied and after.applied:
        moved = _compare(_recorded(before.applied), _recorded(after.applied))
        gone = (d for d in moved if not d.field.startswith("program") or d.before != "(none)")
        named = after.applied.recorded.programs.keys() if changed else None
        found += [
            d._replace(is_drift=not changed)
            for d in gone
            if named is None or d.after != "(none)" or d.field[8:] in named
        ]
    elif after.applied:
        found.append(Difference("job.json", "missing or damaged", "restored", is_drift=True))
    if not before.is_indexed:
        found.append(Difference("list of applied jobs", "lacks it", "has it", is_drift=True))
    if before.entry and after.entry and before.scheduler == after.scheduler:
        for difference in _compare(_held(before.entry), _held(after.entry)):
            if not _follows_from(difference.field, changed):
                found.append(difference._replace(is_drift=difference.field != "entry command"))
    return found


def changes_schedule(found: list[Difference]) -> bool:
    return _follows_from("entry wakes", {difference.field for difference in found})


def _follows_from(entry_field: str, changed: set[str]) -> bool:
    """An entry's change is not worth a line if a changed key explains it."""
    if entry_field.startswith("entry wakes"):
        return bool(changed & {"every", "at", "cron", "once", "days", "active_hours", "timezone"})
    causes = {"entry enabled": "enabled", "entry wake": "wake", "entry command": "folder"}
    if entry_field in causes:
        return causes[entry_field] in changed
    return bool(changed & {"enabled", "folder"})


def _declared(installed: Installed, other: Installed) -> dict[str, Any]:
    fields: dict[str, Any] = {"scheduler": installed.scheduler}
    fields |= installed.marker._asdict() if installed.marker else {"file": None}
    if installed.applied and other.applied:
        job = installed.applied.job
        fields |= job.schedule._asdict() | job._asdict() | {"watchdog": installed.applied.watched}
        fields |= {f"budget.{period}": limit for period, limit in job.budget._asdict().items()}
        fields |= {f"env.{name}": value for name, value in job.env.items()}
        for nested in ("schedule", "budget", "env"):
            del fields[nested]
    return fields


def _recorded(applied: Applied) -> dict[str, Any]:
    environment, programs, _ = applied.recorded
    paths = {f"program {name}": path for name, path in programs.items()}
    return {**environment, **paths, "interpreter": applied.start[0], "home": applied.home}


def _held(entry: Entry) -> dict[str, Any]:
    fields = {
        "command": entry.command,
        "wakes": entry.wakes,
        "wakes in a repeated hour": entry.second_pass_wakes,
        "enabled": entry.enabled,
        "wake": entry.wake_computer,
        "at login": entry.at_login,
    }
    return {f"entry {name}": value for name, value in {**fields, **entry.settings}.items()}


def _compare(before: dict[str, Any], after: dict[str, Any]) -> Iterator[Difference]:
    """Each field whole: half a command means nothing to a reader."""
    for field in before | after:
        if (was := before.get(field)) == (now := after.get(field)):
            continue
        shown = _shown(field, was), _shown(field, now)
        if shown[0] == shown[1]:
            shown = shown[0], f"{shown[1]}, changed"
        yield Difference("skill" if field == "playbook" else field, *shown)


def _shown(field: str, value: Any) -> str:
    if field.startswith("entry wakes"):
        return wakes_in_words(value)
    if value is None or value == ():
        return "(none)"
    if field.startswith("env."):
        return shown_value(field.removeprefix("env."), value)
    if re.search(r"(?i)^entry .*(env|variable)", field):
        return HIDDEN
    text = _shown_value(field, value)
    return masked(text) if field.startswith(_MAY_HOLD_TOKENS) else text


def _shown_value(field: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if field in _COMMANDS:
        return command_in_words(value)
    if isinstance(value, tuple):
        return _shown_list(field, value)
    return _shown_scalar(field, value)


def _shown_list(field: str, values: tuple[Any, ...]) -> str:
    match field:
        case "days":
            return days_in_words(values)
        case "active_hours":
            return "-".join(map(time_of_day, values))
        case "path":
            return os.pathsep.join(values)
    return ", ".join(_shown_scalar(field, value) for value in values)


def _shown_scalar(field: str, value: Any) -> str:
    if field == "at":
        return time_of_day(value)
    if field == "every":
        return duration(value * 60)
    if field == "notify":
        return channel_name(value)
    if field in _DURATIONS and isinstance(value, int):
        return duration(value)
    if field.startswith("budget."):
        return dollars(value)
    return short_path(value) if field in _PATHS else str(value).strip()
