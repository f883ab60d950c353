"""The buttons. Each answers with one sentence, which the page shows as text.

`run`, `stop` and `reply` wait for another process, so they do not hold up the other requests.
"""

import time
from http import HTTPStatus

from flask import Blueprint, Response, request

from reconciler.errors import CannotProceed
from reconciler.jobs import control
from reconciler.jobs.lookup import AppliedJob, folder_named, job_named
from reconciler.ui.scope import in_turn, scope
from runner.model import Answer, HoldKind
from runner.store import load_hold
from runner.wake.control import current_run, give_answer, pause, resume

pages = Blueprint("actions", __name__)


@pages.post("/jobs/<name>/run")
def run(name: str) -> Response:
    run_id = control.start_run(_job(name), force="force" in request.args)
    return _answer(f"Started {name}: run {run_id}.")


@pages.post("/jobs/<name>/runs/<run_id>/stop")
def stop(name: str, run_id: str) -> Response:
    """The page may be seconds old, and a later run is not the one that the person saw."""
    home, file = scope()
    folder = folder_named(home, name, file)
    # With no run to wait for, it takes the job's lock to clear up after a dead one.
    stop_it = control.stop if current_run(folder) else in_turn(control.stop)
    if stop_it(folder, run_id):
        return _answer(f"Stopped {name}: run {run_id}.")
    return _answer(f"Run {run_id} had ended already, so nothing was stopped.")


@pages.post("/jobs/<name>/pause")
@in_turn
def pause_job(name: str) -> Response:
    if not pause(*_job(name), time.time()):
        return _answer(f"{name} starts no runs as it is, so nothing was changed.")
    return _answer(f"Paused {name}.")


@pages.post("/jobs/<name>/resume")
@in_turn
def resume_job(name: str) -> Response:
    job = _job(name)
    if (hold := load_hold(job.folder)) and hold.awaits_answer and not hold.paused_at:
        raise CannotProceed(f"{name} has asked something since, which resuming would decline.")
    resume(*job, time.time())
    return _answer(f"Resumed {name}.")


@pages.post("/jobs/<name>/questions/<run_id>/<any(answer, decline):verb>")
def reply(name: str, run_id: str, verb: str) -> Response:
    job, declines = _job(name), verb == "decline"
    given = _give(job, run_id, request.form.get("text", "").strip(), declines)
    try:
        control.start_answered(job, given)
    except CannotProceed as error:
        return Response(str(error), HTTPStatus.ACCEPTED, mimetype="text/plain")
    if declines:
        return _answer(f"Declined. {name} skips this one.")
    done = "Approved" if given.hold.kind == HoldKind.APPROVAL else "Answered"
    return _answer(f"{done}. {name} goes on.")


@in_turn
def _give(job: AppliedJob, run_id: str, text: str, declines: bool) -> Answer:
    """Only to the question of that run, which is the one that the person read."""
    hold = load_hold(job.folder)
    if hold is None or not hold.awaits_answer:
        raise CannotProceed("That was answered or declined elsewhere, so nothing was sent.")
    if str(hold.run_id) != run_id:
        raise CannotProceed(f"{job.name} has asked something else since, so nothing was sent.")
    if declines and text:
        raise CannotProceed("Declining starts no work, so nothing would read your text. Clear it.")
    if hold.kind == HoldKind.ESCALATED and not (text or declines):
        raise CannotProceed("Type your answer first.")
    return give_answer(job.folder, text, time.time(), declines=declines, to=hold)


def _job(name: str) -> AppliedJob:
    home, file = scope()
    return job_named(home, name, file)


def _answer(text: str) -> Response:
    return Response(text, mimetype="text/plain")
