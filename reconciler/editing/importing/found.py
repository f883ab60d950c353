"""What the importers find, before it meets the file."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Untranslatable(Exception):
    """No job would do the same. The text says why, as a sentence."""


class Leftover(NamedTuple):
    """An old entry, which goes on firing until the user removes it."""

    scheduler: str
    name: str
    is_live: bool
    steps: tuple[str, ...]
    """Lines for a terminal that remove it."""
    pruned_as: str | None = None
    """Its name in a plan, if `apply --prune` can remove it."""


@dataclass
class Found:
    name: str
    source: str
    """`claude-jobs` or a scheduler."""
    label: str
    """Its name there."""
    leftovers: list[Leftover] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What is lost or will differ."""
    obstacle: str | None = None
    """Why it cannot become a job."""

    @property
    def description(self) -> str:
        """By this a later import knows the job again, under any name."""
        return " ".join(f"Imported from {self.label} in {self.source}".split())
