"""The check that a scheduler starts for `apply` and `doctor`: what it is asked, and its report."""

import json
import os
import stat
import threading
from collections.abc import Sequence
from enum import StrEnum, auto
from pathlib import Path

from runner.store.files import append_line, make_folder, read_json, read_text, write_json

LONGEST_SECONDS = 15


class Use(StrEnum):
    READ = auto()
    WRITE = auto()
    RUN = auto()


Question = tuple[str, Use]


def why_unusable(path: str, use: Use) -> str | None:
    """It is opened, since macOS lets a hidden path be looked at. Nothing is read or started."""
    try:
        mode = os.stat(path).st_mode
        if stat.S_ISDIR(mode):
            with os.scandir(path) as entries:
                next(entries, None)
        elif stat.S_ISREG(mode):
            open(path, "rb").close()
    except OSError as error:
        return error.strerror or str(error)
    if use is Use.WRITE and not os.access(path, os.W_OK):
        return "it is read-only there"
    return "it is not executable there" if use is Use.RUN and not os.access(path, os.X_OK) else None


def ask(folder: Path, questions: Sequence[Question]) -> Path:
    """Returns where the report will be. Its name is new, so that no late one passes for it."""
    make_folder(folder)
    report = f"report-{os.urandom(4).hex()}.jsonl"
    write_json(folder / "questions.json", {"report": report, "questions": questions})
    return folder / report


def answer(folder: Path) -> None:
    """A line at a time: opening a path can wait for ever, for a person or a server."""
    asked = read_json(folder / "questions.json", dict)
    if asked is None:
        return

    def go_through() -> None:
        report = folder / asked["report"]
        report.touch(0o600)
        for number, (path, use) in enumerate(asked["questions"]):
            append_line(report, json.dumps([number, why_unusable(path, Use(use))]))

    work = threading.Thread(target=go_through, daemon=True)
    work.start()
    work.join(LONGEST_SECONDS)


def answers_in(report: Path) -> list[str | None] | None:
    """So far. None if the check has not begun."""
    if (text := read_text(report)) is None:
        return None
    return list(dict(map(json.loads, text.split("\n")[:-1])).values())
