"""Which runs are worth a notice. Pure, and decided by fields, never by words in prose."""

import re
from typing import NamedTuple
from zlib import crc32

from runner.model.causes import Cause, Word, treatment_of
from runner.model.job import SECRET_REFERENCE, Job
from runner.model.text import local_time
from runner.store.controls import Hold
from runner.store.line import Line
from runner.store.record import Record
from runner.store.state import Alerts

DAY_SECONDS = 24 * 3600
_SHORTEST_DAY = 22 * 3600
"""Between two daily slots, when the clocks go forward."""
RELAPSES_TOLD = 3
"""A failure that returns after a recovery is news again, but a flapping job must not flood."""
REPORT_CHARACTERS = 60_000
SUMMARIES_REMEMBERED = 100
"""Every wake reads them, and a job may have a new one each minute."""
_ATTENTION = "attention "
_FLAPPING = "It keeps failing and recovering, so this failure is not told again for up to a day."


class Notice(NamedTuple):
    id: str
    word: str
    title: str
    text: str
    needs_person: bool = False
    """Even if the run was OK."""

    @staticmethod
    def about(job: Job, line: Line, *more: str | None, headline: str = "") -> "Notice":
        text = "\n\n".join([f"{job.name}: {line}", *filter(None, more)])
        return Notice(line.run_id, line.word, f"{job.name}: {headline or line.word}", text)


def channel_name(channel: str) -> str:
    """A URL's scheme or its secret's name. The rest of a URL is usually a token."""
    scheme, separator, _ = channel.partition("://")
    reference = re.search(SECRET_REFERENCE, channel)
    return f"{scheme}://..." if separator else reference[0] if reference else channel


def is_trouble(record: Record) -> bool:
    return record.word in ("FAIL", "SKIP") and treatment_of(record.cause).is_told


def is_news(alerts: Alerts, cause: str, now: float) -> bool:
    return not _recent(alerts, cause, now)


def told(alerts: Alerts, cause: str, now: float, *, failure: bool) -> Alerts:
    sent = {other: times for other in alerts.sent if (times := _recent(alerts, other, now))}
    sent[cause] = [*sent.get(cause, ()), now][-RELAPSES_TOLD:]
    for oldest in [key for key in sent if key.startswith(_ATTENTION)][:-SUMMARIES_REMEMBERED]:
        del sent[oldest]
    return Alerts(sent, tuple(sorted({*alerts.open, cause})) if failure else alerts.open)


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
    if is_trouble(record):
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
        alerts = Alerts(alerts.sent)
    if record.attention and beyond_failures:
        headline, key, when = "needs attention", _attention_key(record.summary), record.slot or now
        if is_news(alerts, key, when) or _is_daily(job, record):
            wanted, alerts = True, told(alerts, key, when, failure=False)
    if record.cause == Cause.DONE and job.notify_on == "result":
        wanted = True
    if not wanted:
        return None, alerts
    if hold:
        headline = hold.state
        remarks.append(f"The job is {hold.reason}. `heartbeats resume {job.name}` releases it.")
    report = report and report[:REPORT_CHARACTERS]
    notice = Notice.about(job, record.line, " ".join(remarks), report, headline=headline)
    return notice._replace(
        needs_person=record.attention or bool(hold and hold.needs_person)
    ), alerts


def _attention_key(summary: str) -> str:
    return f"{_ATTENTION}{crc32(summary.encode(errors='replace')):08x}"


def _is_daily(job: Job, record: Record) -> bool:
    """Or rarer. Jitter or a late start must not push such a run into the silence after the last."""
    if record.slot is None:
        return False
    previous = next(job.schedule.up_to(record.slot - 1), None)
    return previous is None or record.slot - previous >= _SHORTEST_DAY


def _recent(alerts: Alerts, cause: str, now: float) -> list[float]:
    """When the cause was told: in the last day, or for a spent budget in the same period."""
    times = alerts.sent.get(cause, ())
    if period := treatment_of(cause).told_once_in:
        return [time for time in times if local_time(time, period) == local_time(now, period)]
    return [time for time in times if abs(now - time) < DAY_SECONDS]
