"""Asking the user's own git. Only `worktree` and the rule about pushing need it."""

import os
import subprocess

from problems import ProblemError
from runner.model.applied import Applied
from runner.model.text import one_line
from runner.process.environment import plain_environment
from runner.process.errand import run_errand
from runner.process.programs import startable

SECONDS = 600
QUIETLY = (
    *("git", "--no-optional-locks"),
    *("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false"),
    *("-c", "gc.auto=0", "-c", "maintenance.auto=false"),
)
"""Nothing that the agent wrote is run, the index is not refreshed, and nothing stays behind."""


class GitError(ProblemError):
    pass


def git(applied: Applied, folder: str, *arguments: str) -> str:
    """What it printed, without the last line end."""
    environment = plain_environment(applied)
    try:
        finished = run_errand(
            startable([*QUIETLY, *arguments], folder, environment),
            SECONDS,
            environment,
            folder=folder,
            umask=applied.recorded.umask,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"cannot run git: {error}") from None
    if finished.returncode:
        raise GitError(f"git says: {one_line(finished.stderr.decode(errors='replace'), 250)}")
    return os.fsdecode(finished.stdout).removesuffix("\n")


def git_or_none(applied: Applied, folder: str, *arguments: str) -> str | None:
    try:
        return git(applied, folder, *arguments)
    except GitError:
        return None


def checkout_of(folder: str) -> str | None:
    """The top of the checkout that a folder is in."""
    path = os.path.realpath(folder)
    while not os.path.exists(os.path.join(path, ".git")):
        if path == (path := os.path.dirname(path)):
            return None
    return path
