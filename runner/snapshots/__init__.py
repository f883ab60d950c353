"""What a run does to the user's files: seeing it, taking it back, or keeping it in a worktree."""

from runner.snapshots.archive import KEPT_DAYS, Archive, archive_folder, opened
from runner.snapshots.coverage import Gaps, gaps_in
from runner.snapshots.difference import ChangeKind, Difference, differences
from runner.snapshots.git import checkout_of
from runner.snapshots.restore import Left, Restoration, Why, chosen, plan_restoration
from runner.snapshots.scope import Scope, name_in, scope_of
from runner.snapshots.versions import Change, Version
from runner.snapshots.worktree import moved_to, place_worktree

__all__ = [
    "KEPT_DAYS",
    "Archive",
    "Change",
    "ChangeKind",
    "Difference",
    "Gaps",
    "Left",
    "Restoration",
    "Scope",
    "Version",
    "Why",
    "archive_folder",
    "checkout_of",
    "chosen",
    "differences",
    "gaps_in",
    "moved_to",
    "name_in",
    "opened",
    "place_worktree",
    "plan_restoration",
    "scope_of",
]
