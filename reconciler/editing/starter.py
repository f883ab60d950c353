"""A first file, for `init` and for the page."""

from pathlib import Path

from reconciler.errors import CannotProceed

STARTER = b"""\
# Your scheduled jobs. After each edit:
#   heartbeats plan     shows what would change
#   heartbeats apply    changes it, after a yes
#   heartbeats status   shows how each job last ended

jobs:
  # A plain command: it needs no agent and costs nothing. Remove it once you have seen it run.
  hello:
    every: 1m
    command: echo 'Hello from heartbeats'

  # An agent job, which needs Claude Code. To use it, remove the "# " before each line.
  # morning-notes:
  #   at: 07:00
  #   days: weekdays
  #   prompt: Summarize yesterday's commits in NOTES.md.
  #   allow: [git log]
  #   budget: {run: 0.50, day: 2}
"""


def write_starter(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as out:
            out.write(STARTER)
    except FileExistsError:
        raise CannotProceed(f"{path} exists already, and was left as it is.") from None
