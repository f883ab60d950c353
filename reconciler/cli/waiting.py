"""What `run` and `answer` share: wait for a run, and show how it ended."""

from collections.abc import Callable

from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import AppliedJob
from reconciler.views.status import status_line
from reconciler.views.terminal import say, say_json, working
from runner.model import Record
from runner.store import load_hold


def see_through(job: AppliedJob, run: Callable[[], Record], as_json: bool) -> Record:
    name = job.name
    try:
        with working(f"Running {name}"):
            record = run()
    except KeyboardInterrupt:
        raise CannotProceed(
            f"No longer waiting. To end the run: `heartbeats stop {name}`"
        ) from None
    if as_json:
        from reconciler.views.run import line_json

        say_json({"job": name, **line_json(record)})
    else:
        say(status_line(record))
        if (hold := load_hold(job.folder)) and hold.awaits_answer:
            say(f"To go on, {hold.problem(name).fix}.", err=True)
    return record
