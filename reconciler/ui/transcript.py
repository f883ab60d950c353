"""A transcript in pieces. The browser lays out only those in view, and asks only for new ones."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from runner.workers import Step, StepKind, steps_in

PIECE_CHARACTERS = 2**14
_MAY_BE_EVENT = re.compile(r"^(\{.*)\n?", re.MULTILINE)
_OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)


class Piece(NamedTuple):
    start: int
    steps: list[Step] | None
    """None if the browser has them."""


def pieces(transcript: str, known: int = 0) -> Iterator[Piece]:
    """A transcript only grows, so it is cut at the same places each time."""
    start = 0
    while start < len(transcript):
        end = transcript.find("\n", start + PIECE_CHARACTERS) + 1 or len(transcript)
        yield Piece(start, None if start < known else list(_shown(transcript[start:end])))
        start = end


def _shown(text: str) -> Iterator[Step]:
    for kind, group in groupby(_steps(text), lambda step: step.kind):
        texts = [step.text for step in group]
        for whole in ["\n".join(texts)] if kind == StepKind.OUTPUT else texts:
            # As in a terminal, a progress line shows only its last state.
            last = _OVERWRITTEN.sub("", whole) if "\r" in whole else whole
            size = 2 * PIECE_CHARACTERS
            yield from (Step(kind, last[at : at + size]) for at in range(0, len(last), size))


def _steps(text: str) -> Iterator[Step]:
    """Workers write events as JSON. Asking them about half a million other lines takes seconds."""
    for number, part in enumerate(_MAY_BE_EVENT.split(text)):
        if number % 2:
            yield from steps_in(part)
        elif part:
            yield Step(StepKind.OUTPUT, part.removesuffix("\n"))
