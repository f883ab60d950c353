"""The lines that differ between two texts, with a little of what is around them. Pure."""

from collections.abc import Callable
from difflib import SequenceMatcher
from enum import StrEnum
from typing import NamedTuple

CONTEXT = 3
_MOST_MATCHED = 20_000
"""Lines. Matching can take their square, so a longer stretch is shown as gone and come."""


class Sign(StrEnum):
    SAME = " "
    ADDED = "+"
    REMOVED = "-"


class Line(NamedTuple):
    sign: Sign
    text: str
    has_end: bool = True


class Hunk(NamedTuple):
    old: range
    """Line numbers, from 0."""
    new: range
    lines: list[Line]


def is_text(data: bytes) -> bool:
    """As git decides, except that a PDF never is, whatever its first page holds."""
    return b"\0" not in data[:8000] and not data.startswith(b"%PDF-")


def hunks(old: bytes, new: bytes, mask: Callable[[str], str]) -> list[Hunk]:
    a, b = _lines(old), _lines(new)
    start = max(_common(a, b) - CONTEXT, 0)
    a, b = a[start:], b[start:]
    if (end := _common(a[::-1], b[::-1]) - 2 * CONTEXT) > 0:
        a, b = a[:-end], b[:-end]
    groups = [[("replace", 0, len(a), 0, len(b))]] if a != b else []
    if groups and max(len(a), len(b)) <= _MOST_MATCHED:
        groups = [[*group] for group in SequenceMatcher(None, a, b).get_grouped_opcodes(CONTEXT)]

    def shown(sign: Sign, lines: list[bytes]) -> list[Line]:
        texts = (line.decode(errors="backslashreplace") for line in lines)
        return [Line(sign, mask(text.removesuffix("\n")), text.endswith("\n")) for text in texts]

    found = []
    for group in groups:
        lines = []
        for tag, a1, a2, b1, b2 in group:
            lines += shown(Sign.SAME if tag == "equal" else Sign.REMOVED, a[a1:a2])
            lines += [] if tag == "equal" else shown(Sign.ADDED, b[b1:b2])
        (_, a1, _, b1, _), (_, _, a2, _, b2) = group[0], group[-1]
        found.append(Hunk(range(start + a1, start + a2), range(start + b1, start + b2), lines))
    return found


def _lines(data: bytes) -> list[bytes]:
    *whole, rest = data.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest] if rest else [])


def _common(a: list[bytes], b: list[bytes]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((n for n, (one, other) in pairs if one != other), min(len(a), len(b)))
