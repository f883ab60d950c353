"""What a job that was just added will do once it is applied."""

from pathlib import Path
from typing import NamedTuple

from reconciler.config.home import folder_for
from reconciler.editing.draft import Draft
from reconciler.planning.checks import Checker
from reconciler.planning.desired import DesiredState
from runner.model import Applied


class Addition(NamedTuple):
    job: str
    path: Path
    is_new_file: bool
    lines: list[str]
    now: float
    applied: Applied | None = None
    """None for a job that is for other hosts."""
    warnings: tuple[str, ...] = ()
    """What the plan will object to, such as a file that is not written yet."""


def addition(name: str, draft: Draft, home: Path, now: float) -> Addition:
    config = draft.config()
    added = Addition(name, draft.path, not draft.saved, draft.lines_of(name), now)
    if name not in config.jobs:
        return added
    applied = DesiredState(config, home, "builtin", now).applied(config.jobs[name], None)
    findings = Checker().findings(applied, str(folder_for(config, home, name).path), urls=True)
    return added._replace(
        applied=applied, warnings=tuple(str(finding.problem) for finding in findings)
    )
