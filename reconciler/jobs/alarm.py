"""`heartbeats start`: the watchdog's sweep, each minute, for the jobs of `builtin`."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from reconciler.jobs.lookup import applied_index
from renderers import scheduler_named
from renderers.scheduler import SchedulerError
from runner.model import CHAT, Clock, Record
from runner.store import Damaged, JobFolder, Listing, is_chat_folder, load_state
from runner.wake.sweep import sweep


class Alarm:
    def __init__(
        self,
        home: Path,
        clock: Clock,
        on_line: Callable[[str, Record], None],
        on_problem: Callable[[str], None],
    ) -> None:
        self.home, self.clock, self.on_line, self.on_problem = home, clock, on_line, on_problem
        self.folders = self._folders()
        self.shown: dict[str, Record | None] = {
            name: load_state(folder, None).last for name, folder in self.folders.items()
        }
        self.problems: list[str] = []

    def ring_until_told_to_quit(self) -> None:
        swept = None
        while not self.clock.quitting:
            if (minute := int(self.clock.now() // 60)) != swept:
                swept = minute
                self._sweep()
            self._show_new_lines()
            time.sleep(1 - self.clock.now() % 1)

    def _sweep(self) -> None:
        earlier, self.problems = self.problems, []
        try:
            self.folders = self._folders()
            sweep(self.home, self.clock, _is_ours, self.problems.append)
            _read_chat()
        except (Damaged, OSError, SchedulerError) as error:
            self.problems.append(str(error))
        for problem in self.problems:
            if problem not in earlier:
                self.on_problem(problem)

    def _show_new_lines(self) -> None:
        for name, folder in self.folders.items():
            with contextlib.suppress(OSError):
                record = load_state(folder, None).last
                if record and record != self.shown.get(name):
                    self.shown[name] = record
                    self.on_line(name, record)

    def _folders(self) -> dict[str, JobFolder]:
        jobs = applied_index(self.home).jobs
        return {name: JobFolder(at.folder) for name, at in jobs.items() if _is_ours(at)}


def _read_chat() -> None:
    builtin = scheduler_named("builtin")
    entry = builtin.find(CHAT)
    if entry and entry.enabled and entry.marker and is_chat_folder(JobFolder(entry.marker.folder)):
        builtin.start(entry)


def _is_ours(listing: Listing) -> bool:
    return listing.scheduler == "builtin"
