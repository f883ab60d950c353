"""Who does a job's work: a command, Claude Code, or the agent in a tmux pane."""

from runner.workers.claude.invocation import (
    OWN_TOKEN,
    PAID_ROUTES,
    claude_program,
    invocation,
    would_bill_the_api,
)
from runner.workers.prompt import task
from runner.workers.worker import (
    Step,
    StepKind,
    commands_of,
    inherited_variables,
    steps_in,
    worker_for,
)

__all__ = [
    "OWN_TOKEN",
    "PAID_ROUTES",
    "Step",
    "StepKind",
    "claude_program",
    "commands_of",
    "inherited_variables",
    "invocation",
    "steps_in",
    "task",
    "worker_for",
    "would_bill_the_api",
]
