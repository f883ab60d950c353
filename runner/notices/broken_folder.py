"""Telling the user of a job folder that cannot be used, without relying on it."""

import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from runner.model.applied import Applied, RecordedEnvironment
from runner.model.causes import Cause
from runner.model.job import Job
from runner.model.notice import Notice, channels_of
from runner.model.record import new_record
from runner.model.schedule import Schedule
from runner.model.verdict import Verdict, fail
from runner.notices.channels import send
from runner.notices.ping import ping
from runner.notices.policy import DAY_SECONDS
from runner.store.files import make_folder
from runner.store.folder import JobFolder
from runner.store.secrets import Secrets


def report_unwritable(folder: JobFolder, applied: Applied, error: OSError, now: float) -> None:
    ping(folder, applied, Secrets.of(applied.job), "fail")
    # A read-only folder takes not even an empty file, so there is a second place.
    marks = (folder.unwritable, Path(applied.home, f"unwritable-{applied.job.name}"))
    problem = f"cannot write to {folder.path} ({error.strerror})"
    fix = "no run starts until the disk has room and is writable"
    _tell_once_a_day(applied, fail(Cause.DISK, problem, fix), marks, now)


def report_unloadable(name: str, home: Path, problem: str, now: float) -> None:
    """The job's channels were in the file that is lost, which leaves the desktop."""
    with contextlib.suppress(OSError):
        make_folder(home)
    environment = {"PATH": os.defpath, **os.environ}
    if sys.platform == "linux":
        # cron does not pass on where the desktop listens.
        environment.setdefault("XDG_RUNTIME_DIR", f"/run/user/{os.getuid()}")
    stand_in = Applied(
        Job(name, Schedule(), str(home)),
        RecordedEnvironment(environment, {}, umask=0o077),
        file="",
        scheduler="",
        start=(),
        home=str(home),
        watched=True,
        first_applied=now,
        owes_from=now,
    )
    _tell_once_a_day(
        stand_in,
        fail(Cause.NOT_STARTED, f"cannot run: {problem}"),
        [home / f"unloadable-{name}"],
        now,
    )


def _tell_once_a_day(applied: Applied, verdict: Verdict, marks: Sequence[Path], now: float) -> None:
    for mark in marks:
        with contextlib.suppress(OSError):
            if abs(now - mark.stat().st_mtime) < DAY_SECONDS:
                return
    secrets = Secrets.of(applied.job)
    notice = Notice.about(applied.job, new_record(now).ending(verdict, now))
    problems = [send(applied, secrets, channel, notice) for channel in channels_of(applied.job)]
    if all(problems):
        return
    # An empty file's date needs no room on the disk.
    for mark in marks:
        with contextlib.suppress(OSError):
            mark.touch(0o600)
            os.utime(mark, (now, now))
            return
