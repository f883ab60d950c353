"""Putting a job's question in its chat, so that a reply can answer it."""

from pathlib import Path

from problems import Problem, ProblemError
from runner.model.applied import Applied
from runner.model.chat import Address, BadAddress, address_in, leaving_out
from runner.model.job import Job
from runner.model.notice import cut
from runner.model.record import Hold, HoldKind
from runner.model.text import printable
from runner.store.chat import keep_asked
from runner.store.controls import load_hold
from runner.store.files import read_text
from runner.store.folder import JobFolder
from runner.store.secrets import Secrets


def chat_of(job: Job, secrets: Secrets) -> Address:
    try:
        return address_in(secrets.fill(job.chat or ""))
    except BadAddress as error:
        raise BadAddress(f"`chat.telegram` {error.problem.cause}", error.problem.fix) from None


def besides_chat(job: Job, secrets: Secrets, channel: str) -> str | None:
    """What is left of a channel for a notice that the chat gets anyway."""
    try:
        url = secrets.fill(channel)
        rest = leaving_out(chat_of(job, secrets), url)
    except ProblemError:
        return channel
    return channel if rest == url else rest


def how_to_answer(job: str, hold: Hold) -> str:
    if hold.kind == HoldKind.APPROVAL:
        return f"Reply yes or skip to its message, or send /answer {job} or /skip {job}"
    return f"Reply to its message with your answer, or send /answer {job} TEXT or /skip {job}"


def ask(folder: JobFolder, applied: Applied, secrets: Secrets, run_id: str) -> Problem | None:
    """Returns what went wrong, if anything did. What is settled by now is not asked."""
    from runner.notices.telegram import LONGEST_MESSAGE, Bot, fitting, length

    job, hold = applied.job, load_hold(folder)
    if not (hold and hold.awaits_answer and hold.run_id == run_id):
        return None
    how = "Reply yes or skip." if hold.kind == HoldKind.APPROVAL else "Reply with your answer."
    how += f" To decline, you can also send /skip {job.name}"
    report = folder.run(run_id).report
    parts = (f"{job.name} {hold.reason}", how, read_text(report))
    text = whole = printable(secrets.redact("\n\n".join(filter(None, parts))))
    limit = len(fitting(whole))
    while length(text) > LONGEST_MESSAGE:
        text = cut(whole, limit, str(report))
        limit -= 10
    try:
        address = chat_of(job, secrets)
        bot = Bot(address, job.chat_api, Path(applied.home))
        message = bot.send(address.chat, address.topic, text)
    except ProblemError as error:
        return Problem(f"the chat: {error.problem.cause}", error.problem.fix)
    keep_asked(folder, address.bot, address.chat, message, run_id)
    return None
