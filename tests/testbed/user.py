"""A throwaway user who runs the installed `heartbeats` command, with a home folder of their own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from ruamel.yaml import YAML

from runner.model.clock import Clock
from runner.store.folder import JobFolder
from runner.wake.wake import wake
from tests.testbed.lines import lines_in

COMMAND = Path(sys.executable).with_name("heartbeats")
OUT_OF_REACH = {
    *("crontab", "systemctl", "launchctl", "schtasks", "loginctl"),
    *("claude", "codex", "gh", "notify-send", "gdbus", "osascript"),
}
"""What would lead a test to the real user's scheduler, sign-in or desktop."""


def link_harmless_programs(folder):
    for source in map(Path, ("/usr/bin", "/bin")):
        for name in set(os.listdir(source)) - OUT_OF_REACH - set(os.listdir(folder)):
            (folder / name).symlink_to(source / name)
    return folder


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it did not happen within {seconds} s"
        time.sleep(0.05)
    return result


class SetClock(Clock):
    """Stands still, except that sleeping moves it on."""

    def __init__(self, instant):
        self.instant = instant

    def now(self):
        return self.instant

    def sleep(self, seconds):
        self.instant += seconds


class User:
    """With no scheduler on the PATH, `scheduler: auto` comes to `builtin`."""

    def __init__(self, home, programs):
        self.home, self.work, self.bin = home, home / "work", home / "bin"
        self.work.mkdir(parents=True)
        self.bin.mkdir(exist_ok=True)
        self.file = self.work / "heartbeats.yaml"
        support = "Library/Application Support" if sys.platform == "darwin" else ".local/state"
        self.state = home / support / "heartbeats"
        self.env = {"HOME": str(home), "PATH": f"{self.bin}:{programs}", "LANG": "C.UTF-8"}

    def write(self, jobs, file=None, **top_level):
        """`jobs` is a mapping of jobs, or the whole file's text."""
        file = file or self.file
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(jobs, str):
            file.write_text(jobs, encoding="utf-8")
        else:
            yaml = YAML()
            yaml.width = 10**6
            with file.open("wb") as out:
                yaml.dump(json.loads(json.dumps({**top_level, "jobs": jobs}, default=str)), out)
        return file

    def program(self, name, script):
        """Put a shell script on the user's PATH."""
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        (self.bin / name).chmod(0o755)
        return self.bin / name

    def start(self, *arguments, cwd=None, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [COMMAND, *map(str, arguments)],
            cwd=cwd or self.work,
            env=self.env | (env or {}),
            encoding="utf-8",
            **pipes | options,
        )

    def heartbeats(self, *arguments, code=0, **options):
        """What it printed, errors last. `code` is the exit code to expect; None takes any."""
        return "".join(self._finish(arguments, code, options))

    def json(self, *arguments, code=None, **options):
        return json.loads(self._finish((*arguments, "--json"), code, options)[0])

    def _finish(self, arguments, code, options):
        process = self.start(*arguments, **options)
        out, errors = process.communicate()
        assert "Traceback" not in errors, errors
        assert code in (None, process.returncode), f"exit {process.returncode}\n{out}{errors}"
        return out, errors

    def apply(self, jobs=None, **top_level):
        if jobs is not None:
            self.write(jobs, **top_level)
        return self.heartbeats("apply", "--yes")

    def run(self, name, *options):
        """The run's line."""
        self.heartbeats("run", name, "--foreground", *options, code=None)
        return self.line(name)

    def wake(self, name, at):
        """One wake in this process, with the clock set. Returns the lines that it logged."""
        before = self.lines(name)
        with mock.patch.dict(os.environ, self.env, clear=True):
            time.tzset()
            wake(self.folder(name), SetClock(at))
        time.tzset()
        return self.lines(name)[len(before) :]

    def folder(self, name):
        return JobFolder(self.state / "jobs" / name)

    def line(self, name):
        return next(iter(lines_in(self.folder(name).status)), None)

    def lines(self, name):
        return lines_in(self.folder(name).log)

    def status(self, name):
        return self.json("status", name)[0]

    def changes(self, *options):
        """The plan as `{job: action}`."""
        return {c["job"]: c["action"] for c in self.json("plan", *options, code=0)["changes"]}
