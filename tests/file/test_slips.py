"""A line that is indented wrongly is the line that the error names."""

import pytest

from tests.file.reading import problems

FILE = """\
timezone: UTC
jobs:
  first:
    at: 07:00
    prompt: |
      Do it.
      Then: stop.

  second:
    every: 1h
    command: make

  third:
    every: 2h
    prompt: Work.
    allow:
      - git log
      - make
      - ls
    budget:
      run: 1
      day: 2
  last:
    at: 08:00
    command: ls
"""


def slipped(line, by):
    lines = FILE.split("\n")
    text = lines[line - 1]
    moved = " " * by + text if by > 0 else text[-by:]
    return "\n".join([*lines[: line - 1], moved, *lines[line:]])


@pytest.mark.parametrize(
    ("line", "by"),
    [
        *((name, by) for name in (9, 13) for by in (-2, -1, 1, 2)),
        *((key, by) for key in (4, 10, 11, 14, 15, 24) for by in (-4, -2, -1, 1, 2)),
        *(
            (3, -2),
            (3, -1),
            (3, 1),
            (2, 2),
            (17, 1),
            (17, -1),
            (21, 1),
            (21, -1),
            (22, 1),
            (22, 2),
            (6, 1),
            (6, 2),
        ),
    ],
)
def test_the_error_names_the_line_that_slipped(line, by):
    assert line in [found[0] for found in problems(slipped(line, by))]


def test_the_fix_gives_the_right_indentation():
    assert problems(slipped(9, -2)) == [
        (
            9,
            "the line's indentation, 0, does not fit the lines around it",
            "Start it with 2 spaces.",
        )
    ]


def test_two_slips_still_end_in_one_error_about_indentation():
    [(_, cause, _)] = problems(slipped(9, -2).replace("    command: ls", "     command: ls"))
    assert "indentation" in cause
