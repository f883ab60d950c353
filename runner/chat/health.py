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


class Outage(NamedTuple):
    files: Sequence[ChatFile]
    fault: Fault
    problem: Problem


def keep_health(home: Path, outages: Sequence[Outage], now: float) -> None:
    before, troubles, news = load_health(home), dict[str, Trouble](), list[Outage]()
    told = dict(before.told)
    for outage in outages:
        paths = [file.applied.file for file in outage.files]
        for path in paths:
            trouble, earlier = (
                Trouble(outage.fault, outage.problem, now),
                before.troubles.get(path),
            )
            if earlier and earlier.fault == outage.fault:
                trouble = trouble._replace(since=earlier.since)
            # Being offline does not show that a lasting fault is over.
            is_hidden = outage.fault == Fault.OFFLINE and earlier and earlier.fault != Fault.OFFLINE
            troubles[path] = earlier if earlier and is_hidden else trouble
        key = f"{troubles[paths[0]].fault} {paths[0]}"
        if outage.fault != Fault.OFFLINE and key not in told:
            news.append(outage)
        if troubles[paths[0]].fault != Fault.OFFLINE and abs(now - told.get(key, 0)) > _NOTED_EVERY:
            told[key] = now
    health = Health(troubles, {k: at for k, at in told.items() if abs(now - at) < FORGOTTEN_AFTER})
    if health != before:
        save_health(home, health)
    for outage in news:
        _tell(home, outage, now)


def _tell(home: Path, outage: Outage, now: float) -> None:
    """In the chat itself, where the bot can still write, and through each of the jobs' channels."""
    from runner.notices.channels import send

    text = f"The chat does not work: {outage.problem}."
    notice = Notice(new_run_id(now), Word.FAIL, "heartbeats: the chat does not work", text)
    done: set[object] = set()
    for applied in (each for file in outage.files for each in readable(file.jobs)):
        job, secrets = applied.job, Secrets.of(applied.job)
        with contextlib.suppress(ProblemError):
            if outage.fault == Fault.TAKEN and (address := chat_of(job, secrets)) not in done:
                done.add(address)
                Bot(address, job.chat_api, home).send(address.chat, address.topic, text)
        for channel in channels_of(job):
            place = (channel, job.secrets, job.notify_command if channel == COMMAND else None)
            if place not in done:
                done.add(place)
                if rest := besides_chat(job, secrets, channel):
                    send(applied, secrets, rest, notice)
