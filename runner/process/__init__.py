"""Starting a program, bounding it, and ending everything that it started."""

from runner.process.environment import job_environment, plain_environment, search_path, ssh_agent
from runner.process.programs import as_plain_sh, as_written, find_program, without_console, words_of
from runner.process.run import Run

__all__ = [
    "Run",
    "as_plain_sh",
    "as_written",
    "find_program",
    "job_environment",
    "plain_environment",
    "search_path",
    "ssh_agent",
    "without_console",
    "words_of",
]
