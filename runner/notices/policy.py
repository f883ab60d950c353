"""Which runs are worth a notice. Pure, and decided by fields, never by words in prose."""

from zlib import crc32

from runner.model.causes import Cause, JobState, Word, treatment_of
from runner.model.job import Job
from runner.model.notice import Notice
from runner.model.record import SHORTEST_DAY, Hold, Record
from runner.model.state import Alerts
from runner.model.text import local_time

DAY_SECONDS = 24 * 3600
RELAPSES_TOLD = 3
"""A failure that returns after a recovery is news again, but a flapping job must not flood."""
SUMMARIES_REMEMBERED = 100
"""Every wake reads them, and a job may have a new one each minute."""
_FLAPPING = "It keeps failing and recovering, so this failure is not told again for up to a day."


def is_news(alerts: Alerts, cause: Cause, now: float) -> bool:
    return not _recent(alerts, cause, now)


def told(alerts: Alerts, cause: Cause, now: float, *, failure: bool) -> Alerts:
    sent = {other: times for other in alerts.sent if (times := _recent(alerts, other, now))}
    sent[cause] = [*sent.get(cause, ()), now][-RELAPSES_TOLD:]
    still_open = {*alerts.open, cause} if failure else alerts.open
    return alerts._replace(sent=sent, open=tuple(sorted(still_open)))


def notice_for(
    job: Job,
    alerts: Alerts,
    record: Record,
    hold: Hold | None,
    report: str | None,
    now: float,
    *,
    is_failing: bool = False,
) -> tuple[Notice | None, Alerts]:
    """`is_failing`: the work has failed and not succeeded since, whatever this run's word."""
    wanted, headline, remarks = job.notify_on == "always" or hold is not None, "", []
    beyond_failures = job.notify_on != "failure"
    if record.is_trouble:
        failure = record.word == Word.FAIL
        earlier = _recent(alerts, record.cause, now)
        relapse = failure and record.cause not in alerts.open and len(earlier) < RELAPSES_TOLD
        is_due = not treatment_of(record.cause).told_once_in and _is_daily(job, record)
        if relapse or is_due or not earlier:
            wanted, alerts = True, told(alerts, record.cause, now, failure=failure)
    elif record.word == Word.OK and alerts.open and not is_failing:
        wanted, headline, remarks = wanted or beyond_failures, "recovered", ["It has recovered."]
        if any(len(_recent(alerts, cause, now)) >= RELAPSES_TOLD for cause in alerts.open):
            remarks.append(_FLAPPING)
        alerts = alerts._replace(open=())
    if (call := _call_for_attention(record)) and beyond_failures:
        headline, when = "needs attention", record.slot or now
        key = f"{crc32(call.encode(errors='replace')):08x}"
        calls = {call: at for call, at in alerts.attention.items() if abs(when - at) < DAY_SECONDS}
        if key not in calls or _is_daily(job, record):
            kept = list((calls | {key: when}).items())[-SUMMARIES_REMEMBERED:]
            wanted, alerts = True, alerts._replace(attention=dict(kept))
    if record.cause == Cause.DONE and job.notify_on == "result":
        wanted = True
    if hold and hold.awaits_answer:
        return question_notice(job, hold, report), told(alerts, Cause.QUESTION, now, failure=False)
    if not wanted:
        return None, alerts
    if hold:
        headline = hold.state
        remarks.append(f"The job is {hold.problem(job.name).as_sentences()}.")
    notice = Notice.about(job, record, " ".join(remarks), report, headline=headline)
    return notice._replace(needs_person=bool(call or (hold and hold.needs_person))), alerts


def _call_for_attention(record: Record) -> str:
    """What tells one call from another. A change that cannot be undone is one too."""
    uncovered = record.changed.uncovered if record.changed else ()
    return "\n".join([record.summary, *uncovered] if record.attention else uncovered)


def question_notice(job: Job, hold: Hold, report: str | None) -> Notice:
    reason, fix = hold.problem(job.name)
    text = "\n\n".join(filter(None, (f"{job.name} {reason}", f"To go on, {fix}", report)))
    title = f"{job.name}: {JobState.WAITING}"
    notice = Notice(hold.run_id or job.name, Word.SKIP, title, text, needs_person=True)
    return notice._replace(question=hold.run_id)


def _is_daily(job: Job, record: Record) -> bool:
    """Or rarer. Jitter or a late start must not push such a run into the silence after the last."""
    if record.slot is None or record.earlier_tries:
        return False
    previous = next(job.schedule.up_to(record.slot - 1), None)
    return previous is None or record.slot - previous >= SHORTEST_DAY


def _recent(alerts: Alerts, cause: Cause, now: float) -> list[float]:
    """When the cause was told: in the last day, or for a spent budget in the same period."""
    times = alerts.sent.get(cause, ())
    if period := treatment_of(cause).told_once_in:
        return [time for time in times if local_time(time, period) == local_time(now, period)]
    return [time for time in times if abs(now - time) < DAY_SECONDS]
