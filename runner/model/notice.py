"""A message to the user, and the channels that a job has for it."""

import re
from typing import NamedTuple

from runner.model.causes import Word
from runner.model.job import SECRET_REFERENCE, Job
from runner.model.record import Record

COMMAND, DESKTOP = "notify_command", "desktop"


class Notice(NamedTuple):
    id: str
    word: Word
    title: str
    text: str
    needs_person: bool = False
    """Even if the run was OK."""

    @staticmethod
    def about(job: Job, record: Record, *more: str | None, headline: str = "") -> "Notice":
        text = "\n\n".join([f"{job.name}: {record.line}", *filter(None, more)])
        return Notice(record.id, record.word, f"{job.name}: {headline or record.word}", text)


def channel_name(channel: str) -> str:
    """A URL's scheme or its secret's name. The rest of a URL is usually a token."""
    scheme, separator, _ = channel.partition("://")
    reference = re.search(SECRET_REFERENCE, channel)
    return f"{scheme}://..." if separator else reference[0] if reference else channel


def channels_of(job: Job) -> list[str]:
    return [*dict.fromkeys(job.notify), *([COMMAND] if job.notify_command else [])] or [DESKTOP]
