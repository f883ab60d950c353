"""Something that is wrong and what to do about it. The other three packages all speak of these."""

from typing import NamedTuple


class Problem(NamedTuple):
    cause: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}" if self.fix else self.cause

    def or_fix(self, usual: str) -> "Problem":
        return Problem(self.cause, self.fix or usual)

    def as_sentences(self, gap: str = " ") -> str:
        """For parts that are worded as sentences. It lacks the last full stop."""
        return f".{gap}".join(filter(None, self))


class ProblemError(Exception):
    """Carries a problem to whoever shows it."""

    def __init__(self, cause: str, fix: str = "") -> None:
        self.problem = Problem(cause, fix)
        super().__init__(str(self.problem))
