"""Who does a job's work: a command, Claude Code, Codex, or the agent in a tmux pane."""

from runner.workers.prompt import task
from runner.workers.sandbox.exits import why_it_may_not_leave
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
    "why_it_may_not_leave",
    "worker_for",
]
