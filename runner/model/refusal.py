"""What an agent was refused, what stood in the way, and what would let it through."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

from runner.model.text import one_line

MOST_REFUSALS = 200
"""That a record keeps."""
NETWORK = "Network"
"""The `tool` of a refusal whose subject is a host."""


class GrantKey(StrEnum):
    ALLOW = auto()
    READ = auto()
    NETWORK = auto()


class Risk(StrEnum):
    RUNS_ANYTHING = auto()
    RUNS_ITS_CODE = auto()
    """It runs code from the workdir, as tests do."""
    DELETES = auto()
    WRITES_OUTSIDE = auto()
    INSTRUCTS = auto()
    """It edits standing instructions."""


class Grant(NamedTuple):
    """One item for one of the job's lists, as the file would have it."""

    key: GrantKey
    item: str
    risk: Risk | None = None


class Obstacle(StrEnum):
    UNLISTED = auto()
    """Its grants lift it."""
    NEEDS_SANDBOX = auto()
    """Nothing short of a whole shell would let it run unconfined."""
    DENY = auto()
    PROTECT = auto()
    CLOSED = auto()
    """By us or by the user's settings for the agent, whatever the job says."""
    OUTSIDE = auto()
    """Only a whole folder outside the workdir would do, such as the home folder."""
    UNKNOWN = auto()
    """As in an old record, which has only the text."""


class Refusal(NamedTuple):
    tool: str
    subject: str
    """The command, path, URL or host."""
    obstacle: Obstacle = Obstacle.UNKNOWN
    grants: tuple[Grant, ...] = ()
    """Together they let it through. There are none unless it is `UNLISTED`."""
    culprit: str = ""
    """The path or the part of the command that the obstacle is about."""

    def __str__(self) -> str:
        if self.tool and self.subject:
            return f"{self.tool}({self.subject})"
        return self.tool or self.subject

    def as_fields(self) -> dict[str, object]:
        return self._asdict() | {"grants": [grant._asdict() for grant in self.grants]}


def blocked_host(host: str) -> Refusal:
    grant = Grant(GrantKey.NETWORK, host)
    return Refusal(NETWORK, one_line(host, 300), Obstacle.UNLISTED, (grant,))


def grants_of(refusals: Iterable[Refusal]) -> list[Grant]:
    return list(dict.fromkeys(grant for refusal in refusals for grant in refusal.grants))
