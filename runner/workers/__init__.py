"""Who does a job's work: a command, Claude Code, or the agent in a tmux pane."""

from runner.workers.prompt import task
from runner.workers.worker import (
    Step,
    StepKind,
    commands_of,
    inherited_variables,
    is_under_an_agent,
    steps_in,
    title_of,
    worker_for,
)

__all__ = [
    "Step",
    "StepKind",
    "commands_of",
    "inherited_variables",
    "is_under_an_agent",
    "steps_in",
    "task",
    "title_of",
    "worker_for",
]
