"""The status line, in `status.txt` and, one for each run, in `runs.log`."""

import os
import re
from datetime import datetime
from typing import NamedTuple

from runner.model.text import local_time
from runner.store.files import append_line, last_lines, read_text, replace
from runner.store.folder import JobFolder

NOTHING_NEW = "nothing new"
NOT_FINISHED = "started, not finished"
MISSED = "missed "
WAITS = " slot waits"
MADE_UP = "; only the newest slot is made up"
LOG_BYTES = 16 * 2**20

_LINE = r"(OK|FAIL|SKIP|ENDED) (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) run ([\d-]+) : (.*)"
_USAGE = " (usage about $"


class Line(NamedTuple):
    word: str
    time: str
    """On the machine's clock, to the second."""
    run_id: str
    summary: str
    cost: float | None = None

    @staticmethod
    def at(instant: float, word: str, run_id: str, summary: str, cost: float | None) -> "Line":
        return Line(word, local_time(instant, "%Y-%m-%d %H:%M:%S"), run_id, summary, cost)

    @staticmethod
    def parse(text: str) -> "Line | None":
        match = re.fullmatch(_LINE, text.rstrip("\r\n"))
        if not match:
            return None
        word, time, run_id, rest = match.groups()
        summary, usage, amount = rest.rpartition(_USAGE)
        if usage and re.fullmatch(r"\d+\.\d\d\)", amount):
            return Line(word, time, run_id, summary, float(amount[:-1]))
        return Line(word, time, run_id, rest)

    @property
    def instant(self) -> float:
        return datetime.fromisoformat(self.time).timestamp()

    @property
    def started(self) -> float:
        return started_at(self.run_id)

    @property
    def outcome(self) -> str:
        return self.summary + ("" if self.cost is None else f"{_USAGE}{self.cost:.2f})")

    def __str__(self) -> str:
        return f"{self.word} {self.time} run {self.run_id} : {self.outcome}"


def new_run_id(instant: float) -> str:
    return f"{local_time(instant, '%Y%m%d-%H%M%S')}-{int.from_bytes(os.urandom(4)) % 10000:04}"


def started_at(run_id: str) -> float:
    return datetime.fromisoformat(run_id[:15].replace("-", "T")).timestamp()


def read_status(folder: JobFolder) -> Line | None:
    return Line.parse(read_text(folder.status) or "")


def write_status(folder: JobFolder, line: Line) -> None:
    replace(folder.status, f"{line}\n".encode(errors="replace"))


def log_line(folder: JobFolder, line: Line) -> None:
    append_line(folder.log, str(line), rotate_at=LOG_BYTES)


def history(folder: JobFolder, count: int) -> list[Line]:
    """The newest lines, oldest first."""
    return [line for text in last_lines(folder.log, count) if (line := Line.parse(text))]


def logged(folder: JobFolder, run_id: str) -> Line | None:
    """The line of a run that has just ended."""
    return next((line for line in history(folder, 20) if line.run_id == run_id), None)
