"""Who does a job's work: a command, Claude Code, or the agent in a tmux pane."""

from runner.workers.claude.events import Call
from runner.workers.claude.fence import allowed_deletions, has_shell, is_unfenced
from runner.workers.claude.invocation import (
    OWN_TOKEN,
    PAID_ROUTES,
    claude_program,
    invocation,
    would_bill_the_api,
)
from runner.workers.claude.rules import FILE_TOOLS, command_of
from runner.workers.claude.scripts import commands_of
from runner.workers.prompt import live_briefing, task

__all__ = [
    "FILE_TOOLS",
    "OWN_TOKEN",
    "PAID_ROUTES",
    "Call",
    "allowed_deletions",
    "claude_program",
    "command_of",
    "commands_of",
    "has_shell",
    "invocation",
    "is_unfenced",
    "live_briefing",
    "task",
    "would_bill_the_api",
]
