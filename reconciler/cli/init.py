from pathlib import Path

import click

from reconciler.cli.options import file_option
from reconciler.config.find import new_file_path
from reconciler.errors import CannotProceed
from reconciler.views.terminal import say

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


@click.command()
@file_option("Where to write it. Default: this folder.")
def command(file: Path | None) -> None:
    """It has one job that needs no agent and costs nothing. The scheduler is not touched."""
    path = new_file_path(file)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as out:
            out.write(STARTER)
    except FileExistsError:
        raise CannotProceed(f"{path} exists already, and was left as it is.") from None
    say(f"Wrote {path}", "Read it, then run `heartbeats plan`.")
