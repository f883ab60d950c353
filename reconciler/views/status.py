"""How the jobs stand, as a table, as one job's page and as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any

from reconciler.jobs.status import JobStatus, chat_troubles
from reconciler.jobs.unapplied import Unapplied
from reconciler.views.terminal import Fact, Styled, fact_lines, folded, joined, styled
from reconciler.words import listed, moment_in_words, short_path
from runner.model import JobState, Record, dollars, in_zone_of

_LONGEST_ALIGNED_NAME = 20


def status_table(statuses: Sequence[JobStatus], now: float) -> Iterator[str]:
    spends = any(status.can_spend for status in statuses)
    heading = ["JOB", "STATE", "LAST RUN", "NEXT", *(["TODAY", "MONTH"] if spends else [])]
    rows = [_row(status, now)[: len(heading)] for status in statuses]
    total = _total(statuses) if sum(status.can_spend for status in statuses) > 1 else None
    widths = [
        max(map(len, column)) for column in zip(heading, total or heading, *rows, strict=True)
    ]
    widths[0] = min(widths[0], _LONGEST_ALIGNED_NAME)
    yield styled("  ".join(_padded(heading, widths)).rstrip(), dim=True)
    for status, row in zip(statuses, rows, strict=True):
        name, state, *rest = _padded(row, widths)
        tail = f"  {'  '.join(rest)}".rstrip()
        yield joined(styled(name, bold=True), "  ", styled(state, status.state), tail)
        yield from _explanation(status)
    if total:
        yield styled("  ".join(_padded(total, widths)), bold=True)
    yield from _chat_lines(statuses)
    here = datetime.fromtimestamp(now).astimezone()
    schedules = (status.applied.job.schedule for status in statuses if status.applied)
    if any(s.timezone and s.local(now).utcoffset() != here.utcoffset() for s in schedules):
        yield styled(f"Times are on this machine's clock ({here:%Z}).", dim=True)


def status_page(status: JobStatus, now: float) -> Iterator[str]:
    from reconciler.views.job import facts

    yield joined(styled(status.job, bold=True), "  ", styled(status.state, status.state))
    if status.reason:
        yield from folded("  ", str(status.reason))
    if status.record and status.state != JobState.RUNNING:
        yield joined("  ", status_line(status.record))
    if (last := status.last_change) and last.changed:
        text = f"Run {last.id} {last.changed.in_words}. See `heartbeats diff {status.job}`."
        undone = last.changed.undoes
        yield from folded("  ", f"Undo {last.id} took back {undone}." if undone else text)
    yield from _remarks(status)
    yield from _chat_lines([status])
    about = []
    if applied := status.applied:
        with _on_its_clock(status):
            about = list(facts(applied, now, has_next=bool(status.next)))
        if applied.job.has_budget:
            today, month = dollars(status.spent_today), dollars(status.spent_this_month)
            about.append(Fact("spent", f"{today} today, {month} this month"))
        about.append(Fact("file", f"{short_path(applied.file)}, on {applied.scheduler}"))
    yield ""
    yield from fact_lines([*about, Fact("folder", short_path(str(status.folder.path)))], "  ")


def status_line(record: Record) -> Styled:
    """Never folded: it is one line wherever it appears."""
    return joined(styled(record.word, record.word), record.line.removeprefix(record.word))


def unapplied_lines(files: Iterable[Unapplied]) -> Iterator[str]:
    for file in files:
        yield from folded("", f"{unapplied_in_words(file)}.", "warning")


def unapplied_in_words(unapplied: Unapplied) -> str:
    file, jobs, problem = unapplied
    text = problem or f"has changes that are not applied ({listed(jobs)}); see `heartbeats plan`"
    return f"{short_path(file)} {text}"


def status_json(status: JobStatus, stale: Sequence[Unapplied]) -> dict[str, Any]:
    applied, following = status.applied, None
    own = [each for each in stale if applied and each.file == applied.file]
    if applied and status.next:
        with _on_its_clock(status):
            following = applied.job.schedule.local(status.next).isoformat()
    return {
        "job": status.job,
        "state": status.state,
        "line": status.record.line if status.record else None,
        "next": following,
        "folder": str(status.folder.path),
        "file": applied.file if applied else None,
        "reason": status.reason and str(status.reason),
        "needs_attention": status.needs_person,
        "spent": {"today": status.spent_today, "month": round(status.spent_this_month, 6)},
        "warnings": [
            *map(str, filter(None, (*status.warnings, status.chat_trouble))),
            *map(unapplied_in_words, own),
        ],
        "asked_for_attention": status.attention.summary if status.attention else None,
        "missed": status.missed.summary if status.missed else None,
        "unapplied": any(status.job in each.jobs for each in own),
    }


def _on_its_clock(status: JobStatus) -> AbstractContextManager[None]:
    return in_zone_of(status.applied.recorded.environment if status.applied else {})


def _row(status: JobStatus, now: float) -> list[str]:
    today, last = datetime.fromtimestamp(now).date(), "-"
    if status.record:
        last = moment_in_words(datetime.fromtimestamp(status.record.instant), today)
    following = status.next and moment_in_words(datetime.fromtimestamp(status.next), today)
    job, is_held = status.applied and status.applied.job, status.hold is not None
    if job and job.follows_at_once and job.enabled and not is_held:
        following = f"after {job.after}"
    amounts = (status.spent_today, status.spent_this_month)
    spent = [dollars(amount) if status.can_spend else "-" for amount in amounts]
    return [status.job, status.state, last, following or "-", *spent]


def _total(statuses: Sequence[JobStatus]) -> list[str]:
    today = sum(status.spent_today for status in statuses)
    month = sum(status.spent_this_month for status in statuses)
    return ["", "", "", "total", dollars(today), dollars(month)]


def _padded(cells: list[str], widths: list[int]) -> list[str]:
    return [
        cell.rjust(room) if column > 3 else cell.ljust(room)
        for column, (cell, room) in enumerate(zip(cells, widths, strict=True))
    ]


def _explanation(status: JobStatus) -> Iterator[str]:
    record, is_calm = status.record, not status.needs_person
    if status.reason and status.state != JobState.NEW:
        yield from folded("  ", str(status.reason), dim=is_calm)
    if record and status.record_adds_something:
        earlier = "" if JobState(record.word) == status.state else f"last run {record.word}: "
        yield from folded("  ", earlier + record.summary_with_cost, dim=is_calm)
    yield from _remarks(status)


def _remarks(status: JobStatus) -> Iterator[str]:
    if call := status.attention:
        what = "" if call == status.record else f" at {call.time[:16]}: {call.summary}"
        yield from folded("  ! ", f"asked for your attention{what}", "warning")
    if status.missed:
        yield from folded("  ", status.missed.summary, "warning")
    for warning in status.warnings:
        yield from folded("  ! ", str(warning), "warning")


def _chat_lines(statuses: Sequence[JobStatus]) -> Iterator[str]:
    for trouble in chat_troubles(statuses):
        yield from folded("! ", str(trouble), "warning")
