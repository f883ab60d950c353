"""A message to the user, and the channels that a job has for it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from runner.model.causes import Word
from runner.model.job import SECRET_REFERENCE, Job
from runner.model.record import Record
from runner.model.text import one_line

COMMAND, DESKTOP, IN_CHAT = "notify_command", "desktop", "chat"
GATHERED_LINES, GATHERED_CHARACTERS = 200, 700


class Notice(NamedTuple):
    id: str
    word: Word
    title: str
    text: str
    needs_person: bool = False
    """Even if the run was OK."""
    whole: str = "`heartbeats status`"
    """Where to read it if a channel cannot take it all."""
    stands_for: int = 1
    """How many notices were gathered in it."""
    gathered: Sequence[str] = ()
    """The beginning of each, newest first."""
    question: str | None = None
    """The run whose question it puts."""

    @staticmethod
    def about(job: Job, record: Record, *more: str | None, headline: str = "") -> "Notice":
        changes = record.changed and (
            f"It {record.changed.in_words}. See `heartbeats diff {job.name} {record.id}`."
        )
        text = "\n\n".join([f"{job.name}: {record.line}", *filter(None, (changes, *more))])
        title = f"{job.name}: {headline or record.word}"
        whole = f"`heartbeats runs {job.name} {record.id}`"
        return Notice(record.id, record.word, title, text, whole=whole)


def cut(text: str, limit: int, whole: str) -> str:
    """At most `limit` characters that end between words, and say where the rest is."""
    if len(text) <= limit:
        return text
    mark = f" [Cut here. The rest is in {whole}]"
    kept = text[: max(limit - len(mark), 0) + 1]
    blank = max(kept.rfind(" "), kept.rfind("\n"))
    return kept[: blank if blank >= max(len(kept) - 40, 0) else -1].rstrip() + mark


def gather(job: Job, notices: Sequence[Notice], whole: str) -> Notice:
    """One notice for several, oldest first, which are all to be read in `whole`."""
    count, newest = sum(notice.stands_for for notice in notices), notices[-1]
    lines = [
        line
        for notice in reversed(notices)
        for line in notice.gathered or [one_line(notice.text, GATHERED_CHARACTERS)]
    ][:GATHERED_LINES]
    return Notice(
        f"{newest.id}+{count - 1}",
        Word.FAIL if any(notice.word == Word.FAIL for notice in notices) else newest.word,
        f"{job.name}: {count:,} notices",
        "\n".join([f"{count:,} notices had to wait. All are in {whole}. Newest first:", *lines]),
        needs_person=any(notice.needs_person for notice in notices),
        whole=whole,
        stands_for=count,
        gathered=lines,
    )


def channel_name(channel: str) -> str:
    """A URL's scheme or its secret's name. The rest of a URL is usually a token."""
    scheme, separator, _ = channel.partition("://")
    reference = re.search(SECRET_REFERENCE, channel)
    return f"{scheme}://..." if separator else reference[0] if reference else channel


def channels_of(job: Job) -> list[str]:
    return [*dict.fromkeys(job.notify), *([COMMAND] if job.notify_command else [])] or [DESKTOP]


def channels_for(job: Job, notice: Notice) -> list[str]:
    return [*([IN_CHAT] if job.chat and notice.question else []), *channels_of(job)]
