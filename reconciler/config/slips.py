"""Which line is wrongly indented. The parser stops only at a later one that no longer fits."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

from reconciler.config.problems import LineProblem, at_line

NEAREST_LINES = 40
CHARACTERS_TRIED = 1_000_000
"""Each try reads the whole file, so a large one gets few."""

_KEY_OR_ITEM = re.compile(r""" *(-( |$)|["']?[\w.<-]+["']?:( |$))""")


def find_slip(
    text: str, stopped_at: int, count_problems: Callable[[str], int | None]
) -> LineProblem | None:
    """The one line whose move leaves the fewest problems. None of those means "unreadable"."""
    lines = re.split(r"\r\n|\r|\n", text)
    depths = {at: _depth(line) for at, line in enumerate(lines) if _KEY_OR_ITEM.match(line)}
    usage = Counter(depths.values())
    # The first line of a text sets the depth of the rest.
    depths |= {at + 1: _depth(lines[at + 1]) for at in depths if _opens_text(lines, at)}
    depths[stopped_at - 1] = _depth(lines[stopped_at - 1])
    suspects = sorted((at for at in depths if at < stopped_at), reverse=True)[:NEAREST_LINES]
    levels = sorted({*usage, *(depth + 2 for depth in usage)})
    moves = [(at, depth) for at in suspects for depth in levels if depth != depths[at]]
    repairs = []
    for at, depth in moves[: CHARACTERS_TRIED // len(text)]:
        moved = [*lines[:at], " " * depth + lines[at].lstrip(" "), *lines[at + 1 :]]
        if (problems := count_problems("\n".join(moved))) is not None:
            # Of two repairs, the likelier keeps the steps alike, and gives up a rare depth.
            oddity = _kinds_of_step(depths | {at: depth}), usage[depths[at]] - usage[depth]
            repairs.append((problems, oddity, at, depth))
    if not repairs:
        return None
    *_, at, depth = min(repairs)
    cause = f"the line's indentation, {depths[at]}, does not fit the lines around it"
    return at_line(
        at + 1, cause, f"Start it with {depth} spaces." if depth else "Do not indent it."
    )


def _opens_text(lines: list[str], at: int) -> bool:
    return at + 1 < len(lines) and bool(re.search(r": +[|>][+-]?( +#.*| *)$", lines[at]))


def _kinds_of_step(depths: dict[int, int]) -> int:
    in_order = (depths[at] for at in sorted(depths))
    return len({inner - outer for outer, inner in pairwise(in_order) if inner > outer})


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
