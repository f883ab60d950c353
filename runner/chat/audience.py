"""Which chats are obeyed, and for which jobs. A chat commands the files that name it."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from runner.model.applied import Applied
from runner.model.chat import GENERAL_TOPIC, Address
from runner.store.applied import Index, load_applied
from runner.store.files import Damaged
from runner.store.folder import JobFolder


class ChatFile(NamedTuple):
    """An applied file that has `chat`."""

    applied: Applied
    """One of its jobs. They all have the same chat."""
    jobs: Mapping[str, JobFolder]


class Audience(NamedTuple):
    address: Address
    file: ChatFile

    def hears(self, chat: int, topic: int | None) -> bool:
        return chat == self.address.chat and self.address.topic in (None, topic or GENERAL_TOPIC)


def files_with_chat(index: Index) -> Iterator[ChatFile]:
    """One `job.json` a file is read, so that a wake costs no more for many jobs."""
    by_file = defaultdict[str, dict[str, JobFolder]](dict)
    for name, listing in index.jobs.items():
        by_file[listing.file][name] = JobFolder(listing.folder)
    for jobs in by_file.values():
        applied = next(readable(jobs), None)
        if applied and applied.job.chat:
            yield ChatFile(applied, jobs)


def readable(jobs: Mapping[str, JobFolder]) -> Iterator[Applied]:
    for folder in jobs.values():
        with contextlib.suppress(Damaged, OSError):
            if applied := load_applied(folder):
                yield applied
