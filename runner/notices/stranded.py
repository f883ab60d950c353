"""The guard: a script that reports the jobs whose Python no longer starts heartbeats.

The watchdog's entry runs it first, and it needs no Python. It is `stranded.sh` or `stranded.js`
under a head of data, which each apply and each round of the watchdog brings up to date.
"""

import contextlib
import json
import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from problems import Problem
from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.notices.desktop import desktop_command
from runner.store.applied import load_applied, load_index, watchdog_folder
from runner.store.files import FORMAT, Damaged, replace
from runner.store.folder import JobFolder

_TEXT = "no run can start: the job's Python is gone, or no longer finds heartbeats"
_FIX = "install heartbeats again, then run `heartbeats apply`"
_TITLE = "heartbeats: FAIL"
_NOTICE = f"Your jobs cannot run, as after an upgrade of Python. To repair that, {_FIX}."
_WORDS = {
    "summary": str(Problem(_TEXT, _FIX)),
    # The script adds the id and the times, and closes the brace.
    "record": json.dumps(
        {"format": FORMAT, "event": "run", "cause": Cause.STRANDED, "text": _TEXT, "fix": _FIX}
    ).removesuffix("}"),
    "probe": "import runner.__main__",
}
_DESKTOP = ("PATH", "DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR")


def guard_path(home: Path, scheduler: str) -> Path:
    return watchdog_folder(home) / ("guard.js" if scheduler == "schtasks" else "guard.sh")


def keep_guard(home: Path, now: float) -> None:
    by_script = defaultdict[Path, dict[str, list[str]]](dict)
    environment: dict[str, str] = {}
    for folder, applied in _watched(home):
        folders = by_script[guard_path(home, applied.scheduler)]
        if _is_to_run_again(applied, now):
            folders.setdefault(applied.start[0], []).append(folder)
            environment |= applied.recorded.environment
    for path, folders in by_script.items():
        head = _js_head(folders) if path.suffix == ".js" else _sh_head(folders, environment)
        script = os.fsencode(head) + Path(__file__).with_suffix(path.suffix).read_bytes()
        if not path.exists() or path.read_bytes() != script:
            replace(path, script, durable=True)


def _watched(home: Path) -> Iterator[tuple[str, Applied]]:
    try:
        listings = load_index(home).jobs.values()
    except Damaged:
        return  # The watchdog reports that, and the script that is there stays.
    for listing in listings:
        with contextlib.suppress(Damaged, OSError):
            if listing.watched and (applied := load_applied(JobFolder(listing.folder))):
                yield listing.folder, applied


def _is_to_run_again(applied: Applied, now: float) -> bool:
    # A zone that is no longer known is the job's own trouble, which its wakes report.
    with contextlib.suppress(LookupError, ValueError):
        is_past = applied.job.schedule.once and next(applied.upcoming(now), None) is None
        if is_past or applied.has_ended(now):
            return False
    return applied.job.enabled


def _sh_head(folders: Mapping[str, Sequence[str]], environment: Mapping[str, str]) -> str:
    arguments, variables = desktop_command(_TITLE, _NOTICE)
    variables |= {name: environment[name] for name in _DESKTOP if name in environment}
    tell = shlex.join(["env", *(f"{name}={text}" for name, text in variables.items()), *arguments])
    calls = "".join(f'    "$1" {shlex.join([python, *its])}\n' for python, its in folders.items())
    words = "".join(f"{name}={shlex.quote(text)}\n" for name, text in _WORDS.items())
    return f"{words}tell() {{ {tell}; }}\nfor_each_python() {{\n{calls}    :\n}}\n\n"


def _js_head(folders: Mapping[str, Sequence[str]]) -> str:
    data = {**_WORDS, "title": _TITLE, "notice": _NOTICE, "folders": folders}
    return f"var data = {json.dumps(data, indent=1)};\n\n"
