"""What a run changed: the list on its page, one long file, and undoing."""

import hashlib
from secrets import token_hex
from typing import NamedTuple

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from problems import ProblemError
from reconciler.errors import CannotProceed, explanation
from reconciler.jobs.changes import (
    ChangedRun,
    Undone,
    UndoPlan,
    carry_out,
    changed_run,
    changes_in,
    plan_undo,
    plan_undo_of_file,
    undo_of,
)
from reconciler.jobs.lookup import folder_named
from reconciler.ui.diffs import FILES_A_PAGE, ShownFile, one_file, page_of_files
from reconciler.ui.scope import in_turn, scope
from reconciler.views.changes import called_off_in_words, no_changes, undo_limits
from runner.model import Record
from runner.snapshots import Why
from runner.store import JobFolder

_OUTCOMES: dict[str, Undone] = {}
"""What each undo did. It has an address of its own, so that a reload asks for nothing again."""

pages = Blueprint("changes", __name__)
_RUN = "/jobs/<name>/runs/<run_id>"


class Changes(NamedTuple):
    files: list[ShownFile]
    earlier: int | None = None
    """Where the page before this one starts."""
    later: int | None = None
    undo: Record | None = None
    trouble: str | None = None


def changes_shown(folder: JobFolder, record: Record) -> Changes:
    """The rest of a run's page is worth reading even when its changes are lost."""
    first = _place("first")
    try:
        if (run := changes_in(folder, record)) is None:
            return Changes([])
        files = page_of_files(run, first)
    except (CannotProceed, ProblemError, OSError) as error:
        return Changes([], trouble=explanation(error))
    earlier = max(first - FILES_A_PAGE, 0) if first else None
    later = first + FILES_A_PAGE if first + FILES_A_PAGE < run.changed.files else None
    return Changes(files, earlier, later, undo_of(run))


@pages.get(f"{_RUN}/files/<int:number>")
@in_turn
def file(name: str, run_id: str, number: int) -> str:
    run, first = _run(name, run_id), _place("row")
    shown = one_file(run, number, first) or abort(404)
    return render_template("diff.html", name=name, record=run.record, shown=shown, first=first)


@pages.get(f"{_RUN}/undo")
@pages.get(f"{_RUN}/files/<int:number>/undo")
@in_turn
def ask(name: str, run_id: str, number: int | None = None) -> str:
    return _question(name, _plan(name, run_id, number), number)


@pages.post(f"{_RUN}/undo")
@pages.post(f"{_RUN}/files/<int:number>/undo")
@in_turn
def undo(name: str, run_id: str, number: int | None = None) -> Response | tuple[str, int]:
    plan = _plan(name, run_id, number)
    if request.form["digest"] != _digest(plan):
        refusal = "The files have changed since you were asked, so nothing was done."
        return _question(name, plan, number, f"{refusal} This is how they stand now."), 409
    try:
        _OUTCOMES[key := token_hex(4)] = carry_out(plan)
    except ProblemError as error:
        return _question(name, plan, number, explanation(error)), 409
    return redirect(url_for("changes.undone", name=name, run_id=run_id, key=key), 303)


@pages.get(f"{_RUN}/undone/<key>")
def undone(name: str, run_id: str, key: str) -> str:
    outcome = _OUTCOMES.get(key) or abort(404)
    notes = called_off_in_words(outcome)
    return render_template("undone.html", name=name, run_id=run_id, undone=outcome, notes=notes)


def _run(name: str, run_id: str) -> ChangedRun:
    home, file = scope()
    if run := changed_run(folder_named(home, name, file), run_id):
        return run
    raise CannotProceed(no_changes(name, run_id))


def _plan(name: str, run_id: str, number: int | None) -> UndoPlan:
    run, unsure = _run(name, run_id), "unsure" in request.args
    if number is None:
        return plan_undo(run, unsure=unsure)
    return plan_undo_of_file(run, number, unsure=unsure) or abort(404)


def _question(name: str, plan: UndoPlan, number: int | None, refusal: str | None = None) -> str:
    return render_template(
        "undo.html",
        name=name,
        plan=plan,
        number=number,
        refusal=refusal,
        digest=_digest(plan),
        limits=list(undo_limits(plan.run)),
        has_unsure=any(left.why == Why.UNSURE for left in plan.left),
        earlier=None if plan.steps else undo_of(plan.run),
    )


def _digest(plan: UndoPlan) -> str:
    return hashlib.sha256(ascii(sorted(plan.steps)).encode()).hexdigest()


def _place(argument: str) -> int:
    return min(max(request.args.get(argument, 0, int), 0), 2**31)
