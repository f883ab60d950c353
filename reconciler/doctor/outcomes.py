"""What the jobs' last runs and their notices say."""

from collections.abc import Iterator, Sequence

from reconciler.doctor.findings import or_else
from reconciler.jobs.status import JobStatus
from reconciler.planning.checks import NOBODY_IS_TOLD, reaches_nobody
from renderers import scheduler_named
from runner.model import Finding, Level, Problem, Word, failing, passing, warning
from runner.store import Applied

_CHECK_THE_CHANNEL = (
    "correct the channel or its secret, and try it with `heartbeats doctor --notify`"
)


def check_runs(statuses: Sequence[JobStatus]) -> list[Finding]:
    findings = [finding.of(each.job) for each in statuses if (finding := _trouble(each))]
    return or_else(findings, "no job is late or failing") if statuses else []


def _trouble(status: JobStatus) -> Finding | None:
    job, state, line, reason = status.job, status.state, status.line, status.reason
    again = f"`heartbeats run {job}`"
    if status.applied is None:
        return _from_sentence(Level.PROBLEM, reason or "", "`heartbeats apply` restores it")
    if state == "LATE":
        fix = scheduler_named(status.applied.scheduler).if_not_starting(job)
        text = (reason or "").partition("; ")[0]
        return failing(text, f"fix any problem above first; then {fix}")
    if state == "PAUSED" and status.applied.job.enabled:
        level = Level.PROBLEM if status.needs_person else Level.NOTE
        return _from_sentence(level, reason or "", f"`heartbeats resume {job}` releases it")
    if state == "FAIL" and line and line.word != Word.FAIL and reason:
        text, _, fix = reason.rpartition("; ")
        return failing(text, f"remove that cause; {fix}")
    if state == "FAIL" and line:
        text = f"the last run failed, at {line.time[:16]}: {reason or line.summary}"
        return failing(text, f"remove that cause; a good {again} then clears this")
    if state == "SKIP" and line:
        text = f"the last run was skipped, at {line.time[:16]}: {line.summary}"
        return warning(text, f"if that is not meant, remove the cause and try {again}")
    return None


def check_notices(statuses: Sequence[JobStatus], jobs: Sequence[Applied]) -> list[Finding]:
    findings = [
        failing(text, _CHECK_THE_CHANNEL).of(status.job)
        for status in statuses
        for text in status.warnings
    ]
    for applied in jobs:
        if reaches_nobody(applied):
            findings.append(warning(*NOBODY_IS_TOLD).of(applied.job.name))
    return or_else(findings, "none is waiting to be delivered") if statuses else findings


def try_channels(jobs: Sequence[Applied], now: float) -> Iterator[Finding]:
    from reconciler.jobs.announce import send_test

    if not jobs:
        fix = "give a job `notify` in the file, and run `heartbeats apply`"
        yield failing("no test notice was sent, since no job is applied", fix)
    for channel, names, problem in send_test(jobs, now):
        if problem:
            text = f"a test notice was not sent to {problem}"
            yield _from_sentence(Level.PROBLEM, text, _CHECK_THE_CHANNEL).of(*names)
        else:
            yield passing(f"a test notice went to {channel}").of(*names)


def _from_sentence(level: Level, sentence: str, usual_fix: str) -> Finding:
    cause, separator, fix = sentence.rpartition("; ")
    return Finding(level, Problem(cause, fix) if separator else Problem(sentence, usual_fix))
