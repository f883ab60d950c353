"""What a job can do that no undo takes back."""

import re

from runner.model.job import Job
from runner.workers.worker import worker_for

_PUSHES = r"\*|git(:?\s*\*)?|git\b.*\bpush\b.*"
_STAYS_HERE = (
    r"(cat|cd|chmod|cp|date|diff|echo|find|grep|head|jq|ln|ls|mkdir|mv|pwd|rg|rm|rmdir|sed|sort"
    r"|tail|tee|test|touch|wc|git (add|branch|checkout|commit|diff|fetch|log|mv|pull|restore|rm"
    r"|show|status|switch))([ :].*)?"
)


def may_push(job: Job) -> bool:
    reach = worker_for(job).reach()
    is_allowed = reach.is_unfenced or any(re.fullmatch(_PUSHES, each) for each in reach.commands)
    return is_allowed and not reach.denies_push


def means_beyond_files(job: Job) -> tuple[str, ...]:
    """All but what is known to act on files alone. `*` is anything at all."""
    reach = worker_for(job).reach()
    if not job.starts_agent or reach.is_unfenced or "*" in reach.commands:
        return ("*",)
    commands = (each for each in reach.commands if not re.fullmatch(_STAYS_HERE, each))
    return (*commands, *reach.acting_tools, *job.network)
