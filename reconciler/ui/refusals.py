"""The edit that would let a run's refused calls through. It is shown, and never saved here."""

from pathlib import Path
from typing import NamedTuple

from problems import ProblemError
from reconciler.editing.allowance import Allowance, allowance
from reconciler.errors import CannotProceed, explanation
from reconciler.jobs.hunks import hunks
from reconciler.jobs.lookup import open_job
from reconciler.ui.diffs import Row, rows_of
from reconciler.ui.drafts import Draft
from reconciler.ui.file_text import FileText
from reconciler.ui.scope import scope
from reconciler.views.allowance import warnings_of
from runner.model import Record, grants_of
from runner.store import JobFolder


class Proposal(NamedTuple):
    rows: list[Row]
    """None are left once the file has every grant."""
    warnings: list[str]
    file: str = ""
    trouble: str | None = None


def proposal(folder: JobFolder, record: Record) -> Proposal | None:
    """None if no edit would help, or the job is removed."""
    if not (record.ended and grants_of(record.refusals) and folder.job.exists()):
        return None
    try:
        plan, draft = allowing(folder, record)
    except (CannotProceed, ProblemError, OSError) as error:
        return Proposal([], [], trouble=explanation(error))
    found = hunks(draft.base.encode(), draft.text.encode(), str) if plan.grants else []
    return Proposal(list(rows_of(found)), warnings_of(plan), str(plan.draft.path))


def allowing(folder: JobFolder, record: Record) -> tuple[Allowance, Draft]:
    """The draft is as the editor has the file, with its secrets covered."""
    job = open_job(folder)
    plan = allowance(job.name, record, Path(job.applied.file))
    before, after = (
        FileText(plan.draft.path, scope().home, data)
        for data in (plan.draft.saved, plan.draft.data)
    )
    return plan, Draft(after.text, before.text)
