"""What an entry in cron, launchd or Task Scheduler runs, where, and when."""

import ntpath
import os
import plistlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from reconciler.editing.importing.found import Untranslatable
from reconciler.editing.importing.triggers import pinned_zone, why_no_times
from renderers.cron.table import times_of
from renderers.cron.times import AT_LOGIN, read_times
from renderers.entry import Entry, Pattern
from renderers.schtasks import command_line
from renderers.schtasks.read import LOSSY
from renderers.schtasks.settings import OURS
from runner.model import Command, duration

_CRON_VARIABLE = re.compile(r"""(?m)^[ \t]*(\w+)[ \t]*=[ \t]*(["']?)(.*?)\2[ \t]*$""")
_LAUNCHD_UNDERSTOOD = {
    *("label", "loaded", "file", "disabled in the file", "time to exit"),
    *("environment", "working directory", "interval", "output log", "error log"),
}
_TASK_UNDERSTOOD = {
    *("when already running", "priority", "starts on demand", "can be ended by force"),
    *("starts in RemoteApp", "hidden", "time limit", "catches up", "working directory"),
    *("interval", "random delay", "expires", "seconds past the minute", "pinned to"),
}
OUTPUT_NOTE = "Its output now goes to `heartbeats logs`, and no longer to {}."


@dataclass
class Reading:
    command: Command
    wakes: tuple[Pattern, ...]
    workdir: str
    interval: float = 0
    variables: dict[str, str] = field(default_factory=dict)
    keys: dict[str, Any] = field(default_factory=dict)
    """More keys for the job."""
    lost: dict[str, str] = field(default_factory=dict)
    """Settings that no key stands for."""
    notes: list[str] = field(default_factory=list)
    why_no_times: str = "It has no repeating time of day or interval that could be read."


def from_cron(entry: Entry, crontab: bytes) -> Reading:
    if "other commands" in entry.settings:
        raise Untranslatable("Its lines run different commands. Give each a name of its own.")
    if "standard input" in entry.settings:
        raise Untranslatable("cron cuts its command at a bare %. Write \\% in the crontab.")
    if not entry.command:
        return Reading((), (), "")
    [text] = entry.native.values()
    last_line = text.rstrip(b"\n").rpartition(b"\n")[2]
    above = os.fsdecode((b"\n" + crontab + b"\n").partition(b"\n" + last_line + b"\n")[0])
    variables = {name: value for name, _, value in _CRON_VARIABLE.findall(above)}
    command = (variables.pop("SHELL", "/bin/sh"), *entry.command[1:])
    # cronie's option to mail only a failure is no part of the command.
    command = (*command[:-1], re.sub(r"^-n\s+", "", command[-1]))
    reading = Reading(command, entry.wakes, variables.get("HOME", str(Path.home())))
    reading.keys["catch_up"] = False
    if zone := variables.pop("CRON_TZ", ""):
        reading.keys["timezone"] = zone
        reading.notes.append("Its zone is from CRON_TZ, which some crons ignore. Check the time.")
    if (minutes := variables.pop("RANDOM_DELAY", "")).isdecimal():
        reading.keys["jitter"] = duration(int(minutes) * 60)
    if address := variables.pop("MAILTO", ""):
        reading.notes.append(OUTPUT_NOTE.format(address) + " For notices, set `notify`.")
    variables.pop("MAILFROM", "")
    reading.variables = variables
    _refuse_unread_times(entry)
    return reading


def _refuse_unread_times(entry: Entry) -> None:
    for times in times_of(entry):
        try:
            if times != AT_LOGIN:
                read_times(times)
        except ValueError:
            raise Untranslatable(f"Its times, `{times}`, could not be read.") from None


def from_launchd(entry: Entry) -> Reading:
    settings = entry.settings
    reading = Reading(entry.command, entry.wakes, settings.get("working directory", "/"))
    reading.interval = _seconds(settings.get("interval", ""))
    for content in entry.native.values():
        variables = plistlib.loads(content).get("EnvironmentVariables")
        if isinstance(variables, dict):
            reading.variables = {name: str(value) for name, value in variables.items()}
    if logs := {settings[name] for name in ("output log", "error log") if name in settings}:
        reading.notes.append(OUTPUT_NOTE.format(" and ".join(sorted(logs))))
    reading.lost = {
        name: text for name, text in settings.items() if name not in _LAUNCHD_UNDERSTOOD
    }
    return reading


def from_task(entry: Entry) -> Reading:
    settings = entry.settings
    if LOSSY in settings:
        raise Untranslatable("Its command has a ? that may stand for another character.")
    if "other actions" in settings:
        raise Untranslatable("It has several actions. Put them in one script.")
    workdir = _expanded(settings.get("working directory", "").strip('"') or str(Path.home()))
    reading = Reading(tuple(map(_expanded, entry.command)), entry.wakes, workdir)
    reading.interval = _seconds(settings.get("interval", ""))
    reading.keys["wake"] = entry.wake_computer
    if settings["catches up"] == "no":
        reading.keys["catch_up"] = False
    for name, key in (("time limit", "timeout"), ("random delay", "jitter")):
        if seconds := _seconds(settings.get(name, "")):
            reading.keys[key] = duration(seconds)
    if expiry := settings.get("expires"):
        reading.keys["until"] = expiry
    reading.lost = {
        name: text
        for name, text in settings.items()
        if name not in _TASK_UNDERSTOOD and OURS.get(name) != text
    }
    [content] = entry.native.values()
    task = fromstring(content)
    if not (reading.wakes or reading.interval):
        reading.why_no_times = why_no_times(task)
    elif reading.wakes and (zone := pinned_zone(task)):
        reading.keys["timezone"] = zone
    _check_quotes_survive(entry, task)
    return reading


def _check_quotes_survive(entry: Entry, task: Element) -> None:
    """cmd.exe reads quotes by rules of its own, which an argument list cannot always say."""
    if not entry.command or not re.search(r"(?i)(^|\\)cmd(\.exe)?$|\.(cmd|bat)$", entry.command[0]):
        return
    written = task.findtext("{*}Actions/{*}Exec/{*}Arguments", "")
    plainly_quoted = re.sub(r'(?<!\S)"([\w:\\./-]+)"(?!\S)', r"\1", written)
    if plainly_quoted.split() != command_line.join(entry.command)[1].split():
        raise Untranslatable("Its quotes are meant for cmd.exe. Put the command in a .cmd file.")


def _expanded(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        if (expanded := ntpath.expandvars(found[0])) == found[0]:
            raise Untranslatable(f"It uses {found[0]}, which is not set here.")
        return expanded

    return re.sub(r"%[A-Za-z_][\w()]+%", value, text)


def _seconds(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9}) seconds", text)
    return int(found[1]) if found else 0
