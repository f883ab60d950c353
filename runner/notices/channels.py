"""Sending one notice through one channel. Each is a program with a deadline."""

import contextlib
import json
import os
import sys
from collections.abc import Mapping, Sequence

from problems import Problem
from runner.model.applied import Applied
from runner.model.causes import Word
from runner.model.endings import how_it_ended
from runner.model.local_network import with_denial_named
from runner.model.notice import COMMAND, DESKTOP, Notice, channel_name, cut
from runner.model.text import duration, one_line, printable
from runner.notices.desktop import desktop_command, why_unseen
from runner.process.capture import Capture
from runner.process.environment import job_environment, plain_environment
from runner.process.programs import arguments_of, startable
from runner.process.supervision import Launch, Listener, supervise
from runner.store.secrets import SecretError, Secrets

NOTIFIER_SECONDS = 30
VARIABLE_CHARACTERS = 8000
"""Systems refuse to start a program with a very long variable. Standard input has the whole."""
DESKTOP_CHARACTERS, GATHERED_DESKTOP_CHARACTERS = 500, 2000


def send(applied: Applied, secrets: Secrets, channel: str, notice: Notice) -> Problem | None:
    """Returns what went wrong, if anything did."""
    text = printable(notice.text)
    short = cut(text, VARIABLE_CHARACTERS, notice.whole)
    variables = {
        "HEARTBEAT_MESSAGE": short,
        "HEARTBEAT_STATUS": notice.word,
        "CLAUDE_JOB_MESSAGE": short,
        "CLAUDE_JOB_NAME": applied.job.name,
    }
    if channel == COMMAND:
        arguments = arguments_of(applied.job.notify_command or ())
        problem = _call(applied, secrets, arguments, f"{text}\n".encode(), variables)
    elif channel == DESKTOP:
        shown, limit = " ".join(text.split()), DESKTOP_CHARACTERS
        if notice.gathered:
            shown, limit = text, GATHERED_DESKTOP_CHARACTERS
        arguments, variables = desktop_command(notice.title, cut(shown, limit, notice.whole))
        # The desktop is the user's, so the job's own `path` and `env` have no say in it.
        plain = applied._replace(job=applied.job._replace(path=(), env={}))
        answer = Capture()
        problem = _call(plain, secrets, arguments, b"", variables, answer.add)
        problem = problem or why_unseen(answer.text)
    else:
        word = "attention" if notice.needs_person and notice.word == Word.OK else notice.word
        order = {"kind": "notify", "title": notice.title, "text": text, "word": word}
        problem = call_out(applied, secrets, channel, order | {"whole": notice.whole})
    fix = "set `notify` to be told another way" if channel == DESKTOP else ""
    return Problem(f"{channel_name(channel)}: {problem}", fix) if problem else None


def call_out(applied: Applied, secrets: Secrets, url: str, order: dict[str, str]) -> str | None:
    """The URL travels on standard input, where no process list shows it."""
    try:
        request = json.dumps({**order, "url": secrets.fill(url)}).encode()
    except SecretError as error:
        return str(error)
    return _call(
        applied,
        secrets,
        [sys.executable, "-I", "-m", "runner.notices.network"],
        request,
    )


def _call(
    applied: Applied,
    secrets: Secrets,
    arguments: Sequence[str],
    stdin: bytes,
    variables: Mapping[str, str] = {},
    on_output: Listener = lambda lines: None,
) -> str | None:
    # A missing secret or workdir may be the very failure that this notice is about.
    environment = plain_environment(applied)
    with contextlib.suppress(SecretError):
        environment = job_environment(applied, secrets)
    environment |= variables
    workdir = applied.job.workdir if os.path.isdir(applied.job.workdir) else applied.home
    said = Capture()
    try:
        program = startable(arguments, workdir, environment)
        umask = applied.recorded.umask
        launch = Launch(program, workdir, environment, NOTIFIER_SECONDS, umask, stdin)
        ended = supervise(launch, on_output, said.add)
    except OSError as error:
        return f"cannot start {arguments[0]} ({error.strerror})"
    if ended.cut:
        return f"timed out after {duration(NOTIFIER_SECONDS)}"
    if ended.code:
        complaint = one_line(secrets.redact(said.last_line), 200)
        return with_denial_named(complaint) or how_it_ended(ended.code)
    return None


def understands(url: str) -> bool:
    import logging

    import apprise

    logging.disable()
    return bool(apprise.Apprise().add(url))
