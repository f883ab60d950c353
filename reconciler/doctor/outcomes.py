"""What the jobs' last runs and their notices say."""

from collections.abc import Iterator, Sequence

from reconciler.doctor.findings import or_else
from reconciler.jobs.announce import send_test
from reconciler.jobs.status import JobStatus
from reconciler.planning.checks import NOBODY_IS_TOLD, reaches_nobody
from renderers import scheduler_named
from runner.model import Applied, Cause, Finding, JobState, Level, failing, passing, warning

_CHECK_THE_CHANNEL = (
    "correct the channel or its secret, and try it with `heartbeats doctor --notify`"
)


def check_runs(statuses: Sequence[JobStatus]) -> list[Finding]:
    findings = [finding.of(each.job) for each in statuses if (finding := _trouble(each))]
    return or_else(findings, "no job is late or failing") if statuses else []


def _trouble(status: JobStatus) -> Finding | None:
    job, record, reason = status.job, status.record, status.reason
    again = f"`heartbeats run {job}`"
    if status.applied is None:
        return reason and failing(reason.cause, reason.fix or "`heartbeats apply` restores it")
    match status.state:
        case JobState.LATE if reason:
            fix = scheduler_named(status.applied.scheduler).if_not_starting(job)
            return failing(reason.cause, f"fix any problem above first; then {fix}")
        case JobState.PAUSED if reason and status.applied.job.enabled:
            return Finding(Level.PROBLEM if status.needs_person else Level.NOTE, reason)
        case JobState.WAITING if reason:
            return Finding(Level.NOTE, reason)
        case JobState.FAIL if reason and reason.fix:
            return failing(reason.cause, f"remove that cause; {reason.fix}")
        case JobState.FAIL if record:
            text = f"the last run failed, at {record.time[:16]}: {reason or record.summary}"
            return failing(text, f"remove that cause; a good {again} then clears this")
        case JobState.SKIP if record and record.cause != Cause.DECLINED:
            text = f"the last run was skipped, at {record.time[:16]}: {record.summary}"
            return warning(text, f"if that is not meant, remove the cause and try {again}")
    return None


def check_notices(statuses: Sequence[JobStatus], jobs: Sequence[Applied]) -> list[Finding]:
    findings = [
        failing(problem.cause, _CHECK_THE_CHANNEL).of(status.job)
        for status in statuses
        for problem in status.warnings
    ]
    for applied in jobs:
        if reaches_nobody(applied):
            findings.append(warning(*NOBODY_IS_TOLD).of(applied.job.name))
    return or_else(findings, "none is waiting to be delivered") if statuses else findings


def try_channels(jobs: Sequence[Applied], now: float) -> Iterator[Finding]:
    if not jobs:
        fix = "give a job `notify` in the file, and run `heartbeats apply`"
        yield failing("no test notice was sent, since no job is applied", fix)
    for channel, names, problem in send_test(jobs, now):
        if problem:
            text = f"a test notice was not sent to {problem.cause}"
            yield failing(text, problem.fix or _CHECK_THE_CHANNEL).of(*names)
        else:
            yield passing(f"a test notice went to {channel}").of(*names)
