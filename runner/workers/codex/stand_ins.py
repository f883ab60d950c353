"""What Codex's sandbox cannot keep by itself: a path that is missing, a link, a file outside."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from runner.model.refusal import Obstacle, Refusal
from runner.process.run import Run
from runner.store.files import replace
from runner.workers.paths import real_paths
from runner.workers.sandbox.bounds import Bounds, within
from runner.workers.sandbox.litter import without_litter
from runner.workers.scratch import scratch_of

_CODEX_MAKES = (".git", ".codex", ".agents", ".aws")
"""In each writable folder while a command runs. They stay if it is killed."""


@contextlib.contextmanager
def standing_in(run: Run, bounds: Bounds) -> Iterator[None]:
    """An empty folder, which git does not see, stands in for each kept path that is missing."""
    bounds.own.mkdir(mode=0o700, exist_ok=True)
    above = {folder for path in (*bounds.read_only, *bounds.hidden) for folder in path.parents}
    roots = [folder for folder in (bounds.workdir, *above) if within(folder, bounds.writable)]
    with without_litter(run, bounds, (root / name for root in roots for name in _CODEX_MAKES)):
        for path in set(bounds.read_only) - {bounds.workdir / name for name in _CODEX_MAKES}:
            with contextlib.suppress(OSError):
                path.mkdir(parents=True)
        yield


def links_in(bounds: Bounds, kept: list[Path]) -> dict[Path, str]:
    """Those on the way to a kept path. Its far end is read-only, but a link can be replaced."""
    ways = {each for path in kept for each in (path, *path.parents) if each.is_symlink()}
    links = (link.parent.resolve() / link.name for link in ways)
    return {link: os.readlink(link) for link in links if within(link, bounds.writable)}


def put_back(links: dict[Path, str], run_id: str) -> Iterator[Refusal]:
    """What took a link's place is kept beside it."""
    for link, target in links.items():
        if link.is_symlink() and os.readlink(link) == target:
            continue
        with contextlib.suppress(OSError):
            if link.parent.resolve() == link.parent:
                if os.path.lexists(link):
                    link.rename(f"{link}.refused-{run_id}")
                link.symlink_to(target)
        yield Refusal("Edit", str(link), Obstacle.CLOSED, culprit=str(link))


def checklist_copy(run: Run, bounds: Bounds) -> Path | None:
    """For one outside the workdir, as the sandbox can open only whole folders for writing."""
    if run.job.checklist is None:
        return None
    checklist = Path(run.job.checklist).resolve()
    if within(checklist, [bounds.workdir, *real_paths(run.job.protect)]):
        return None
    return scratch_of(run.applied, run.record) / checklist.name


@contextlib.contextmanager
def lent_checklist(run: Run, bounds: Bounds) -> Iterator[None]:
    if not (run.job.checklist and (copy := checklist_copy(run, bounds))):
        yield
        return
    checklist = Path(run.job.checklist).resolve()
    copy.write_bytes(lent := checklist.read_bytes())
    yield
    # A link would have us read what the agent may not.
    if copy.is_symlink() or not copy.is_file() or (edited := copy.read_bytes()) == lent:
        return
    if checklist.is_file() and checklist.read_bytes() == lent:
        checklist.write_bytes(edited)
    else:
        replace(kept := run.own_folder.path / f"edited-{checklist.name}", edited)
        run.note(f"the checklist changed during the run, so the agent's version is in {kept}")
