"""The calls to tmux. None of them starts a server or sends a key by name."""

import re
import subprocess
from typing import NamedTuple

from runner.model.causes import Cause
from runner.model.endings import cannot_start
from runner.model.text import duration, one_line, printable
from runner.model.verdict import Halt, fail
from runner.process.programs import startable
from runner.process.run import Run

ANSWER_SECONDS = 20
_PANE = "#{pane_id} #{pane_pid} #{session_name}:#{window_index}.#{pane_index}"
_VIEW = "#{pane_in_mode} #{pane_input_off} #{cursor_x} #{cursor_y}"


class Pane(NamedTuple):
    id: str
    pid: int
    name: str


class Screen(NamedTuple):
    lines: list[str]
    """With the sequences that style them."""
    column: int
    row: int
    takes_input: bool = True
    """False in copy mode and its kin."""


class Tmux:
    def __init__(self, run: Run) -> None:
        self._run = run

    def panes(self, target: str) -> list[Pane]:
        """All of a session's or a window's, or the one that the target names."""
        exact, scope = exact_target(target)
        listing = {
            "session": ("list-panes", "-s", "-t", exact, "-F", _PANE),
            "window": ("list-panes", "-t", exact, "-F", _PANE),
            "pane": ("display-message", "-p", "-t", exact, _PANE),
        }[scope]
        # By itself, display-message falls back on another pane.
        rows = self._call("has-session", "-t", exact, ";", *listing).splitlines()
        fields = (row.split(" ", 2) for row in rows)
        return [Pane(pane, int(pid), name) for pane, pid, name in fields]

    def screen(self, pane: Pane) -> Screen:
        capture = ("capture-pane", "-p", "-e", "-t", pane.id)
        shown = self._call(*capture, ";", "display-message", "-p", "-t", pane.id, _VIEW)
        *lines, view = shown.removesuffix("\n").split("\n")
        in_mode, input_off, column, row = map(int, view.split())
        return Screen(lines, column, row, takes_input=not (in_mode or input_off))

    def paste(self, pane: Pane, text: str) -> None:
        """Without control characters, nothing in the text can end the paste and act as a key."""
        self._write(pane, printable(text), "-p -r")

    def press_enter(self, pane: Pane) -> None:
        """send-keys would press it in every synchronized pane. tmux makes this a return."""
        self._write(pane, "\n", "")

    def _write(self, pane: Pane, text: str, flags: str) -> None:
        buffer = f"heartbeat-{self._run.record.id}"
        # In copy mode tmux leaves out a paste's brackets, so it decides and pastes in one step.
        self._call(
            *("load-buffer", "-b", buffer, "-", ";"),
            *("if-shell", "-F", "-t", pane.id, "#{pane_in_mode}"),
            f"delete-buffer -b {buffer}",
            f"paste-buffer -d {flags} -b {buffer} -t '{pane.id}'",
            text=text,
        )

    def _call(self, *arguments: str, text: str = "") -> str:
        job, environment = self._run.job, self._run.environment
        try:
            finished = subprocess.run(
                startable(["tmux", "-u", *arguments], job.workdir, environment),
                env=environment,
                input=text,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=ANSWER_SECONDS,
            )
        except OSError as error:
            raise Halt(cannot_start("tmux", error.strerror or str(error))) from None
        except subprocess.TimeoutExpired:
            problem = f"no answer in {duration(ANSWER_SECONDS)}"
        else:
            if finished.returncode == 0:
                return finished.stdout
            problem = one_line(finished.stderr, 200)
        fix = "start Claude Code there, or correct `tmux`"
        raise Halt(fail(Cause.NO_SESSION, f"cannot reach tmux {job.tmux} ({problem})", fix))


def exact_target(target: str) -> tuple[str, str]:
    """The target, and how much it covers. Left alone, tmux takes `work` for `workshop`."""
    if re.fullmatch(r"[%@]\d+", target):
        return target, "pane" if target.startswith("%") else "window"
    session, _, rest = target.partition(":" if ":" in target else ".")
    window, _, pane = rest.partition(".") if ":" in target else ("", "", rest)
    exact = f"{_exactly(session)}:{_exactly(window)}"
    if pane:
        return f"{exact}.{pane}", "pane"
    return exact, "window" if window else "session"


def _exactly(name: str) -> str:
    return name if not name or name.startswith(("=", "$", "@")) else f"={name}"
