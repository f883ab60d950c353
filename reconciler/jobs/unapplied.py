"""Whether a file has changed since it was applied. An unchanged file is not even parsed."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from reconciler.config.config import Config, digest_of
from reconciler.config.home import folder_for
from reconciler.errors import CannotProceed
from runner.model import Applied
from runner.store import Index, readable_index


class Unapplied(NamedTuple):
    file: str
    jobs: tuple[str, ...] = ()
    problem: str | None = None
    """Why the file could not be compared."""


def unapplied(
    files: set[str], jobs: Mapping[str, Applied], home: Path, now: float
) -> Iterator[Unapplied]:
    """Of the jobs that have been applied, only `jobs` are compared."""
    index = readable_index(home)
    for file in sorted(files):
        try:
            if Path(file).is_file() and digest_of(Path(file).read_bytes()) == index.digests.get(
                file
            ):
                continue
            from reconciler.config.load import load

            config = load(Path(file))
        except (CannotProceed, OSError):
            gone = not Path(file).exists()
            fix = "its jobs still run; apply it from where it is now"
            problem = f"is gone ({fix})" if gone else "has errors; see `heartbeats validate`"
            yield Unapplied(file, problem=problem)
            continue
        if names := tuple(_differing(config, index, jobs, home, now)):
            yield Unapplied(file, names)


def _differing(
    config: Config, index: Index, jobs: Mapping[str, Applied], home: Path, now: float
) -> Iterator[str]:
    listed = {name: at for name, at in index.jobs.items() if at.file == str(config.path)}
    yield from (name for name in listed if name not in config.jobs)
    for name, job in config.jobs.items():
        if name not in listed:
            ends = job.schedule.instant(job.until) if isinstance(job.until, str) else float("inf")
            if (now if job.follows_at_once else next(job.schedule.after(now), ends)) < ends:
                yield name
        elif applied := jobs.get(name):
            place = (str(folder_for(config, home, name).path), config.watchdog)
            moves = config.scheduler not in ("auto", applied.scheduler)
            if moves or job != applied.job or place != (listed[name].folder, applied.watched):
                yield name
