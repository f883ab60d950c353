"""Posting and delivering notices. Each channel is retried by itself, so none gets two copies."""

from problems import Problem
from runner.model.applied import Applied
from runner.model.job import Job
from runner.model.notice import DESKTOP, IN_CHAT, Notice, channels_for, channels_of, cut, gather
from runner.notices.channels import send
from runner.notices.chat import ask, besides_chat
from runner.store.folder import JobFolder
from runner.store.outbox import Waiting, has_waiting, keep_whole, load_waiting, save_waiting
from runner.store.secrets import Secrets

PAUSE_AFTER_TRIES = 3
PAUSE_SECONDS = 600
MOST_WAITING = 30
"""For one channel."""
NOTICE_CHARACTERS = 60_000


def post(folder: JobFolder, job: Job, notice: Notice) -> None:
    earlier = [waiting for waiting in load_waiting(folder) if waiting.notice.id != notice.id]
    channels = channels_for(job, notice)
    if (report := folder.run(notice.id).report).exists():
        notice = notice._replace(whole=str(report))
    notice = notice._replace(text=cut(notice.text, NOTICE_CHARACTERS, notice.whole))
    save_waiting(folder, [*earlier, *(Waiting(notice, channel, channels) for channel in channels)])


def deliver_waiting(folder: JobFolder, applied: Applied, secrets: Secrets, now: float) -> None:
    """In order; a channel that fails once is left alone for the rest of this round."""
    if not has_waiting(folder):
        return
    queue = _for_current_channels(load_waiting(folder), applied.job)
    queue = _gathered(folder, applied.job, queue)
    kept: list[Waiting] = []
    while queue:
        waiting = queue.pop(0)
        resting = waiting.tries >= PAUSE_AFTER_TRIES and abs(now - waiting.tried) < PAUSE_SECONDS
        if resting or any(other.channel == waiting.channel for other in kept):
            kept.append(waiting)
        elif problem := _send(folder, applied, secrets, waiting):
            kept.append(waiting._replace(tries=waiting.tries + 1, tried=now, problem=str(problem)))
        else:
            save_waiting(folder, [*kept, *queue])
    save_waiting(folder, kept)


def _send(
    folder: JobFolder, applied: Applied, secrets: Secrets, waiting: Waiting
) -> Problem | None:
    notice, channel = waiting.notice, waiting.channel
    if notice.question and applied.job.chat:
        if channel == IN_CHAT:
            return ask(folder, applied, secrets, notice.question)
        rest = besides_chat(applied.job, secrets, channel)
        return send(applied, secrets, rest, notice) if rest else None
    return send(applied, secrets, channel, notice)


def _gathered(folder: JobFolder, job: Job, queue: list[Waiting]) -> list[Waiting]:
    """A channel's oldest become one, so that its return brings no flood and loses nothing."""
    singles: dict[str, Notice] = {}
    for channel in channels_of(job):
        own = [waiting for waiting in queue if waiting.channel == channel]
        apart = 0 if channel == DESKTOP else MOST_WAITING - 1
        if len(own) > apart + 1:
            oldest = own[: len(own) - apart]
            notices = [waiting.notice for waiting in oldest]
            singles |= {notice.id: notice for notice in notices if not notice.gathered}
            one = oldest[0]._replace(notice=gather(job, notices, str(folder.gathered)))
            queue = [one, *(waiting for waiting in queue if waiting not in oldest)]
    if singles:
        keep_whole(folder, singles.values())
    return queue


def _for_current_channels(queue: list[Waiting], job: Job) -> list[Waiting]:
    """A notice for a channel that the user has since replaced goes to the new ones."""
    moved = {}
    for waiting in queue:
        channels = channels_for(job, waiting.notice)
        if waiting.channel in channels:
            moved[waiting.notice.id, waiting.channel] = waiting
            continue
        for channel in channels:
            if channel not in waiting.posted_to:
                moved[waiting.notice.id, channel] = Waiting(waiting.notice, channel, channels)
    return list(moved.values())
