"""The oldest Claude Code that keeps the fence and reports failures as we read them."""

import re

from problems import Problem
from runner.model.job import Job

OLDEST = "2.1.330"
OLDEST_WITH_SANDBOX = "2.1.358"
"""An older one may not say whether its sandbox is on."""
UPDATE = "update it with `claude update`"


def version_in(output: str) -> str | None:
    """Of `claude --version`, around which a `wrap` may print lines of its own."""
    number = re.search(r"\d+\.\d+\.\d+(?=\S* \(Claude Code\))", output)
    return number[0] if number else None


def too_old(version: str, job: Job) -> Problem | None:
    who, oldest = ("`sandbox`", OLDEST_WITH_SANDBOX) if job.sandbox else ("heartbeats", OLDEST)
    if _numbers(version) >= _numbers(oldest):
        return None
    name = f"Claude Code {version}" if version else "this Claude Code"
    return Problem(f"{name} is too old: {who} needs {oldest} or later", UPDATE)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
