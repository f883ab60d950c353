"""The plan, in the very words of `heartbeats plan`, and applying exactly that plan."""

import time
from pathlib import Path
from secrets import token_hex

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from reconciler.config.load import load
from reconciler.errors import CannotProceed
from reconciler.planning.apply import apply_shown
from reconciler.planning.plan import Plan, make_plan
from reconciler.planning.proof import prove_applied
from reconciler.ui.scope import in_turn, scope
from reconciler.views.plan import Sentence, applied_summary, change_in_words, remarks, summary

_OUTCOMES: dict[str, list[Sentence]] = {}
"""What each apply did. It has an address of its own, so that a reload asks for nothing again."""

pages = Blueprint("plan", __name__)


@pages.get("/plan")
@in_turn
def show() -> str:
    return _page(scope().chosen_file())


@pages.post("/plan")
@in_turn
def apply() -> Response | tuple[str, int]:
    path, seen = scope().chosen_file(), list[Plan]()

    def look() -> Plan:
        seen.append(_plan(path))
        return seen[-1]

    try:
        pending = apply_shown(look, scope().home, request.form["digest"])
    except CannotProceed as error:
        return _page(path, refusal=str(error)), 409
    _OUTCOMES[key := token_hex(4)] = list(
        applied_summary(seen[-1], pending, prove_applied(seen[-1]))
    )
    return redirect(url_for("plan.applied", key=key, file=path), 303)


@pages.get("/plan/applied/<key>")
def applied(key: str) -> str:
    return render_template("applied.html", summary=_OUTCOMES.get(key) or abort(404))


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
