"""`heartbeat-*` entries that heartbeats did not make, each as a `command` job."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from reconciler.config.paths import portable_path
from reconciler.editing.importing import leftovers
from reconciler.editing.importing.found import Found, Leftover, Untranslatable
from reconciler.editing.importing.native import Reading, from_cron, from_launchd, from_task
from reconciler.editing.importing.times import interval_keys, schedule_keys
from reconciler.editing.importing.units import from_systemd
from renderers.cron import table
from renderers.entry import Entry
from runner.model import duration, one_line
from runner.process import as_plain_sh, words_of

NO_DEADLINE = "1d"
"""Every run has one. The default would cut short a long backup that used to finish."""


def crontab_entries(crontab: bytes) -> dict[str, Entry]:
    """A read of the scheduler hides a hand-made line behind an applied job of its name."""
    return table.parse(re.sub(rb"(?m)^.*# \[heartbeat-[\w.-]+\].*\n?", b"", crontab))


def hand_made(scheduler: str, entries: Mapping[str, Entry], crontab: bytes) -> Iterator[Found]:
    readers: dict[str, Callable[[Entry], Reading]] = {
        "cron": lambda entry: from_cron(entry, crontab),
        "systemd": from_systemd,
        "launchd": from_launchd,
        "schtasks": from_task,
    }
    for job, entry in sorted(entries.items()):
        if entry.marker:
            continue
        found = Found(job, scheduler, entry.name, [_leftover(scheduler, entry)])
        try:
            if reason := entry.settings.get("unreadable"):
                raise Untranslatable(f"It cannot be read: {reason}.")
            if "-m runner " in " ".join(entry.command):
                raise Untranslatable("It only starts a job of heartbeats, and has lost its marker.")
            found.fields = _fields(entry, readers[scheduler](entry), found.notes)
        except Untranslatable as error:
            found.obstacle = str(error)
        yield found


def _leftover(scheduler: str, entry: Entry) -> Leftover:
    if scheduler == "cron":
        leftover = leftovers.in_cron(entry.name, entry.enabled, b"".join(entry.native.values()))
    elif scheduler == "systemd":
        is_live = entry.enabled or "timer state" in entry.settings
        leftover = leftovers.in_systemd(entry.name, is_live, entry.native)
    elif scheduler == "launchd":
        leftover = leftovers.in_launchd(entry.name, entry)
    else:
        leftover = leftovers.in_task_scheduler(entry)
    # Under another label, launchd would keep it loaded after its file had gone.
    return leftover if "label" in entry.settings else leftover._replace(pruned_as=entry.job)


def _fields(entry: Entry, reading: Reading, notes: list[str]) -> dict[str, Any]:
    if not reading.command:
        raise Untranslatable("It has no single command that could be read.")
    lost = reading.lost
    if reading.wakes:
        fields = schedule_keys(reading.wakes)
        lost |= {"interval": duration(reading.interval)} if reading.interval else {}
    elif reading.interval:
        fields = interval_keys(reading.interval, notes)
    else:
        raise Untranslatable("It has no repeating time of day or interval that could be read.")
    command, variables = reading.command, dict(reading.variables)
    if not isinstance(command, str) and len(command) == 3 and command[:2] == ("/bin/sh", "-c"):
        command = as_plain_sh(command[2])
    fields |= {
        "command": command,
        "workdir": portable_path(reading.workdir),
        "timeout": NO_DEADLINE,
    }
    if path := variables.pop("PATH", ""):
        fields["path"] = path
    fields |= {"env": variables} if variables else {}
    fields |= reading.keys
    if fields.get("wake") == ("at" in fields):
        del fields["wake"]
    if not entry.enabled and "timer state" not in entry.settings:
        fields["enabled"] = False
        notes.append("It was switched off, and stays so.")
    if entry.at_login:
        notes.append("Not carried over: it also started at login or boot.")
    notes += reading.notes
    notes += (
        f"Not carried over: {one_line(f'{name} ({value})', 200)}." for name, value in lost.items()
    )
    if "claude" in map(os.path.basename, words_of(command)):
        notes.append(
            "As a `command`, claude runs with no fence, budget or receipt. For those, use `prompt`."
        )
    return fields
