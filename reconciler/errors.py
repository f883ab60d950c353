"""The one way a command says that it could not be done."""

from typing import Self

from problems import Problem, ProblemError


class CannotProceed(Exception):
    """Shown without a traceback, with exit code 2. The text names the cause and the fix."""

    def __init__(self, text: object) -> None:
        super().__init__(text)
        self.problem = Problem(str(text))

    @classmethod
    def because(cls, cause: str, fix: str = "", gap: str = " ") -> Self:
        """For one whose parts `doctor` shows apart."""
        error = cls(f"{Problem(cause, fix).as_sentences(gap)}.")
        error.problem = Problem(cause, fix)
        return error


def problem_of(error: CannotProceed | ProblemError | OSError) -> Problem:
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        return Problem(f"{error.strerror or error}{place}")
    return error.problem


def explanation(error: Exception) -> str | None:
    """What to tell the user, or None for an error that is a bug of ours."""
    if isinstance(error, ProblemError | OSError):
        return f"Error: {problem_of(error)}"
    return str(error) if isinstance(error, CannotProceed) else None
