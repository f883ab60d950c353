"""Asking a program a question in a job's own folder and environment."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runner.model.applied import Applied
from runner.model.credentials import is_harmless, is_word
from runner.model.endings import how_it_ended
from runner.model.text import duration, one_line
from runner.process.capture import Capture
from runner.process.environment import job_environment
from runner.process.programs import startable
from runner.process.supervision import Launch, supervise
from runner.store.secrets import MASK, Secrets

PROBE_SECONDS = 30


class Answer(NamedTuple):
    output: str
    """For reading by code. It may hold anything, so it is never shown."""
    complaint: str | None = None
    """How the program failed, fit to be shown."""
    errors: str = ""
    """Like `output`."""


def ask(applied: Applied, arguments: Sequence[str], variables: Mapping[str, str] = {}) -> Answer:
    """The job's secrets must all have values."""
    job, secrets = applied.job, Secrets.of(applied.job)
    environment = {**job_environment(applied, secrets), **variables}
    output, errors = Capture(), Capture()
    try:
        program = startable(arguments, job.workdir, environment)
        umask = applied.recorded.umask
        launch = Launch(program, job.workdir, environment, PROBE_SECONDS, umask, is_command=False)
        ended = supervise(launch, output.add, errors.add)
    except OSError as error:
        return Answer("", f"cannot be started ({error.strerror})")
    if ended.cut:
        return Answer("", f"gave no answer in {duration(PROBE_SECONDS)}")
    if not ended.code:
        return Answer(output.text, errors=errors.text)
    said = secrets.redact(errors.last_line)
    # What the plan hides, in case it is a token, is not shown here either.
    for name, value in sorted(job.env.items(), key=lambda item: -len(item[1])):
        said = said if is_harmless(name, value) or is_word(value) else said.replace(value, MASK)
    complaint = how_it_ended(ended.code) + (said and f" ({one_line(said, 200)})")
    return Answer(output.text, complaint, errors.text)
