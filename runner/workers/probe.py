"""Asking a program a question in a job's own folder and environment."""

from collections.abc import Sequence
from typing import NamedTuple

from runner.model.applied import Applied
from runner.model.endings import how_it_ended
from runner.model.text import duration, one_line
from runner.process.capture import Capture
from runner.process.environment import job_environment
from runner.process.programs import startable
from runner.process.supervision import Launch, supervise
from runner.store.secrets import MASK, SHORTEST_MASKED, Secrets

PROBE_SECONDS = 30


class Answer(NamedTuple):
    output: str
    """For reading by code. It may hold anything, so it is never shown."""
    complaint: str | None = None
    """How the program failed, fit to be shown."""


def ask(applied: Applied, arguments: Sequence[str]) -> Answer:
    """The job's secrets must all have values."""
    job, secrets = applied.job, Secrets(applied.job.secrets)
    environment, output, errors = job_environment(applied, secrets), Capture(), Capture()
    try:
        program = startable(arguments, job.workdir, environment)
        umask = applied.recorded.umask
        launch = Launch(program, job.workdir, environment, PROBE_SECONDS, umask)
        ended = supervise(launch, output.add, errors.add)
    except OSError as error:
        return Answer("", f"cannot be started ({error.strerror})")
    if ended.cut:
        return Answer("", f"gave no answer in {duration(PROBE_SECONDS)}")
    if not ended.code:
        return Answer(output.text)
    said = secrets.redact(errors.last_line)
    # A token may be written straight into `env`.
    for value in sorted(job.env.values(), key=len, reverse=True):
        said = said.replace(value, MASK) if len(value) >= SHORTEST_MASKED else said
    return Answer(output.text, how_it_ended(ended.code) + (said and f" ({one_line(said, 200)})"))
