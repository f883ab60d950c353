"""The report, in short lines with no columns, so that it reads well on a phone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Any

from reconciler.jobs.report import Activity
from reconciler.jobs.status import JobStatus
from reconciler.jobs.timeline import Mark
from reconciler.views.terminal import folded, styled
from reconciler.words import listed, moment_in_words
from runner.model import JobState, Record, counted, dollars, one_line, summed

_RUNS_SHOWN = 3
_COUNTED = (Mark.WORKED, Mark.FAILED, Mark.MISSED, Mark.SKIPPED, Mark.QUIET)


def report_lines(jobs: Sequence[Activity], since: float, now: float) -> Iterator[str]:
    today = date.fromtimestamp(now)
    yield styled(f"Since {moment_in_words(datetime.fromtimestamp(since), today)}", dim=True)
    needs = defaultdict[str, list[str]](list)
    for each in jobs:
        if each.status and (need := _need(each.status)):
            needs[need].append(each.job)
    yield from ("", styled("Needs you" if needs else "Nothing needs you.", bold=True))
    for need, names in needs.items():
        yield from folded("- ", f"{listed(names, len(names))}: {need}", "warning")
    busy = [each for each in jobs if each.marks.keys() - {Mark.QUIET}]
    for each in busy:
        yield from ("", *_job_lines(each, today))
    if idle := [each.job for each in jobs if not each.marks.keys() - {Mark.QUIET}]:
        yield from ("", *folded("", f"No work: {listed(idle)}", dim=True))
    total = sum((each.marks for each in jobs), Counter[Mark]())
    yield from ("", styled(f"Total: {_tally(total, jobs)}", bold=True))


def report_json(jobs: Sequence[Activity], since: float) -> dict[str, Any]:
    return {
        "since": datetime.fromtimestamp(int(since)).astimezone().isoformat(),
        "jobs": [
            {
                "job": each.job,
                "state": each.status.state if each.status else None,
                "removed": each.status is None,
                "needs_you": each.status and _need(each.status),
                **{mark: each.marks[mark] for mark in _COUNTED},
                "changed_files": sum(changed.files for changed in each.changes),
                "cost": round(each.cost, 6),
                "tokens": each.tokens,
                "work": [{"run_id": r.id, "time": r.time, "summary": r.summary} for r in each.work],
            }
            for each in jobs
        ],
        "cost": round(sum(each.cost for each in jobs), 6),
        "tokens": sum(each.tokens for each in jobs),
    }


def _need(status: JobStatus) -> str | None:
    if status.needs_person:
        said = str(status.reason or (status.record and status.record.summary))
        return said if status.state == JobState.WAITING else f"{status.state}, {said}"
    if status.attention:
        return status.attention.summary
    return str(status.warnings[0]) if status.warnings else None


def _job_lines(each: Activity, today: date) -> Iterator[str]:
    def dated(record: Record) -> str:
        when = moment_in_words(datetime.fromtimestamp(record.instant), today)
        return f"{when}: {one_line(record.text, 160)}"

    yield styled(each.job if each.status else f"{each.job} (removed)", bold=True)
    yield from folded("", _tally(each.marks, [each]))
    if each.changes:
        yield from folded("", summed(each.changes).in_words)
    for record in each.work[:_RUNS_SHOWN]:
        yield from folded("- ", dated(record))
    if failure := each.last_failure:
        yield from folded("- ", f"failed {dated(failure)}", "problem")


def _tally(marks: Counter[Mark], jobs: Sequence[Activity]) -> str:
    cost, tokens = sum(each.cost for each in jobs), sum(each.tokens for each in jobs)
    counts = [f"{marks[mark]:,} {mark}" for mark in _COUNTED if marks[mark]] or ["no run"]
    counts += [dollars(cost)] if cost else []
    return ", ".join([*counts, counted(tokens, "token")] if tokens else counts)
