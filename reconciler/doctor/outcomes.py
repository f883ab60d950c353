"""What the jobs' last runs and their notices say."""

from collections.abc import Iterator, Sequence

from reconciler.doctor.remedies import for_not_starting
from reconciler.doctor.result import Level, Result, from_sentence, or_else
from reconciler.jobs.status import JobStatus
from reconciler.planning.checks import NO_DESKTOP, reaches_nobody
from runner.model import Word
from runner.store import Applied

_CHECK_THE_CHANNEL = (
    "correct the channel or its secret, and try it with `heartbeats doctor --notify`"
)


def check_runs(statuses: Sequence[JobStatus]) -> list[Result]:
    results = [result.of(each.job) for each in statuses if (result := _trouble(each))]
    return or_else(results, "no job is late or failing") if statuses else []


def _trouble(status: JobStatus) -> Result | None:
    job, state, line, reason = status.job, status.state, status.line, status.reason
    again = f"`heartbeats run {job}`"
    if status.applied is None:
        return from_sentence("problem", reason or "", "`heartbeats apply` restores it")
    if state == "LATE":
        fix = for_not_starting(status.applied.scheduler, job)
        text = (reason or "").partition("; ")[0]
        return Result("problem", text, f"fix any problem above first; then {fix}")
    if state == "PAUSED" and status.applied.job.enabled:
        level: Level = "problem" if status.needs_person else "note"
        return from_sentence(level, reason or "", f"`heartbeats resume {job}` releases it")
    if state == "FAIL" and line and line.word != Word.FAIL and reason:
        text, _, fix = reason.rpartition("; ")
        return Result("problem", text, f"remove that cause; {fix}")
    if state == "FAIL" and line:
        text = f"the last run failed, at {line.time[:16]}: {reason or line.summary}"
        return Result("problem", text, f"remove that cause; a good {again} then clears this")
    if state == "SKIP" and line:
        text = f"the last run was skipped, at {line.time[:16]}: {line.summary}"
        return Result("warning", text, f"if that is not meant, remove the cause and try {again}")
    return None


def check_notices(statuses: Sequence[JobStatus], jobs: Sequence[Applied]) -> list[Result]:
    results = [
        Result("problem", warning, _CHECK_THE_CHANNEL, (status.job,))
        for status in statuses
        for warning in status.warnings
    ]
    for applied in jobs:
        if reaches_nobody(applied):
            results.append(from_sentence("warning", NO_DESKTOP, "").of(applied.job.name))
    return or_else(results, "none is waiting to be delivered") if statuses else results


def try_channels(jobs: Sequence[Applied], now: float) -> Iterator[Result]:
    from reconciler.jobs.announce import send_test

    if not jobs:
        fix = "give a job `notify` in the file, and run `heartbeats apply`"
        yield Result("problem", "no test notice was sent, since no job is applied", fix)
    for channel, names, problem in send_test(jobs, now):
        if problem:
            text = f"a test notice was not sent to {problem}"
            yield from_sentence("problem", text, _CHECK_THE_CHANNEL).of(*names)
        else:
            yield Result("ok", f"a test notice went to {channel}", jobs=tuple(names))
