"""How to remove an old entry by hand. Importing never does it."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from subprocess import list2cmdline

from reconciler.editing.importing.found import Leftover
from renderers.entry import Entry
from renderers.launchd.launchctl import domain
from renderers.launchd.scheduler import agents_folder
from renderers.systemd.files import unit_folder


def in_cron(name: str, is_live: bool, text: bytes) -> Leftover:
    lines = os.fsdecode(text).strip().split("\n")
    request = f"crontab -e  # and delete {'these lines' if lines[1:] else 'this line'}:"
    return Leftover("cron", name, is_live, (request, *(f"#   {line}" for line in lines)))


def in_systemd(name: str, is_live: bool, files: Iterable[str]) -> Leftover:
    units = sorted({file for file in files if "/" not in file}, reverse=True)
    steps = (
        f"systemctl --user disable --now {shlex.quote(units[0])}",
        *(f"rm {_for_shell(unit_folder() / unit)}" for unit in units),
        "systemctl --user daemon-reload",
    )
    return Leftover("systemd", name, is_live, steps)


def in_launchd(name: str, entry: Entry) -> Leftover:
    """A file that is not loaded now is loaded at the next login."""
    target = shlex.quote(f"{domain()}/{entry.settings.get('label', name)}")
    steps = [f"launchctl bootout {target}"]
    if entry.native:
        steps.append(f"rm {_for_shell(agents_folder() / f'{name}.plist')}")
    return Leftover("launchd", name, entry.enabled, tuple(steps))


def in_task_scheduler(entry: Entry) -> Leftover:
    name = entry.name if re.fullmatch(r"[\w.-]+", entry.name) else f'"{entry.name}"'
    step = f"schtasks /delete /tn {name} /f"
    if re.search(r"[$`%!]", name):
        step = f"# Delete {list2cmdline([entry.name])} in Task Scheduler."
    return Leftover("schtasks", entry.name, entry.enabled, (step,))


def _for_shell(path: Path) -> str:
    if path.is_relative_to(Path.home()):
        return "~/" + shlex.quote(path.relative_to(Path.home()).as_posix())
    return shlex.quote(str(path))
