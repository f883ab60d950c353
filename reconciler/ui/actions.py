"""The buttons. Each answers with one sentence, which the page shows as text.

`run` and `stop` wait for another process, so they do not hold up the other requests.
"""

import time

from flask import Blueprint, Response, request

from reconciler.jobs import control
from reconciler.jobs.lookup import AppliedJob, job_named
from reconciler.ui.scope import in_turn, scope
from runner.wake.control import current_run, pause, resume

pages = Blueprint("actions", __name__)


@pages.post("/jobs/<name>/run")
def run(name: str) -> Response:
    run_id = control.start_run(_job(name), force="force" in request.args)
    return _answer(f"Started {name}: run {run_id}.")


@pages.post("/jobs/<name>/stop")
def stop(name: str) -> Response:
    folder = _job(name).folder
    # With no run to wait for, it takes the job's lock to clear up after a dead one.
    line = control.stop(folder) if current_run(folder) else in_turn(control.stop)(folder)
    return _answer(f"Stopped {name}." if line else "The run had ended already.")


@pages.post("/jobs/<name>/pause")
@in_turn
def pause_job(name: str) -> Response:
    pause(*_job(name), time.time())
    return _answer(f"Paused {name}.")


@pages.post("/jobs/<name>/resume")
@in_turn
def resume_job(name: str) -> Response:
    resume(*_job(name), time.time())
    return _answer(f"Resumed {name}.")


def _job(name: str) -> AppliedJob:
    home, file = scope()
    return job_named(home, name, file)


def _answer(text: str) -> Response:
    return Response(text, mimetype="text/plain")
