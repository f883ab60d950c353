"""systemd user timers: `heartbeat-NAME.timer` starts `heartbeat-NAME.service`."""

import getpass
import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from problems import Problem
from renderers.calls import call
from renderers.entry import PREFIX, Entry
from renderers.scheduler import Scheduler, SchedulerError
from renderers.systemd import units
from renderers.systemd.command import split_words
from renderers.systemd.files import UnitFiles, unit_folder

LINGER_FOLDER = Path("/var/lib/systemd/linger")


class Systemd(Scheduler):
    name = "systemd"
    where_to_look = (
        "see `journalctl --user -u {entry}`. After a logout, timers fire only with `loginctl "
        "enable-linger`"
    )

    def unavailable(self) -> Problem | None:
        try:
            searched = _systemctl("show", "--property=UnitPath", "--value", timeout=5)
        except SchedulerError as error:
            return Problem(f"no systemd user manager answers ({error})")
        folder = unit_folder()
        if os.path.realpath(folder) not in map(os.path.realpath, split_words(searched.strip())):
            return Problem(
                f"the systemd user manager does not read {folder}",
                "give this shell the HOME and XDG_CONFIG_HOME that the manager started with",
            )
        return None

    def prepare(self, entry: Entry) -> Entry:
        on = _enabled_units(entry) if entry.enabled else []
        return units.parse(entry.job, units.render(entry), wanted=on, active=on)

    def read(self) -> dict[str, Entry]:
        return _read(PREFIX)

    def find(self, job: str) -> Entry | None:
        return _read(f"{PREFIX}{job}.").get(job)

    def change(self, install: Sequence[Entry], remove: Sequence[Entry]) -> set[str]:
        if not install and not remove:
            return set()
        if reason := self.unavailable():
            raise SchedulerError(*reason)
        states = _states(PREFIX)
        gone = [f"{entry.name}.{kind}" for entry in remove for kind in units.KINDS]
        _for_units("reset-failed", [unit for unit in gone if states.get(unit) == "failed"])
        timers = [f"{entry.name}.timer" for entry in (*install, *remove)]
        started = [timer for timer in timers if states.get(timer) == "active"]
        try:
            # A started timer fires at once if it is edited to a time that has passed since it
            # started. Services are never stopped: a run in progress outlives even its unit file.
            _for_units("stop", started)
            _replace_files(install, remove)
        except SchedulerError:
            # On a full disk the old entries cannot be written back either. Keep them firing.
            with suppress(SchedulerError):
                _reload_and_start(started)
            raise
        _reload_and_start([f"{entry.name}.timer" for entry in install if _is_to_start(entry)])
        return set()

    def start(self, entry: Entry) -> None:
        _systemctl("start", "--no-block", f"{entry.name}.service")

    def advice(self) -> list[Problem]:
        user = getpass.getuser()
        if os.path.exists(LINGER_FOLDER / user):
            return []
        fix = "To keep them firing after you log out, turn on lingering"
        command = f"`loginctl enable-linger {shlex.quote(user)}`"
        return [Problem("Jobs fire only while you are logged in", f"{fix}: {command}")]


def _read(prefix: str) -> dict[str, Entry]:
    active = {unit for unit, state in _states(prefix).items() if state == "active"}
    files = UnitFiles(prefix)
    return {
        job: units.parse(job, contents, files.links, active)
        for job, contents in files.contents().items()
    }


def _replace_files(install: Sequence[Entry], remove: Sequence[Entry]) -> None:
    files = UnitFiles()
    for entry in install:  # first, so that nothing is deleted if there is no room to write
        files.write(entry)
    for entry in install:
        files.clear(entry, keep=True)
    for entry in remove:
        files.clear(entry, keep=False)
    _for_units("enable", [unit for entry in install for unit in _to_enable(entry)], "--no-reload")


def _reload_and_start(timers: Sequence[str]) -> None:
    _systemctl("daemon-reload")
    _for_units("start", timers)


def _to_enable(entry: Entry) -> list[str]:
    if not entry.enabled and entry.settings.get(units.STATE) != units.STOPPED:
        return []
    names = _enabled_units(entry)
    return [name for name in names if entry.native.get(name)]


def _enabled_units(entry: Entry) -> list[str]:
    return [f"{entry.name}.timer", *([f"{entry.name}.service"] if entry.at_login else ())]


def _is_to_start(entry: Entry) -> bool:
    started = entry.enabled or entry.settings.get(units.STATE) == units.NOT_ENABLED
    return started and units.can_start(entry.name, entry.native)


def _states(prefix: str) -> dict[str, str]:
    """Each loaded unit's state. `show` and `list-unit-files` are hundreds of times slower."""
    listing = _systemctl("list-units", "--all", "--full", "--plain", "--no-legend", f"{prefix}*")
    return {row[0]: row[2] for row in map(str.split, listing.splitlines()) if len(row) > 2}


def _for_units(verb: str, names: Sequence[str], *options: str) -> None:
    if names:
        _systemctl(verb, "--quiet", *options, *names)


def _systemctl(*arguments: str, timeout: float = 120) -> str:
    done = call(
        ["systemctl", "--user", *arguments],
        timeout=timeout,
        check=True,
        variables={"SYSTEMD_COLORS": "0", "SYSTEMD_URLIFY": "0"},
    )
    return os.fsdecode(done.stdout)


SCHEDULER = Systemd
