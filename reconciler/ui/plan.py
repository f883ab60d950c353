"""The plan, in the very words of `heartbeats plan`, and applying exactly that plan."""

import time
from pathlib import Path

from flask import Blueprint, render_template, request

from reconciler.config.load import load
from reconciler.errors import CannotProceed
from reconciler.planning.apply import apply_shown
from reconciler.planning.plan import Plan, make_plan
from reconciler.planning.proof import prove_applied
from reconciler.ui.scope import in_turn, scope
from reconciler.views.plan import applied_summary, change_in_words, remarks, summary

pages = Blueprint("plan", __name__)


@pages.get("/plan")
@in_turn
def show() -> str:
    return _page(scope().chosen_file())


@pages.post("/plan")
@in_turn
def apply() -> str | tuple[str, int]:
    path, seen = scope().chosen_file(), list[Plan]()

    def look() -> Plan:
        seen.append(_plan(path))
        return seen[-1]

    try:
        pending = apply_shown(look, scope().home, request.form["digest"])
    except CannotProceed as error:
        return _page(path, refusal=str(error)), 409
    outcome = applied_summary(seen[-1], pending, prove_applied(seen[-1]))
    return render_template("applied.html", summary=list(outcome))


def _plan(path: Path) -> Plan:
    return make_plan(load(path), scope().home, time.time())


def _page(path: Path, refusal: str | None = None) -> str:
    about = {"file": str(path), "files": scope().files(), "refusal": refusal}
    try:
        plan = _plan(path)
    except CannotProceed as error:
        return render_template("plan.html", plan=None, problem=str(error), **about)
    return render_template(
        "plan.html",
        plan=plan,
        changes=[(change.action, change_in_words(change, plan)) for change in plan.changes],
        remarks=remarks(plan),
        summary=list(summary(plan)),
        **about,
    )
