"""Making other programs' text safe to show, and wording amounts."""

import re
import time

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor, retitle it or reorder what it shows."""
    if text.isprintable():
        return text
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL}", "", text)


def one_line(text: str, limit: int = 400) -> str:
    line = " ".join(printable(" ".join(text[: limit * 10].split())).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def duration(seconds: float) -> str:
    """As the file spells it: `90s` is `1m30s`."""
    left, parts = round(seconds), []
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


def roughly(seconds: float) -> str:
    """A duration without the small change."""
    step = 3600 if seconds >= 86400 else 60 if seconds >= 60 else 1
    return duration(seconds // step * step)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def local_time(instant: float, layout: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(layout, time.localtime(instant))
