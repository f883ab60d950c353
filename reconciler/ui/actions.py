"""The buttons. Each answers with one sentence, which the page shows as text.

`run` and `stop` wait for another process, so they do not hold up the other requests.
"""

import time

from flask import Blueprint, Response, request

from reconciler.jobs import control
from reconciler.jobs.lookup import AppliedJob, folder_named, job_named
from reconciler.ui.scope import in_turn, scope
from runner.wake.control import current_run, pause, resume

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
