"""The calls to `schtasks`."""

import os
import sys
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from subprocess import CompletedProcess

from problems import Problem
from renderers.calls import attempt, call, write_file
from renderers.entry import PREFIX, Entry
from renderers.scheduler import Scheduler, SchedulerError
from renderers.schtasks import write
from renderers.schtasks.listing import jobs_in, tasks_in
from renderers.schtasks.read import LOSSY, read_task

FILE_NOT_FOUND, ACCESS_DENIED = 2, 5

# Each call gets a hidden console of its own, so `chcp` in the user's has no say.
CODE_PAGE = "oem" if sys.platform == "win32" else "cp437"


class TaskScheduler(Scheduler):
    name = "schtasks"
    where_to_look = (
        "stay signed in to Windows, check that the Task Scheduler service is running, and that no "
        "antivirus program or company policy blocks pythonw.exe. With Enable All Tasks History on "
        "in Task Scheduler, Event Viewer (TaskScheduler > Operational) shows each try of {entry}"
        ". If an app such as Claude Desktop installed Python or heartbeats, do that again from an "
        "ordinary terminal"
    )
    if_hidden = (
        "a task may not see a mapped drive, nor what an app such as Claude Desktop put in AppData;"
        " name a full network path, or install it again from an ordinary terminal"
    )
    sign_in_hindrance = (
        "a task sees only the sign-in of this Windows account, and not one made in WSL"
    )

    def unavailable(self) -> Problem | None:
        return None if _program() else Problem("schtasks is not on PATH", "it is part of Windows")

    def prepare(self, entry: Entry) -> Entry:
        return write.prepare(entry, current_user() if entry.at_login else "")

    def read(self) -> dict[str, Entry]:
        jobs = _jobs()
        tasks: Mapping[str, str] = {}
        if len(jobs) > 1:
            # Only a short cut: whatever it fails to give is asked for by name.
            tasks = tasks_in(_text(_schtasks("/query", "/xml", "ONE").stdout))
        user, today = current_user(), date.today()
        found = (read_task(j, tasks[j], user, today) if j in tasks else self.find(j) for j in jobs)
        return {entry.job: entry for entry in found if entry}

    def find(self, job: str) -> Entry | None:
        done = _schtasks("/query", "/tn", _path(job), "/xml")
        if not done.returncode:
            return read_task(job, _text(done.stdout), current_user(), date.today())
        # The listing says whether a task is absent. A failure alone could mean anything.
        if job not in _jobs():
            return None
        if _is_mangled(job, done):
            return Entry(job, settings={"unreadable": "schtasks cannot spell its name"})
        raise _failure(f"read {PREFIX}{job}", done)

    def change(self, install: Sequence[Entry], remove: Sequence[Entry]) -> set[str]:
        """Neither replacing nor deleting a task ends a running instance, so nothing is pending."""
        for entry in remove:
            _delete(entry)
        for entry in install:
            _register(entry)
        if lossy := [entry.name for entry in install if LOSSY in entry.settings]:
            raise SchedulerError(
                f"{', '.join(lossy)} was put back as schtasks printed it",
                "check each ? in its"
                " action in Task Scheduler, since it may stand for another character",
            )
        return set()

    def start(self, entry: Entry) -> None:
        done = _schtasks("/run", "/tn", _path(entry.job))
        if done.returncode:
            raise _failure(f"start {entry.name}", done)

    def advice(self) -> list[Problem]:
        cause = (
            "Windows runs these jobs only while you are signed in; lock the screen instead of"
            " signing out"
        )
        fix = "To wake the computer for a job, turn on Power Options > Sleep > Allow wake timers"
        return [Problem(cause, fix)]


def current_user() -> str:
    """Asked of Windows itself, because USERDOMAIN is wrong in an SSH session."""
    if sys.platform == "win32":
        import ctypes

        name, sam_compatible = ctypes.create_unicode_buffer(512), 2
        size = ctypes.c_ulong(len(name))
        if ctypes.windll.secur32.GetUserNameExW(sam_compatible, name, ctypes.byref(size)) & 0xFF:
            return name.value
    return os.environ.get("USERNAME") or os.environ.get("USER") or Path.home().name


def _register(entry: Entry) -> None:
    from tempfile import TemporaryDirectory

    if not entry.native:
        raise SchedulerError(f"{entry.name} could not be read, so it cannot be put back")
    [content] = entry.native.values()
    with attempt(f"register {entry.name}"), TemporaryDirectory(ignore_cleanup_errors=True) as temp:
        file = Path(temp, "task.xml")
        write_file(file, content)
        done = _schtasks("/create", "/tn", _path(entry.job), "/xml", str(file), "/f")
    if done.returncode:
        raise _failure(f"register {entry.name}", done)


def _delete(entry: Entry) -> None:
    # A ? is never passed on, in case schtasks takes it for a wildcard.
    if "?" not in entry.job:
        done = _schtasks("/delete", "/tn", _path(entry.job), "/f")
        if not done.returncode or entry.job not in _jobs():
            return
        if not _is_mangled(entry.job, done):
            raise _failure(f"remove {entry.name}", done)
    raise SchedulerError(
        f"schtasks cannot spell the name of {entry.name}", "delete it in Task Scheduler"
    )


def _jobs() -> list[str]:
    done = _schtasks("/query", "/fo", "csv", "/nh")
    if done.returncode:
        raise _failure("list its tasks", done)
    return jobs_in(_text(done.stdout))


def _is_mangled(job: str, failed: CompletedProcess[bytes]) -> bool:
    """A task that is listed and yet not found was listed under a look-alike of its name."""
    return "?" in job or not job.isascii() or _windows_error(failed) == FILE_NOT_FOUND


def _windows_error(done: CompletedProcess[bytes]) -> int:
    """`/hresult` puts it in the low half of the exit code."""
    return done.returncode & 0xFFFF


def _path(job: str) -> str:
    return f"\\{PREFIX}{job}"


def _program() -> str | None:
    """Windows' own search tries the current folder first, where an agent may have written."""
    names = ("schtasks.exe", "schtasks.cmd") if sys.platform == "win32" else ("schtasks",)
    paths = (os.path.join(folder, name) for folder in os.get_exec_path() for name in names)
    return next((path for path in paths if os.path.isabs(path) and os.path.isfile(path)), None)


def _schtasks(*arguments: str) -> CompletedProcess[bytes]:
    if not (program := _program()):
        raise SchedulerError("schtasks is not on PATH", "add Windows' System32 folder to it")
    return call([program, *arguments, "/hresult"])


def _text(output: bytes) -> str:
    """Piped XML claims to be UTF-16, and usually is not."""
    return output.decode("utf-16" if b"\0" in output else CODE_PAGE, errors="replace")


def _failure(action: str, done: CompletedProcess[bytes]) -> SchedulerError:
    code = done.returncode & 0xFFFFFFFF
    said = " ".join(_text(done.stderr or done.stdout).split())
    message = f"Task Scheduler could not {action}: {said} (0x{code:08X})"
    if _windows_error(done) == ACCESS_DENIED:
        message += ". The task may be another user's, or made from an administrator's terminal"
        return SchedulerError(message, "delete it there, or rename the job")
    return SchedulerError(message)
