"""The lines that differ between two texts, with a little of what is around them. Pure."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from difflib import Match, SequenceMatcher
from enum import StrEnum
from typing import NamedTuple

CONTEXT = 3
_MOST_MATCHED = 20_000
"""Lines. Matching can take their square, so a longer stretch is shown as gone and come."""
_MOST_UNANCHORED = 500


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
        groups = [[*group] for group in _Anchored(a, b).get_grouped_opcodes(CONTEXT)]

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


class _Anchored(SequenceMatcher[bytes]):
    """Matches only between anchors, so that many small edits do not take the square."""

    def __init__(self, a: list[bytes], b: list[bytes]) -> None:
        super().__init__(None, a, b)
        self._sides = a, b

    def get_matching_blocks(self) -> list[Match]:
        a, b = self._sides
        if max(len(a), len(b)) <= _MOST_UNANCHORED:
            return super().get_matching_blocks()
        blocks, i, j = list[Match](), 0, 0

        def add(x: int, y: int, size: int) -> None:
            if blocks and (last := blocks[-1]) == (x - last.size, y - last.size, last.size):
                blocks[-1] = last._replace(size=last.size + size)
            else:
                blocks.append(Match(x, y, size))

        for x, y in [*_anchors(a, b), (len(a), len(b))]:
            if x > i and y > j:
                for found in SequenceMatcher(None, a[i:x], b[j:y]).get_matching_blocks()[:-1]:
                    add(i + found.a, j + found.b, found.size)
            if x < len(a):
                add(x, y, 1)
            i, j = x + 1, y + 1
        return [*blocks, Match(len(a), len(b), 0)]


def _anchors(a: list[bytes], b: list[bytes]) -> list[tuple[int, int]]:
    """The most lines that each side has once, and in the same order, as in a patience diff."""
    in_a, in_b, place = Counter(a), Counter(b), {line: y for y, line in enumerate(b)}
    origin = {place[line]: x for x, line in enumerate(a) if in_a[line] == in_b[line] == 1}
    tops, below = list[int](), dict[int, int | None]()
    for y in origin:
        pile = bisect_left(tops, y)
        below[y] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [y]
    found, last = [], tops[-1] if tops else None
    while last is not None:
        found.append((origin[last], last))
        last = below[last]
    return found[::-1]


def _lines(data: bytes) -> list[bytes]:
    *whole, rest = data.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest] if rest else [])


def _common(a: list[bytes], b: list[bytes]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((n for n, (one, other) in pairs if one != other), min(len(a), len(b)))
