"""The one way a command says that it could not be done."""


class CannotProceed(Exception):
    """Shown without a traceback, with exit code 2. The text names the cause and the fix."""


def explanation(error: Exception) -> str | None:
    """What to tell the user, or None for an error that is a bug of ours."""
    from renderers.scheduler import SchedulerError
    from runner.store import Damaged

    if isinstance(error, CannotProceed):
        return str(error)
    if isinstance(error, SchedulerError | Damaged):
        return f"Error: {error}"
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        return f"Error: {error.strerror or error}{place}"
    return None
