"""What `undo` would not cover and what `worktree` lacks, for the jobs that a plan changes."""

import os
from collections.abc import Iterable, Iterator

from reconciler.words import listed
from runner.model import Applied, Finding, failing, warning
from runner.process import find_program, plain_environment
from runner.snapshots import checkout_of, gaps_in, scope_of
from runner.store import JobFolder


def coverage_findings(jobs: Iterable[tuple[Applied, str]]) -> Iterator[Finding]:
    """Each job comes with its folder. A workdir is listed once, however many share it."""
    known: dict[str, list[Finding]] = {}
    for applied, folder in jobs:
        job = applied.job
        if not os.path.isdir(job.workdir):
            continue
        if job.worktree:
            yield from (finding.of(job.name) for finding in _worktree(applied))
        elif job.keeps_undo:
            if job.workdir not in known:
                known[job.workdir] = list(_gaps(applied, JobFolder(folder)))
            yield from (finding.of(job.name) for finding in known[job.workdir])


def _worktree(applied: Applied) -> Iterator[Finding]:
    workdir = applied.job.workdir
    if not find_program("git", workdir, plain_environment(applied)):
        fix = "install it, or add its folder to `path`"
        yield failing("`worktree` needs git, which is not on the PATH", fix, blocks=True)
    if checkout_of(workdir) is None:
        text = f"`worktree` needs a git checkout, and {workdir} is not in one"
        yield failing(text, "correct `workdir`, or remove `worktree`", blocks=True)


def _gaps(applied: Applied, folder: JobFolder) -> Iterator[Finding]:
    try:
        gaps = gaps_in(scope_of(applied, folder))
    except OSError as error:
        yield failing(f"`undo` cannot list the workdir ({error.strerror})", "set `undo: false`")
        return
    narrow = "a narrower `workdir` is covered better"
    if gaps.folders:
        yield warning(f"`undo` does not look into {listed(gaps.folders, most=5)}", narrow)
    if gaps.beyond:
        yield warning(f"`undo` has no room for {listed(gaps.beyond[::-1], most=5)}", narrow)
    if gaps.large:
        text = f"`undo` keeps no copy of {listed(gaps.large[::-1], most=5)}, only a clone or a link"
        yield warning(text, "a link outlives deleting or replacing a file, but not writing into it")
