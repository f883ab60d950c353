"""Which files a job's snapshots cover."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from runner.model.applied import Applied
from runner.store.applied import load_applied, load_index
from runner.store.files import Damaged
from runner.store.folder import JobFolder


class Scope(NamedTuple):
    root: str
    """The real path of the workdir."""
    extra: tuple[str, ...] = ()
    """Files outside it."""
    ours: tuple[str, ...] = ()
    """Folders that heartbeats writes to during a run."""
    secrets: tuple[str, ...] = ()
    home: str = ""
    """The user's home folder, where programs keep their own data."""


def worktrees_folder(home: str) -> Path:
    """Beside the state folder, which the fence closes to agents as a whole."""
    return Path(f"{home}-worktrees")


def scope_of(applied: Applied, folder: JobFolder) -> Scope:
    job, real = applied.job, os.path.realpath
    root, secrets = real(job.workdir), {job.secrets}
    ours = {applied.home, str(folder.path), str(worktrees_folder(applied.home))}
    with contextlib.suppress(Damaged, OSError):
        listings = load_index(Path(applied.home)).jobs.values()
        ours |= {listing.folder for listing in listings}
        # Jobs that share a workdir share a store, so it must hold no other file's secrets either.
        for one in {each.file: each.folder for each in listings}.values():
            with contextlib.suppress(Damaged, OSError):
                secrets.add(other.job.secrets if (other := load_applied(JobFolder(one))) else None)
    checklist = job.checklist and real(job.checklist)
    variables = applied.recorded.environment
    return Scope(
        root,
        (checklist,) if checklist and not is_within(checklist, root) else (),
        tuple(sorted(path for path in map(real, ours) if is_within(path, root))),
        tuple(sorted(map(real, filter(None, secrets)))),
        real(variables.get("USERPROFILE") or variables.get("HOME") or os.path.expanduser("~")),
    )


def is_within(path: str, folder: str) -> bool:
    """Or is that folder."""
    inner, outer = (os.path.join(os.path.normcase(each), "") for each in (path, folder))
    return inner.startswith(outer)


def name_in(root: str, path: str) -> str:
    """A real path as a snapshot of `root` names it."""
    if not is_within(path, root):
        return path
    return path[len(os.path.join(root, "")) :].replace(os.sep, "/")
