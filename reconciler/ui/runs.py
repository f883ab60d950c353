"""The page of one run."""

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from reconciler.jobs.history import past_run
from reconciler.jobs.lookup import folder_named
from reconciler.jobs.upstream import followed_by
from reconciler.ui.changes import changes_shown
from reconciler.ui.refusals import proposal
from reconciler.ui.scope import in_turn, scope
from reconciler.ui.transcript import pieces
from reconciler.views.run import run_facts
from runner.store import read_text
from runner.wake.control import current_run

pages = Blueprint("runs", __name__)


@pages.get("/jobs/<name>/runs/<run_id>")
@in_turn
def run(name: str, run_id: str) -> str | Response:
    home, file = scope()
    folder = folder_named(home, name, file)
    going = current_run(folder)
    past = past_run(folder, run_id)
    if run_id != past.record.id:
        return redirect(url_for("runs.run", name=name, run_id=past.record.id))
    known = request.args.get("known", 0, int)
    return render_template(
        "run.html",
        name=name,
        run=past,
        is_going=bool(going and going.id == run_id),
        facts=list(run_facts(past)),
        changes=changes_shown(folder, past.record),
        proposal=proposal(folder, past.record),
        followed=followed_by(folder, past.record),
        pieces=list(pieces(read_text(past.folder.transcript) or "", known)),
    )
