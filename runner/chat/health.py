"""Keeping what is wrong with a chat for `status` and `doctor`, and telling it once."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from problems import Problem, ProblemError
from runner.chat.audience import ChatFile, readable
from runner.model.causes import Word
from runner.model.notice import COMMAND, Notice, channels_of
from runner.model.record import new_run_id
from runner.notices.chat import besides_chat, chat_of
from runner.notices.telegram import Bot
from runner.store.chat import Fault, Health, Trouble, load_health, save_health
from runner.store.secrets import Secrets

FORGOTTEN_AFTER = 24 * 3600
"""A fault that comes and goes, as a second reader's does, is news only after a day without it."""
_NOTED_EVERY = 3600


class Failure(NamedTuple):
    files: Sequence[ChatFile]
    fault: Fault
    problem: Problem


def keep_health(home: Path, failures: Sequence[Failure], now: float) -> None:
    before, troubles, news = load_health(home), dict[str, Trouble](), list[Failure]()
    told = dict(before.told)
    for failure in failures:
        paths = [file.applied.file for file in failure.files]
        for path in paths:
            trouble, earlier = (
                Trouble(failure.fault, failure.problem, now),
                before.troubles.get(path),
            )
            if earlier and earlier.fault == failure.fault:
                trouble = trouble._replace(since=earlier.since)
            # Being offline does not show that a lasting fault is over.
            is_hidden = (
                failure.fault == Fault.OFFLINE and earlier and earlier.fault != Fault.OFFLINE
            )
            troubles[path] = earlier if earlier and is_hidden else trouble
        key = f"{troubles[paths[0]].fault} {paths[0]}"
        if failure.fault != Fault.OFFLINE and key not in told:
            news.append(failure)
        if troubles[paths[0]].fault != Fault.OFFLINE and abs(now - told.get(key, 0)) > _NOTED_EVERY:
            told[key] = now
    health = Health(troubles, {k: at for k, at in told.items() if abs(now - at) < FORGOTTEN_AFTER})
    if health != before:
        save_health(home, health)
    for failure in news:
        _tell(home, failure, now)


def _tell(home: Path, failure: Failure, now: float) -> None:
    """In the chat itself, where the bot can still write, and through each of the jobs' channels."""
    from runner.notices.channels import send

    text = f"The chat does not work: {failure.problem}."
    notice = Notice(new_run_id(now), Word.FAIL, "heartbeats: the chat does not work", text)
    done: set[object] = set()
    for applied in (each for file in failure.files for each in readable(file.jobs)):
        job, secrets = applied.job, Secrets.of(applied.job)
        with contextlib.suppress(ProblemError):
            if failure.fault == Fault.TAKEN and (address := chat_of(job, secrets)) not in done:
                done.add(address)
                Bot(address, job.chat_api, home).send(address.chat, address.topic, text)
        for channel in channels_of(job):
            place = (channel, job.secrets, job.notify_command if channel == COMMAND else None)
            if place not in done:
                done.add(place)
                if rest := besides_chat(job, secrets, channel):
                    send(applied, secrets, rest, notice)
