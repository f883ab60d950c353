"""Reading the watched folders within the deadline. One that has gone is not taken for empty."""

import errno
import os
import threading
import time
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeVar

from problems import Problem
from runner.gates import files
from runner.gates.patterns import MissingFolder, names_nothing, split_pattern
from runner.gates.seen import Seen
from runner.model.causes import Cause
from runner.model.endings import cut_short
from runner.model.text import duration, one_line
from runner.model.verdict import Halt, fail
from runner.process.run import Run
from runner.process.supervision import POLL_SECONDS

T = TypeVar("T")


class Scanner:
    def __init__(self, run: Run, before: Seen) -> None:
        self._run, self._before = run, before
        self.slips: list[Problem] = []
        """The patterns that name nothing."""

    def check_patterns(self) -> dict[str, str]:
        """A folder that has gone is a failure, or all in it would be new when it is back."""
        workdir, found = self._run.job.workdir, {}
        for pattern in self._run.job.watch:
            earlier = self._before.found.get(pattern)
            if earlier and not os.path.exists(os.path.join(workdir, earlier)):
                raise MissingFolder(os.path.join(workdir, earlier))
            base, rest = split_pattern(workdir, pattern)
            if earlier is None and (slip := names_nothing(workdir, pattern)):
                if any(name.startswith(f"{pattern}/") for name in self._before.files):
                    raise MissingFolder(os.path.join(workdir, pattern))
                self.slips.append(slip)
            else:
                found[pattern] = base if rest else ""
        return found

    def check_mounts(self) -> tuple[str, ...]:
        job, mounts = self._run.job, set()
        for pattern in job.watch:
            base, rest = split_pattern(job.workdir, pattern)
            path = os.path.join(job.workdir, base if rest else os.path.dirname(base))
            if os.path.ismount(folder := os.path.realpath(path)):
                mounts.add(folder)
            elif folder in self._before.mounts and not os.listdir(folder):
                text = f"watch: the drive at {folder} is not mounted"
                raise Halt(fail(Cause.GATE, text, "mount it, or correct `watch`"))
        return tuple(sorted(mounts))

    def look(self, known: files.Fingerprints) -> files.Fingerprints:
        job = self._run.job

        def scan() -> files.Fingerprints:
            marks = files.fingerprints(job.workdir, job.watch, known)
            if marks != known:
                _refuse_dead_links(job.workdir, known.keys() - marks.keys())
            return marks

        return self.in_time(scan) if job.watch else {}

    def in_time(self, read: Callable[[], T]) -> T:
        """In a thread, since nothing can interrupt a call to a network drive that has gone."""
        job, answer = self._run.job, list[T | Exception]()

        def attempt() -> None:
            try:
                answer.append(read())
            except Exception as error:
                answer.append(error)

        thread = threading.Thread(target=attempt, daemon=True)
        deadline = time.monotonic() + self._run.time_left
        thread.start()
        while not answer:
            if reason := self._run.interruption():
                raise Halt(cut_short("watch", reason, job.timeout))
            if time.monotonic() > deadline:
                fix = "is a drive not answering? Else narrow `watch`, or raise `timeout`"
                raise Halt(fail(Cause.GATE, f"watch timed out after {duration(job.timeout)}", fix))
            thread.join(POLL_SECONDS)
        if isinstance(answer[0], Exception):
            raise _explained(answer[0])
        return answer[0]


def respelled(
    workdir: str, known: files.Fingerprints, marks: files.Fingerprints
) -> files.Fingerprints:
    """A pattern that was edited may give a known file another name."""
    real_folder = cache(lambda folder: os.path.realpath(os.path.join(workdir, folder)))

    def place(name: str) -> tuple[str, str]:
        return real_folder(os.path.dirname(name)), os.path.basename(name)

    gone = {place(name): name for name in known.keys() - marks.keys()}
    new = marks.keys() - known.keys() if gone else ()
    names = {gone[place(name)]: name for name in new if place(name) in gone}
    return {names.get(name, name): mark for name, mark in known.items()}


def _refuse_dead_links(workdir: str, gone: Iterable[str]) -> None:
    """The files of a linked folder on a drive that is unplugged have not been removed."""
    for folder in {os.path.dirname(name) for name in gone}:
        path = os.path.join(workdir, folder)
        while not os.path.lexists(path) and path != os.path.dirname(path):
            path = os.path.dirname(path)
        if not os.path.exists(path):
            raise MissingFolder(os.path.realpath(path))


def _explained(error: Exception) -> Exception:
    if isinstance(error, MissingFolder):
        problem, fix = f"the folder {error} does not exist", "create it, or correct `watch`"
    elif isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
        length, start = len(str(error.filename)), one_line(str(error.filename), 100)
        problem = f"a path of {length:,} characters is more than the system can open: {start}"
        fix = "flatten that folder, or narrow `watch`"
    elif isinstance(error, OSError):
        problem = f"cannot read {error.filename}: {error.strerror}"
        fix = "narrow `watch` or allow it"
    else:
        return error
    return Halt(fail(Cause.GATE, f"watch: {problem}", fix))
