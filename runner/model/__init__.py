"""Values and the pure rules over them: jobs, slots, records, verdicts and problems."""

from runner.model.applied import Applied, RecordedEnvironment, runner_command
from runner.model.causes import Cause, JobState, Word
from runner.model.changed import Changed, Harm, summed
from runner.model.chat import BadAddress, address_in
from runner.model.clock import Clock, adopt_zone, in_zone_of
from runner.model.credentials import (
    HIDDEN,
    holds_token,
    is_harmless,
    masked,
    masked_command,
    names_credential,
    passed_as_credentials,
    shown_value,
    spans_in_address,
    spans_in_command,
    spans_in_variable,
)
from runner.model.finding import Finding, Level, failing, noted, passing, warning
from runner.model.job import (
    CHAT,
    CHECK,
    SECRET_REFERENCE,
    WATCHDOG,
    Budget,
    Command,
    Job,
    WorkerKind,
)
from runner.model.notice import COMMAND, Notice, channel_name, channels_of
from runner.model.receipt import BadReceipt, Decision, Receipt
from runner.model.record import Event, Hold, HoldKind, Record, Release, Slots, new_run_id, unpacked
from runner.model.refusal import Grant, GrantKey, Obstacle, Refusal, Risk, grants_of
from runner.model.remedies import as_pasted, remedy_for, warning_for
from runner.model.schedule import DAY, FIXED_MIDNIGHT, SEARCH_DAYS, WEEK, Schedule, parse_cron
from runner.model.slots import ON_TIME, WATCHDOG_ROUND, first_overdue, missed_record, overdue
from runner.model.state import State
from runner.model.text import counted, dollars, duration, local_time, one_line, printable, roughly
from runner.model.triggers import Answer, answer_in, is_answer, queue_due, upstream_runs
from runner.model.verdict import Halt

__all__ = [
    "CHAT",
    "CHECK",
    "COMMAND",
    "DAY",
    "FIXED_MIDNIGHT",
    "HIDDEN",
    "ON_TIME",
    "SEARCH_DAYS",
    "SECRET_REFERENCE",
    "WATCHDOG",
    "WATCHDOG_ROUND",
    "WEEK",
    "Answer",
    "Applied",
    "BadAddress",
    "BadReceipt",
    "Budget",
    "Cause",
    "Changed",
    "Clock",
    "Command",
    "Decision",
    "Event",
    "Finding",
    "Grant",
    "GrantKey",
    "Halt",
    "Harm",
    "Hold",
    "HoldKind",
    "Job",
    "JobState",
    "Level",
    "Notice",
    "Obstacle",
    "Receipt",
    "Record",
    "RecordedEnvironment",
    "Refusal",
    "Release",
    "Risk",
    "Schedule",
    "Slots",
    "State",
    "Word",
    "WorkerKind",
    "address_in",
    "adopt_zone",
    "answer_in",
    "as_pasted",
    "channel_name",
    "channels_of",
    "counted",
    "dollars",
    "duration",
    "failing",
    "first_overdue",
    "grants_of",
    "holds_token",
    "in_zone_of",
    "is_answer",
    "is_harmless",
    "local_time",
    "masked",
    "masked_command",
    "missed_record",
    "names_credential",
    "new_run_id",
    "noted",
    "one_line",
    "overdue",
    "parse_cron",
    "passed_as_credentials",
    "passing",
    "printable",
    "queue_due",
    "remedy_for",
    "roughly",
    "runner_command",
    "shown_value",
    "spans_in_address",
    "spans_in_command",
    "spans_in_variable",
    "summed",
    "unpacked",
    "upstream_runs",
    "warning",
    "warning_for",
]
