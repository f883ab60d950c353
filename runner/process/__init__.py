"""Starting a program, bounding it, and ending everything that it started."""

from runner.process.capture import Capture
from runner.process.environment import job_environment, plain_environment, search_path
from runner.process.programs import (
    arguments_of,
    as_plain_sh,
    find_program,
    startable,
    without_console,
    words_of,
)
from runner.process.supervision import Launch, supervise

__all__ = [
    "Capture",
    "Launch",
    "arguments_of",
    "as_plain_sh",
    "find_program",
    "job_environment",
    "plain_environment",
    "search_path",
    "startable",
    "supervise",
    "without_console",
    "words_of",
]
