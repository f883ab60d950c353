"""The user's state folder, which every file shares."""

from pathlib import Path

from reconciler.config.config import Config
from runner.store import JobFolder, locked

START_LOCK = "start.lock"
"""Held by `heartbeats start` for as long as it runs."""


def default_state_dir(home: Path) -> Path:
    return home / "jobs"


def selftest_folder(home: Path) -> Path:
    return home / "selftest"


def is_keeping_time(home: Path) -> bool:
    """Whether `heartbeats start` is running."""
    if not (home / START_LOCK).exists():
        return False
    with locked(home / START_LOCK, wait=0) as held:
        return not held


def folder_for(config: Config, home: Path, job: str) -> JobFolder:
    return JobFolder((config.state_dir or default_state_dir(home)) / job)
