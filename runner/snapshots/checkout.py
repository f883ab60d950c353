"""Whose uncommitted work is in the user's own checkout."""

import os

from runner.model.applied import Applied
from runner.snapshots.archive import archive_folder, opened
from runner.snapshots.git import checkout_of, git, git_or_none
from runner.snapshots.restore import is_as_left
from runner.snapshots.scope import Scope, is_within, name_in


def others_work(applied: Applied, scope: Scope) -> list[str]:
    """The uncommitted files that a push could give away, other than the job's own."""
    job = applied.job
    if (top := checkout_of(scope.root)) is None or not git_or_none(applied, top, "remote"):
        return []
    status = git(applied, top, "status", "--porcelain", "-z", "--no-renames", "-uall")
    paths = (os.path.normpath(os.path.join(top, line[3:])) for line in status.split("\0") if line)
    own = (*scope.ours, *([os.path.realpath(job.checklist)] if job.checklist else ()))
    dirty = {
        name_in(scope.root, path) for path in paths if not any(is_within(path, o) for o in own)
    }
    if dirty and archive_folder(applied.home, scope.root).is_dir():
        with opened(applied.home, scope.root) as archive:
            changes = archive.last_changes(job.name)
        sure = (changes[path] for path in dirty & changes.keys() if not changes[path].is_unsure)
        dirty -= is_as_left(scope.root, sure)
    return sorted(dirty)
