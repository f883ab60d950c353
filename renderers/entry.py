"""A job's record in a scheduler. Desired and actual entries are this one type."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote, unquote

PREFIX = "heartbeat-"

MINUTES = tuple(range(60))
HOURS = tuple(range(24))
DAYS = tuple(range(1, 32))
MONTHS = tuple(range(1, 13))
WEEKDAYS = tuple(range(7))


class Pattern(NamedTuple):
    """The minutes at which all five fields match. Each is sorted; weekday 0 is Monday."""

    minutes: tuple[int, ...] = MINUTES
    hours: tuple[int, ...] = HOURS
    days: tuple[int, ...] = DAYS
    months: tuple[int, ...] = MONTHS
    weekdays: tuple[int, ...] = WEEKDAYS


class Marker(NamedTuple):
    """What makes an entry ours: the file that made it and the job folder that it runs."""

    file: str
    folder: str

    def encode(self) -> str:
        """One line of plain ASCII, which survives any comment syntax and any code page."""
        file, folder = (quote(path, errors="surrogateescape") for path in self)
        return f"heartbeats/1 file={file} folder={folder}"

    @staticmethod
    def decode(text: str) -> "Marker | None":
        match [word.partition("=") for word in text.split()]:
            case [("heartbeats/1", _, _), ("file", _, file), ("folder", _, folder)]:
                return Marker(*(unquote(path, errors="surrogateescape") for path in (file, folder)))
        return None


@dataclass(frozen=True)
class Entry:
    """Two entries are equal when the scheduler would behave alike for both."""

    job: str
    marker: Marker | None = None
    """None for an entry that we did not write or cannot understand."""
    command: tuple[str, ...] = ()
    wakes: tuple[Pattern, ...] = ()
    """On the machine's clock. A scheduler may widen these and never narrows them."""
    second_pass_wakes: tuple[Pattern, ...] = ()
    """In UTC: the wakes in the second pass of an hour that a clock change repeats.

    They are for a scheduler that matches each local time only once; others drop them.
    """
    enabled: bool = True
    wake_computer: bool = False
    at_login: bool = False
    """The watchdog's. It starts other jobs, so what it starts must also outlive it."""
    guard: str = ""
    """The watchdog's: a script that runs before the command, and needs no Python.

    The command starts whatever becomes of it.
    """
    settings: Mapping[str, str] = field(default_factory=dict)
    """Whatever else decides how the scheduler treats the entry, under names fit for a plan."""
    native: Mapping[str, bytes] = field(default_factory=dict, compare=False)
    """The entry as the scheduler holds it, by file name."""

    @property
    def name(self) -> str:
        return PREFIX + self.job
