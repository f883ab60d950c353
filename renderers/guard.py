"""An entry's guard and its command as one argument list, and back, where there is a /bin/sh."""

from renderers.entry import Entry

# With `exec`, Python is the process that the scheduler signals and that macOS gives permissions to.
_GUARDED = ("/bin/sh", "-c", '[ ! -f "$0" ] || /bin/sh "$0"; exec "$@"')


def with_guard(entry: Entry) -> tuple[str, ...]:
    return (*_GUARDED, entry.guard, *entry.command) if entry.guard else entry.command


def split_guard(arguments: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The guard, if there is one, and the command."""
    if arguments[:3] == _GUARDED and arguments[4:]:
        return arguments[3], arguments[4:]
    return "", arguments
