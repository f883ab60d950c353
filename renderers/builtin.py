"""For machines with no scheduler: entries are files, and `heartbeats start` is the alarm clock."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from platformdirs import user_state_path

from problems import Problem
from renderers.calls import attempt, start_detached, write_file
from renderers.entry import PREFIX, Entry, Marker, Pattern
from renderers.scheduler import Scheduler

SUFFIX = ".json"


def render(entry: Entry) -> bytes:
    fields = {
        "marker": entry.marker and entry.marker.encode(),
        "command": entry.command,
        "enabled": entry.enabled,
        "wakes": [wake._asdict() for wake in entry.wakes],
    }
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def parse(job: str, content: bytes) -> Entry:
    """A file that is not in our format is an entry without a marker."""
    native = {PREFIX + job + SUFFIX: content}
    try:
        fields = json.loads(content)
        return Entry(
            job,
            Marker.decode(fields.pop("marker")),
            tuple(map(str, fields.pop("command"))),
            tuple(
                Pattern(**{name: tuple(sorted(values)) for name, values in wake.items()})
                for wake in fields.pop("wakes")
            ),
            enabled=fields.pop("enabled") is True,
            settings={name: json.dumps(value) for name, value in fields.items()},
            native=native,
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        return Entry(job, enabled=False, native=native)


def entries_folder() -> Path:
    return user_state_path("heartbeats", appauthor=False) / "builtin"


class Builtin(Scheduler):
    name = "builtin"
    starts_on_demand = False
    where_to_look = "keep `heartbeats start` running, and read what it prints"

    def unavailable(self) -> Problem | None:
        return None

    def prepare(self, entry: Entry) -> Entry:
        kept = Entry(entry.job, entry.marker, entry.command, entry.wakes, enabled=entry.enabled)
        return replace(kept, native={entry.name + SUFFIX: render(kept)})

    def read(self) -> dict[str, Entry]:
        folder = entries_folder()
        with attempt(f"read {folder}"):
            try:
                names = sorted(os.listdir(folder))
            except FileNotFoundError:
                return {}
        jobs = (
            name.removeprefix(PREFIX).removesuffix(SUFFIX)
            for name in names
            if name.startswith(PREFIX) and name.endswith(SUFFIX)
        )
        return {job: entry for job in jobs if (entry := _load(folder, job))}

    def find(self, job: str) -> Entry | None:
        return _load(entries_folder(), job)

    def change(self, install: Sequence[Entry], remove: Sequence[Entry]) -> set[str]:
        folder = entries_folder()
        for entry in remove:
            path = folder / (entry.name + SUFFIX)
            with attempt(f"remove {path}"):
                path.unlink(missing_ok=True)
        for entry in install:
            write_file(folder / (entry.name + SUFFIX), entry.native[entry.name + SUFFIX])
        return set()

    def start(self, entry: Entry) -> None:
        start_detached(entry.command)

    def advice(self) -> list[Problem]:
        return [Problem("Jobs fire only while `heartbeats start` is running")]


def _load(folder: Path, job: str) -> Entry | None:
    path = folder / (PREFIX + job + SUFFIX)
    with attempt(f"read {path}"):
        try:
            return parse(job, path.read_bytes())
        except FileNotFoundError:
            return None


SCHEDULER = Builtin
