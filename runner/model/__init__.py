"""Values and the pure rules over them: jobs, slots, records, verdicts and problems."""

from runner.model.causes import Word
from runner.model.clock import Clock, adopt_zone, in_zone_of
from runner.model.job import SECRET_REFERENCE, WATCHDOG, Budget, Command, Job, WorkerKind
from runner.model.problem import (
    Finding,
    Level,
    Problem,
    ProblemError,
    failing,
    noted,
    passing,
    warning,
)
from runner.model.receipt import BadReceipt, Receipt, read_receipt
from runner.model.schedule import DAY, FIXED_MIDNIGHT, SEARCH_DAYS, WEEK, Schedule, parse_cron
from runner.model.slots import ON_TIME
from runner.model.text import counted, dollars, duration, local_time, one_line, printable, roughly
from runner.model.verdict import Halt, see_logs

__all__ = [
    "DAY",
    "FIXED_MIDNIGHT",
    "ON_TIME",
    "SEARCH_DAYS",
    "SECRET_REFERENCE",
    "WATCHDOG",
    "WEEK",
    "BadReceipt",
    "Budget",
    "Clock",
    "Command",
    "Finding",
    "Halt",
    "Job",
    "Level",
    "Problem",
    "ProblemError",
    "Receipt",
    "Schedule",
    "Word",
    "WorkerKind",
    "adopt_zone",
    "counted",
    "dollars",
    "duration",
    "failing",
    "in_zone_of",
    "local_time",
    "noted",
    "one_line",
    "parse_cron",
    "passing",
    "printable",
    "read_receipt",
    "roughly",
    "see_logs",
    "warning",
]
