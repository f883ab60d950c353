"""An update, field by field. Values are as stored, tokens and all: the views hide those."""

import os
import re
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from reconciler.planning.changes import Action, Change, Installed
from renderers.entry import Entry
from runner.model import Applied, Schedule
from runner.model.keys import BUDGET_KEYS, CHAT_KEYS, FILE_KEYS, JOB_KEYS, Key, Type
from runner.store import password_variables

_TEXT, _PATH, _PRIVATE = Key(Type.LINE, ""), Key(Type.PATH, ""), Key(Type.LINE, "", private=True)
_KEYS = FILE_KEYS | JOB_KEYS


class Part(StrEnum):
    """Where a field belongs."""

    KEY = auto()
    BUDGET = auto()
    ENV = auto()
    RECORDED = auto()
    PROGRAM = auto()
    JOB_FILE = auto()
    INDEX = auto()
    ENTRY = auto()
    WAKES = auto()
    SETTING = auto()


class Field(NamedTuple):
    part: Part
    name: str
    key: Key = _TEXT
    """What its value is, also for a field that the file does not have."""

    @property
    def is_in_entry(self) -> bool:
        return self.part in (Part.ENTRY, Part.WAKES, Part.SETTING)

    @property
    def is_ordered(self) -> bool:
        return self.key.is_command or self.key.type in (Type.SEARCH_PATH, Type.PROSE)


_FOLDER = Field(Part.KEY, "folder", _PATH)
_ENABLED, _WAKE, _WAS = (Field(Part.KEY, key, JOB_KEYS[key]) for key in ("enabled", "wake", "was"))
_SCHEDULE = {Field(Part.KEY, name, JOB_KEYS[name]) for name in (*Schedule._fields, "after")}
ENTRY_COMMAND = Field(Part.ENTRY, "command", Key(Type.COMMAND, "", private=True))
ENTRY_GUARD = Field(Part.ENTRY, "guard", _PATH)
_ENTRY_ENABLED, _ENTRY_WAKE = Field(Part.ENTRY, "enabled"), Field(Part.ENTRY, "wake")
_CAUSES = {ENTRY_COMMAND: {_FOLDER}, _ENTRY_ENABLED: {_ENABLED}, _ENTRY_WAKE: {_WAKE}}


class Edit(NamedTuple):
    """One item of a list, or one line of a text."""

    is_added: bool
    place: int
    """Its index in the new value if it was added, and in the old one if it was removed."""


class Difference(NamedTuple):
    field: Field
    before: Any
    after: Any
    edits: Sequence[Edit] = ()
    is_drift: bool = False
    """The scheduler or the machine changed, and the file did not."""

    @property
    def is_upgrade(self) -> bool:
        """The entry is as an earlier release wrote it, and still works."""
        return self.field == ENTRY_GUARD and not self.before


def differences(change: Change) -> list[Difference]:
    _, before, after = change
    if not (before and after):
        return []
    found = list(_compare(_declared(before, after), _declared(after, before)))
    changed = {difference.field for difference in found}
    if change.action is Action.RENAME:
        # The new name explains these, and all that differs in the entry.
        found = [each for each in found if each.field != _WAS and not _follows_name(each)]
    if before.applied and after.applied:
        named = after.applied.recorded.programs
        for moved in _compare(_recorded(before.applied), _recorded(after.applied)):
            # A program that an edit begins or ceases to name has not moved.
            is_dropped = changed and moved.field.name not in named
            if moved.field.part is not Part.PROGRAM or (moved.before and not is_dropped):
                found.append(moved._replace(is_drift=not changed))
    elif after.applied:
        found.append(Difference(Field(Part.JOB_FILE, "job.json"), False, True, is_drift=True))
    if not before.is_indexed:
        field = Field(Part.INDEX, "list of applied jobs")
        found.append(Difference(field, False, True, is_drift=True))
    is_same_entry = (before.job, before.scheduler) == (after.job, after.scheduler)
    if before.entry and after.entry and is_same_entry:
        for held in _compare(_held(before.entry), _held(after.entry)):
            # An entry's change is not worth a line if a changed key explains it.
            usual = _SCHEDULE if held.field.part is Part.WAKES else {_ENABLED, _FOLDER}
            if not changed & _CAUSES.get(held.field, usual):
                is_drift = held.field != ENTRY_COMMAND and not held.is_upgrade
                found.append(held._replace(is_drift=is_drift))
    return found


def _follows_name(difference: Difference) -> bool:
    field, before, after, *_ = difference
    return field == _FOLDER and os.path.dirname(before) == os.path.dirname(after)


def changes_schedule(changed: Sequence[Difference]) -> bool:
    return any(difference.field in _SCHEDULE for difference in changed)


def items_of(value: str | tuple[Any, ...]) -> Sequence[Any]:
    """What an edit's `place` counts."""
    return value.rstrip("\n").split("\n") if isinstance(value, str) else value


def _declared(installed: Installed, other: Installed) -> dict[Field, Any]:
    fields: dict[Field, Any] = {Field(Part.KEY, "scheduler"): installed.scheduler}
    if marker := installed.marker:
        fields |= {Field(Part.KEY, "file", _PATH): marker.file, _FOLDER: marker.folder}
    if installed.applied and other.applied:
        job = installed.applied.job
        keys = job.schedule._asdict() | job._asdict()
        keys |= {"skill": job.skill or job.playbook, "watchdog": installed.applied.watched}
        budget, env = keys.pop("budget")._asdict(), keys.pop("env")
        fields |= {Field(Part.KEY, n, _KEYS[n]): value for n, value in keys.items() if n in _KEYS}
        fields[Field(Part.KEY, "chat.api", CHAT_KEYS["api"])] = job.chat_api
        fields[Field(Part.KEY, "followed by")] = job.followers
        fields |= {Field(Part.BUDGET, n, BUDGET_KEYS[n]): limit for n, limit in budget.items()}
        for period, limit in (("day", job.shared_day), ("month", job.shared_month)):
            fields[Field(Part.BUDGET, f"{period} of all jobs", BUDGET_KEYS[period])] = limit
        passed = password_variables(job) | password_variables(other.applied.job) if env else set()
        fields |= {Field(Part.ENV, n, _PRIVATE if n in passed else _TEXT): env[n] for n in env}
    return fields


def _recorded(applied: Applied) -> dict[Field, Any]:
    environment, programs, _ = applied.recorded
    values = {**environment, "interpreter": applied.start[0], "home": applied.home}
    fields = {Field(Part.RECORDED, name): value for name, value in values.items()}
    return fields | {Field(Part.PROGRAM, name): path for name, path in programs.items()}


def _held(entry: Entry) -> dict[Field, Any]:
    return {
        ENTRY_COMMAND: entry.command,
        ENTRY_GUARD: entry.guard or None,
        Field(Part.WAKES, "wakes"): entry.wakes,
        Field(Part.WAKES, "wakes in a repeated hour"): entry.second_pass_wakes,
        _ENTRY_ENABLED: entry.enabled,
        _ENTRY_WAKE: entry.wake_computer,
        Field(Part.ENTRY, "at login"): entry.at_login,
        **{Field(Part.SETTING, name, _PRIVATE): value for name, value in entry.settings.items()},
    }


def _compare(before: dict[Field, Any], after: dict[Field, Any]) -> Iterator[Difference]:
    for field in before | after:
        if (was := before.get(field)) == (now := after.get(field)):
            continue
        # Days, hours and wakes are stored as lists, but mean something only as a whole.
        is_whole = field.key.type in (Type.DAYS, Type.HOURS) or field.part is Part.WAKES
        edits = []
        if isinstance(was, tuple) and isinstance(now, tuple) and not is_whole:
            edits = sorted(_item_edits(was, now, field.is_ordered), key=lambda edit: edit[::-1])
        elif isinstance(was, str) and isinstance(now, str) and field.is_ordered:
            edits = list(_line_edits(was, now))
        yield Difference(field, was, now, edits)


def _item_edits(was: tuple[Any, ...], now: tuple[Any, ...], is_ordered: bool) -> Iterator[Edit]:
    from deepdiff import DeepDiff

    # Looking for items that resemble each other is slow, and would show nothing more.
    tree = DeepDiff(
        was, now, view="tree", ignore_order=not is_ordered, cutoff_intersection_for_pairs=0
    )
    for report, levels in tree.items():
        for level in levels:
            # An item that replaces another at the same index may have only the old one's.
            old, new = level.up.t1_child_rel, level.up.t2_child_rel
            if report != "iterable_item_added":
                yield Edit(False, old.param)
            if report != "iterable_item_removed":
                yield Edit(True, (new or old).param)


def _line_edits(was: str, now: str) -> Iterator[Edit]:
    """As texts: as lists, thousands of lines with blank ones between are slow to compare."""
    from deepdiff import DeepDiff

    # Escaped, so that only a line feed ends a line, as in a shell.
    old, new = ("".join(f"{line!a}\n" for line in items_of(text)) for text in (was, now))
    unified = DeepDiff(old, new).get("values_changed", {}).get("root", {}).get("diff", "")
    for line in unified.splitlines()[2:]:
        if line[0] == "@":
            removed, added = (int(start) - 1 for start in re.findall(r"[-+](\d+)", line))
            continue
        if line[0] != " ":
            yield Edit(True, added) if line[0] == "+" else Edit(False, removed)
        removed, added = removed + (line[0] != "+"), added + (line[0] != "-")
