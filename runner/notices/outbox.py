"""Notices that have not arrived yet. Each channel is retried by itself, so none gets two copies."""

import contextlib
from typing import Any, NamedTuple

from runner.model.job import Job
from runner.notices.policy import Notice
from runner.store.applied import Applied
from runner.store.files import Damaged, read_json, remove, write_json
from runner.store.folder import JobFolder
from runner.store.secrets import Secrets

COMMAND, DESKTOP = "notify_command", "desktop"
KEPT = 30
PAUSE_AFTER_TRIES = 3
PAUSE_SECONDS = 600


class Waiting(NamedTuple):
    notice: Notice
    channel: str
    """One of the job's `notify` values, unfilled, or COMMAND or DESKTOP."""
    posted_to: list[str]
    """All the channels that the job had then."""
    tries: int = 0
    tried: float = 0
    problem: str | None = None


def channels_of(job: Job) -> list[str]:
    return [*dict.fromkeys(job.notify), *([COMMAND] if job.notify_command else [])] or [DESKTOP]


def has_waiting(folder: JobFolder) -> bool:
    return folder.outbox.exists()


def load_waiting(folder: JobFolder) -> list[Waiting]:
    with contextlib.suppress(Damaged):
        return read_json(folder.outbox, _build) or []
    return []


def post(folder: JobFolder, job: Job, notice: Notice) -> None:
    earlier = [waiting for waiting in load_waiting(folder) if waiting.notice.id != notice.id]
    channels = channels_of(job)
    _save(folder, [*earlier, *(Waiting(notice, channel, channels) for channel in channels)])


def deliver_waiting(folder: JobFolder, applied: Applied, secrets: Secrets, now: float) -> None:
    """In order; a channel that fails once is left alone for the rest of this round."""
    if not has_waiting(folder):
        return
    from runner.notices.channels import send

    queue = _for_current_channels(load_waiting(folder), channels_of(applied.job))
    kept: list[Waiting] = []
    while queue:
        waiting = queue.pop(0)
        resting = waiting.tries >= PAUSE_AFTER_TRIES and abs(now - waiting.tried) < PAUSE_SECONDS
        if resting or any(other.channel == waiting.channel for other in kept):
            kept.append(waiting)
        elif problem := send(applied, secrets, waiting.channel, waiting.notice):
            kept.append(waiting._replace(tries=waiting.tries + 1, tried=now, problem=problem))
        else:
            _save(folder, [*kept, *queue])
    # With no desktop to show them on, old notices would all pop up at some later login.
    stale = [waiting for waiting in kept if waiting.channel == DESKTOP]
    if stale:
        newest = stale[0]._replace(notice=stale[-1].notice)
        kept = [newest]
    _save(folder, kept)


def _for_current_channels(queue: list[Waiting], channels: list[str]) -> list[Waiting]:
    """A notice for a channel that the user has since replaced goes to the new ones."""
    moved = {}
    for waiting in queue:
        if waiting.channel in channels:
            moved[waiting.notice.id, waiting.channel] = waiting
            continue
        for channel in channels:
            if channel not in waiting.posted_to:
                moved[waiting.notice.id, channel] = Waiting(waiting.notice, channel, channels)
    return list(moved.values())


def _save(folder: JobFolder, queue: list[Waiting]) -> None:
    if not queue:
        remove(folder.outbox)
        return
    waiting = [item._asdict() | {"notice": item.notice._asdict()} for item in queue[-KEPT:]]
    write_json(folder.outbox, {"waiting": waiting})


def _build(fields: dict[str, Any]) -> list[Waiting]:
    return [Waiting(**item | {"notice": Notice(**item["notice"])}) for item in fields["waiting"]]
