"""Starting jobs from outside their own entries."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from runner.model.applied import Applied
from runner.model.text import one_line
from runner.process.errand import run_errand

START_SECONDS = 60
BATCH_SIZE = 40
"""Enough to make reading the scheduler cheap, and few enough to be started within the time."""


def start_through_scheduler(applied: Applied) -> str | None:
    """Returns why the job could not be started, if it could not."""
    return start_together([applied]).get(applied.job.name)


def in_batches(jobs: Iterable[Applied]) -> Iterator[list[Applied]]:
    """Jobs that one call can start."""
    alike = defaultdict(list)
    for applied in jobs:
        alike[applied.start[:-1], *applied.recorded.environment.items()].append(applied)
    for group in alike.values():
        yield from (group[at : at + BATCH_SIZE] for at in range(0, len(group), BATCH_SIZE))


def start_together(batch: Sequence[Applied]) -> dict[str, str]:
    """Returns the names of the jobs that could not be started, each with why."""
    first, names = batch[0], [applied.job.name for applied in batch]
    try:
        finished = run_errand([*first.start, *names[1:]], START_SECONDS, first.recorded.environment)
    except (OSError, subprocess.TimeoutExpired) as error:
        return dict.fromkeys(names, f"{error}; run `heartbeats apply`")
    if finished.returncode == 0:
        return {}
    if finished.stdout:
        return {name: one_line(why) for name, why in json.loads(finished.stdout).items()}
    said = one_line(finished.stderr.decode(errors="replace"))
    return dict.fromkeys(names, said or "the scheduler refused")
