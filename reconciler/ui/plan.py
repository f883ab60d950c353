"""The plan, in the very words of `heartbeats plan`, and applying exactly that plan."""

import re
import time
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import click
from flask import Blueprint, render_template, request

from reconciler.config.load import load
from reconciler.errors import CannotProceed
from reconciler.planning.apply import apply_shown
from reconciler.planning.plan import Plan, make_plan
from reconciler.ui.scope import in_turn, scope
from reconciler.views.plan import SIGNS, applied_lines, plan_lines

_MEANINGS = {f"{sign} ": action for action, sign in SIGNS.items()} | {
    "Problem:": "problem",
    "Warning:": "warning",
}
_LABEL = re.compile(r" {4}(?:\S.{7}\S*)? +")

pages = Blueprint("plan", __name__)


class PlanLine(NamedTuple):
    meaning: str
    label: str
    """With its blanks, so that the text after it folds in a column of its own."""
    text: str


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
    lines = [line for line in plain(applied_lines(seen[-1], pending)) if line]
    return render_template("applied.html", lines=lines)


def plain(lines: Iterable[str]) -> list[str]:
    return [click.unstyle(line) for line in lines]


def _plan(path: Path) -> Plan:
    return make_plan(load(path), scope().home, time.time())


def _page(path: Path, refusal: str | None = None) -> str:
    about = {"file": str(path), "files": scope().files(), "refusal": refusal}
    try:
        found = _plan(path)
    except CannotProceed as error:
        return render_template(
            "plan.html", found=None, problem=str(error), paragraphs=[], summary=[], **about
        )
    parts = groupby(plain(plan_lines(found)), bool)
    *paragraphs, summary = [list(map(_line, lines)) for has_text, lines in parts if has_text]
    return render_template(
        "plan.html", found=found, paragraphs=paragraphs, summary=summary, **about
    )


def _line(text: str) -> PlanLine:
    cut = match.end() if (match := _LABEL.match(text)) else 0
    label, rest = text[:cut].removeprefix("  "), text[cut:]
    meanings = (meaning for lead, meaning in _MEANINGS.items() if rest.startswith(lead))
    return PlanLine("problem" if label.strip() == "!" else next(meanings, ""), label, rest)
