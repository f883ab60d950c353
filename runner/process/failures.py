"""Which program of a command failed, as the checks in a shell line report it."""

import re
from typing import NamedTuple

_REPORT = re.compile(rb"\x1eheartbeats \d+ (list|pipe) (-?\d+) ([^\r\n]*)\r?\n")


class Failure(NamedTuple):
    program: str
    """Empty if it has no plain name."""
    code: int
    is_hidden: bool
    """Whether the line's own exit code is no account of it, as in the middle of a pipe."""


class Reports:
    """The first one is the cause. The others follow from it, as each subshell gives up."""

    first: Failure | None = None

    def sift(self, lines: bytes) -> bytes:
        if b"\x1e" not in lines or not (found := _REPORT.search(lines)):
            return lines
        program = found[3].decode(errors="replace").removeprefix("-")
        self.first = self.first or Failure(program, int(found[2]), found[1] == b"pipe")
        rest = _REPORT.sub(b"", lines)
        return rest + b"\n" if rest and not rest.endswith(b"\n") else rest
