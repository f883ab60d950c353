"""What a wake does about state that is lost: rebuild what can be, and tell of the rest."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

from runner.model.applied import Applied
from runner.model.clock import Clock
from runner.model.job import WATCHDOG
from runner.notices.broken_folder import report_unloadable
from runner.process.errand import run_errand
from runner.store.applied import APPLY_LOCK_NAME, Index, job_is_lost, load_applied
from runner.store.files import Damaged, make_folder
from runner.store.folder import JobFolder, locked
from runner.store.home import state_home
from runner.store.recovery import whole_index
from runner.store.renames import finish_renames

LIST_SECONDS = 60


def recovered_index(home: Path) -> Index:
    """For the watchdog, which has nothing to go by without it."""
    try:
        return whole_index(home, _entries)
    except Damaged as error:
        report_unloadable(WATCHDOG, home, str(error), Clock().now())
        raise


def rebuild_index(applied: Applied) -> None:
    """The job itself can run without it."""
    with contextlib.suppress(Damaged, OSError, subprocess.TimeoutExpired):
        whole_index(Path(applied.home), _entries)


def report_lost(folder: JobFolder, clock: Clock) -> bool:
    """For a wake that has no usable `job.json`. False if that is as it should be."""
    beside = folder.path.parent.parent
    is_home = folder.path.parent.name == "jobs" and beside.name == "heartbeats"
    home = beside if is_home else state_home()
    with contextlib.suppress(OSError):
        make_folder(home)
        finish_renames(home)
        with locked(home / APPLY_LOCK_NAME, wait=0) as no_apply:
            if not no_apply:
                return False
    try:
        if load_applied(folder) or folder.deleted_job.exists():
            return False
        problem = str(job_is_lost(folder.job if folder.path.is_dir() else folder.path))
    except (Damaged, OSError) as error:
        problem = str(error)
    report_unloadable(folder.path.name, home, problem, clock.now())
    return True


def _entries() -> list[tuple[str, str, str]]:
    """The runner knows no scheduler, so it asks the way that it starts a job."""
    listing = run_errand([sys.executable, "-I", "-m", "renderers"], LIST_SECONDS)
    if listing.returncode:
        said = listing.stderr.decode(errors="replace").strip()
        raise Damaged(f"the list of applied jobs is lost, and {said}", "run `heartbeats apply`")
    return [(folder, file, scheduler) for folder, file, scheduler in json.loads(listing.stdout)]
