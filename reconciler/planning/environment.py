"""What a job takes from the shell that first applies it: a few variables, and its programs."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from reconciler.planning.programs import programs_named
from runner.model import Job, RecordedEnvironment
from runner.process import find_program, search_path
from runner.workers import inherited_variables

# Names and places only. Whatever could be a credential reaches a job through its `env`.
_EVERYWHERE = "PATH HOME LANG LC_ALL LC_CTYPE"
_POSIX = """USER LOGNAME TZ TMPDIR TMUX_TMPDIR DISPLAY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR"""
_WINDOWS = """ALLUSERSPROFILE APPDATA COMMONPROGRAMFILES COMPUTERNAME COMSPEC HOMEDRIVE HOMEPATH
    LOCALAPPDATA NUMBER_OF_PROCESSORS OS PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES
    PROGRAMFILES(X86) PROGRAMW6432 PUBLIC SYSTEMDRIVE SYSTEMROOT TEMP TMP USERDOMAIN USERNAME
    USERPROFILE WINDIR"""


class Recorder:
    """Remembers where programs are, since most of a file's jobs name the same few."""

    def __init__(self) -> None:
        self.environment = _this_shell()
        self.umask = os.umask(0o077)
        os.umask(self.umask)
        self._found: dict[tuple[str, str, str], str | None] = {}

    def recorded(self, job: Job, recorded: RecordedEnvironment | None) -> RecordedEnvironment:
        """The recorded ones, unless a program can now be found only on this shell's PATH."""
        names = programs_named(job)
        if recorded is None:
            return RecordedEnvironment(
                self.environment, self._locate(job, names, self.environment), self.umask
            )
        environment = dict(recorded.environment)
        if "TZ" in self.environment:
            # The entry's wakes are worked out on this clock, so the runner must go by it too.
            environment["TZ"] = self.environment["TZ"]
        programs = self._locate(job, names, environment)
        if any(name not in programs for name in names):
            fresh = environment | {"PATH": self.environment["PATH"]}
            if self._locate(job, names, fresh).keys() - programs.keys():
                # The old folders stay behind the new, for the programs that only they hold.
                environment["PATH"] = _search_path(fresh["PATH"], environment["PATH"])
                programs = self._locate(job, names, environment)
        return RecordedEnvironment(environment, programs, recorded.umask)

    def _locate(self, job: Job, names: list[str], environment: Mapping[str, str]) -> dict[str, str]:
        path, found = search_path(job, environment), {}
        for name in names:
            key = (name, path, job.workdir if os.path.dirname(name) else "")
            if key not in self._found:
                self._found[key] = find_program(name, job.workdir, {**environment, "PATH": path})
            if location := self._found[key]:
                found[name] = location
        return found


def _this_shell() -> dict[str, str]:
    names = f"{_EVERYWHERE} {_WINDOWS if sys.platform == 'win32' else _POSIX}".split()
    names += inherited_variables()
    environment = {name: os.environ[name] for name in names if os.environ.get(name)}
    environment["PATH"] = _search_path(environment.get("PATH", os.defpath))
    if sys.platform != "win32":
        environment.setdefault("HOME", str(Path.home()))
        if _is_lasting(socket := os.environ.get("SSH_AUTH_SOCK", ""), environment):
            environment["SSH_AUTH_SOCK"] = socket
        # An agent's rules are about bash, and it picks its shell by this variable.
        if bash := find_program("bash", "/", environment):
            environment["SHELL"] = bash
    return environment


def _is_lasting(socket: str, environment: Mapping[str, str]) -> bool:
    """As a password manager's or a keyring's is. One in /tmp ends with its login."""
    places = filter(None, map(environment.get, ("HOME", "XDG_RUNTIME_DIR")))
    return any(Path(socket).is_relative_to(place) for place in places)


def _search_path(*paths: str) -> str:
    """A relative folder would mean the workdir, where an agent can write."""
    folders = (folder for path in paths for folder in path.split(os.pathsep))
    return os.pathsep.join(dict.fromkeys(filter(os.path.isabs, folders)))
