"""The word that a run ends in, its cause, and how each cause is treated."""

from enum import StrEnum
from typing import NamedTuple


class Word(StrEnum):
    OK = "OK"
    FAIL = "FAIL"
    SKIP = "SKIP"
    ENDED = "ENDED"


class JobState(StrEnum):
    """The last run's word, unless something has overtaken it. The most urgent come first."""

    FAIL = "FAIL"
    LATE = "LATE"
    WAITING = "WAITING"
    RUNNING = "RUNNING"
    OK = "OK"
    SKIP = "SKIP"
    NEW = "NEW"
    PAUSED = "PAUSED"
    ENDED = "ENDED"


class Cause(StrEnum):
    """The name by which notices are told apart and the manual is looked up."""

    DONE = "done"
    QUIET = "quiet"
    UNTIL = "until"
    UNDO = "undo"
    WORKDIR = "workdir"
    WORKTREE = "worktree"
    FETCH = "fetch"
    UNCOMMITTED = "uncommitted"
    PROGRAM = "program"
    PROMPT = "prompt"
    SECRET = "secret"
    GATE = "gate"
    FORGOTTEN = "forgotten"
    SETTINGS = "settings"
    SANDBOX = "sandbox"
    POLICY = "policy"
    SKILL = "skill"
    CONNECTOR = "connector"
    SIGN_IN = "sign-in"
    BILLING = "billing"
    USAGE_LIMIT = "usage-limit"
    SHARED_LIMIT = "shared-limit"
    NETWORK = "network"
    SERVICE = "service"
    MODEL = "model"
    API = "api"
    SILENT = "silent"
    CLI = "cli"
    VERSION = "version"
    REFUSED = "refused"
    TURNS = "turns"
    BUDGET = "budget"
    TIMEOUT = "timeout"
    EXIT = "exit"
    NO_RECEIPT = "no-receipt"
    BAD_RECEIPT = "bad-receipt"
    FOREIGN_RECEIPT = "foreign-receipt"
    NOT_OK = "not-ok"
    VERIFY = "verify"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    DIED = "died"
    SLEPT = "slept"
    DISK = "disk"
    CRASH = "crash"
    STRANDED = "stranded"
    NO_SESSION = "no-session"
    NO_AGENT = "no-agent"
    NOT_SUBMITTED = "not-submitted"
    PRECHECK = "precheck"
    QUIET_FILE = "quiet-file"
    CHECKLIST = "checklist"
    NO_MATCH = "no-match"
    UNSETTLED = "unsettled"
    ECHO = "echo"
    BUDGET_DAY = "budget-day"
    BUDGET_MONTH = "budget-month"
    MISSED = "missed"
    OVERLAP = "overlap"
    NOT_STARTED = "not-started"
    UNRECORDED = "unrecorded"
    QUESTION = "question"
    APPROVAL = "approval"
    DECLINED = "declined"
    BUSY = "busy"
    BLOCKED = "blocked"


class Treatment(NamedTuple):
    counts: bool = True
    """Towards `pause_after`. A failure that costs nothing or is not the job's own does not."""
    is_told: bool = True
    told_once_in: str | None = None
    """The layout of a calendar period, where that takes the place of the last 24 hours."""
    is_retried: bool = False
    """Within the run, if the model never replied."""
    may_pass: bool = False
    """By itself or with no edit to the file, so a slot whose work never began is tried again."""


_OUTAGE = Treatment(counts=False, is_retried=True, may_pass=True)
TREATMENTS = {
    Cause.APPROVAL: Treatment(is_told=False),
    Cause.DECLINED: Treatment(is_told=False),
    Cause.QUESTION: Treatment(is_told=False),
    Cause.BUDGET_DAY: Treatment(told_once_in="%Y-%m-%d"),
    Cause.BUDGET_MONTH: Treatment(told_once_in="%Y-%m"),
    Cause.CONNECTOR: Treatment(counts=False, may_pass=True),
    Cause.DIED: Treatment(may_pass=True),
    Cause.DISK: Treatment(may_pass=True),
    Cause.FORGOTTEN: Treatment(counts=False),
    Cause.FETCH: Treatment(counts=False, may_pass=True),
    Cause.GATE: Treatment(counts=False, may_pass=True),
    Cause.INTERRUPTED: Treatment(may_pass=True),
    Cause.NETWORK: _OUTAGE,
    Cause.PROGRAM: Treatment(may_pass=True),
    Cause.PROMPT: Treatment(may_pass=True),
    Cause.SECRET: Treatment(may_pass=True),
    Cause.QUIET_FILE: Treatment(is_told=False),
    Cause.SANDBOX: Treatment(counts=False),
    Cause.SERVICE: _OUTAGE,
    Cause.SHARED_LIMIT: Treatment(counts=False, is_told=False),
    Cause.SIGN_IN: Treatment(counts=False, may_pass=True),
    Cause.SILENT: Treatment(is_retried=True, may_pass=True),
    Cause.STOPPED: Treatment(counts=False, is_told=False),
    Cause.STRANDED: Treatment(counts=False),
    Cause.UNSETTLED: Treatment(is_told=False, may_pass=True),
    Cause.USAGE_LIMIT: Treatment(counts=False),
    Cause.VERSION: Treatment(counts=False),
    Cause.WORKDIR: Treatment(counts=False, may_pass=True),
}


def treatment_of(cause: Cause) -> Treatment:
    return TREATMENTS.get(cause, Treatment())
