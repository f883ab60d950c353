"""An agent has three independent parts: its file, its loaded label and its disabled override."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from problems import Problem
from renderers.calls import attempt, write_file
from renderers.entry import PREFIX, Entry
from renderers.launchd import launchctl, plist, privacy
from renderers.scheduler import Scheduler, SchedulerError

GRACE_SECONDS = 1.0
"""Long enough for an idle wake to end, such as the one that loading the watchdog causes."""


class Agent(NamedTuple):
    label: str
    content: bytes | None = None
    loaded: bool = False
    disabled: bool = False


class Launchd(Scheduler):
    name = "launchd"
    where_to_look = (
        "switch Python on in System Settings > General > Login Items, and stay logged in at the "
        "screen. Console shows each try of {entry}, in launchd.log under Log Reports"
    )
    if_hidden = "move it, or give Python Full Disk Access in System Settings > Privacy & Security"
    sign_in_hindrance = (
        "a background job may be refused the keychain, where Claude Code keeps its sign-in"
    )

    def unavailable(self) -> Problem | None:
        if not shutil.which("launchctl"):
            return Problem("launchctl is not on PATH", "it is part of macOS")
        try:
            launchctl.check_domain()
        except SchedulerError as error:
            return error.problem
        return None

    def is_the_systems_own(self) -> bool:
        """Over SSH, cron or `builtin` would be remembered, and cannot reach the keychain."""
        return shutil.which("launchctl") is not None

    def prepare(self, entry: Entry) -> Entry:
        return plist.prepare(entry)

    def read(self) -> dict[str, Entry]:
        overrides, files = launchctl.overrides(), _labels()
        loaded = set(launchctl.running_by_label())
        if not launchctl.lists_the_desktop():
            loaded = {label for label in loaded | files if launchctl.describe(label) is not None}
        entries = (_entry(label, label in loaded, overrides) for label in sorted(loaded | files))
        return {entry.job: entry for entry in entries if entry}

    def find(self, job: str) -> Entry | None:
        label = PREFIX + job
        return _entry(label, launchctl.describe(label) is not None, launchctl.overrides())

    def change(self, install: Sequence[Entry], remove: Sequence[Entry]) -> set[str]:
        wanted = {entry.name: Agent(entry.name) for entry in remove}
        wanted |= {entry.name: _agent(entry) for entry in install}
        if not wanted:
            return set()
        for entry in install:
            if entry.marker and wanted[entry.name].loaded:
                # launchd does not start a job whose log it cannot open.
                with attempt(f"create {entry.marker.folder}"):
                    os.makedirs(entry.marker.folder, mode=0o700, exist_ok=True)
        overrides, waiting = launchctl.overrides(), list(wanted)
        taken_down: list[Agent] = []
        try:
            # All are booted out before any is awaited, since each can take seconds to go.
            for _ in launchctl.tries(GRACE_SECONDS):
                taken_down.extend(_take_down(waiting, overrides))
                if not (waiting := sorted(set(waiting) - {old.label for old in taken_down})):
                    break
            while taken_down:
                _put(wanted[taken_down[0].label], taken_down[0])
                del taken_down[0]
        except BaseException as error:
            if lost := _put_back(taken_down):
                raise SchedulerError("\n".join([str(error), *lost]).strip()) from error
            raise
        return {label.removeprefix(PREFIX) for label in waiting}

    def start(self, entry: Entry) -> None:
        launchctl.kickstart(entry.name)

    def advice(self) -> list[Problem]:
        cause = f"macOS lists these jobs in {plist.LOGIN_ITEMS}, as Python and sh"
        fix = "Leave them switched on there: switching one off stops it without a word"
        return [Problem(cause, fix)]

    def obstacles(self, paths: Mapping[str, str]) -> list[Problem]:
        return privacy.obstacles(paths, Path.home())


def agents_folder() -> Path:
    return Path.home() / "Library" / "LaunchAgents"


def _file(label: str) -> Path:
    return agents_folder() / f"{label}.plist"


def _labels() -> set[str]:
    with attempt(f"read {agents_folder()}"):
        try:
            names = os.listdir(agents_folder())
        except FileNotFoundError:
            return set()
    return {name[:-6] for name in names if name.startswith(PREFIX) and name.endswith(".plist")}


def _content(label: str) -> bytes | None:
    with attempt(f"read {_file(label)}"):
        try:
            return _file(label).read_bytes()
        except (FileNotFoundError, IsADirectoryError):
            return None


def _file_fault(label: str) -> str | None:
    """Why launchd would refuse the file at the next login."""
    with attempt(f"read {_file(label)}"):
        status = _file(label).stat()
    if status.st_uid != launchctl.user_id():
        return "owned by another user"
    return "writable by others" if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) else None


def _entry(label: str, loaded: bool, overrides: Mapping[str, bool]) -> Entry | None:
    job = label.removeprefix(PREFIX)
    if (content := _content(label)) is not None:
        entry = plist.read_plist(job, content)
        if fault := _file_fault(label):
            entry = replace(entry, settings={**entry.settings, "file": fault})
    elif loaded:
        marker = launchctl.marker_in(launchctl.describe(label) or "")
        entry = Entry(job, marker, settings={"file": "missing"})
    else:
        return None
    return plist.with_state(entry, loaded=loaded, disabled=overrides.get(label))


def _agent(entry: Entry) -> Agent:
    content = next(iter(entry.native.values()), None)
    loaded = content is not None and entry.settings.get(plist.LOADED) == "yes"
    return Agent(entry.name, content, loaded, disabled=not entry.enabled)


def _take_down(labels: Sequence[str], overrides: Mapping[str, bool]) -> Iterator[Agent]:
    """Boot out the agents that are idle. Each is given as it was."""
    for label in labels:
        content, description = _content(label), launchctl.describe(label)
        if description is not None:
            if launchctl.is_running(label, description):
                continue
            launchctl.boot_out(label)
        off_in_file = content is not None and not plist.read_plist("", content).enabled
        yield Agent(label, content, description is not None, overrides.get(label, off_in_file))


def _put(new: Agent, old: Agent) -> None:
    """Finish changing an agent that has been booted out."""
    if old.loaded:
        launchctl.wait_until_unloaded(new.label)
    file = _file(new.label)
    if new.content is None:
        with attempt(f"remove {file}"):
            file.unlink(missing_ok=True)
    else:
        write_file(file, new.content, 0o644)
    # An override outlives its file, so a removal clears it too.
    if new.loaded or (old.disabled and not new.disabled):
        launchctl.set_disabled(new.label, False)
    if new.loaded and new.content is not None:
        launchctl.bootstrap(new.label, file)
    if new.disabled:
        launchctl.set_disabled(new.label, True)


def _put_back(agents: Sequence[Agent]) -> list[str]:
    """Undo an unfinished change, and say what could not be undone."""
    lost: list[str] = []
    for agent in agents:
        try:
            # The change may have got as far as loading the new agent, or setting its override.
            if not (unfinished := list(_take_down([agent.label], {agent.label: True}))):
                raise SchedulerError("it is running", "apply again when it has ended")
            _put(agent, *unfinished)
        except SchedulerError as error:
            lost.append(f"{agent.label} could not be put back either: {error}")
    return lost
