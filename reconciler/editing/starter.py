"""The file that `init` writes."""

_STARTER = """\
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


def starter() -> bytes:
    return _STARTER.encode()
