"""Which runs of another job a follower's run worked on."""

import contextlib
import json
from typing import NamedTuple

from runner.model import Record, upstream_runs
from runner.store import MISSHAPEN, Damaged, JobFolder, load_applied


class Followed(NamedTuple):
    job: str
    run_id: str


def followed_by(folder: JobFolder, record: Record) -> list[Followed]:
    """A run by hand has no trigger, and an old one no folder. `after` may have changed since."""
    runs, names = upstream_runs(record.triggers), list[str]()
    with contextlib.suppress(OSError, *MISSHAPEN):
        given = json.loads(folder.run(record.id).changes.read_bytes())
        runs, names = list(map(str, given["upstream_runs"])), [str(given["upstream_job"])]
    with contextlib.suppress(Damaged):
        if runs and (applied := load_applied(folder)) and applied.job.after:
            names.append(applied.job.after)
    job = next((name for name in names if (folder.path.parent / name).is_dir()), None)
    return [Followed(job, run_id) for run_id in runs] if job else []
