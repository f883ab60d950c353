"""The doctor's report as text and as JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from reconciler.doctor.examine import Report
from reconciler.doctor.result import Result
from reconciler.views.terminal import folded, joined, styled
from reconciler.words import listed
from runner.model import counted

_MOST_NAMES = 5
_MARGIN = " " * 19


def report_lines(report: Report) -> Iterator[str]:
    for subject, results in report.items():
        for result in results:
            yield from _result(subject, result, is_alone=len(results) == 1)
    levels = _levels(report)
    counts = [counted(levels[level], level) for level in ("problem", "warning") if levels[level]]
    yield ""
    if levels["problem"]:
        yield styled(f"{listed(counts)}.", "problem", bold=True)
        return
    yield styled(f"No problems{f', {counts[0]}' if counts else ''}.", "OK", bold=True)
    text = "To prove sign-in and scheduling with a real run: `heartbeats selftest`"
    yield from folded("", text, dim=True)


def report_json(report: Report) -> dict[str, Any]:
    return {
        "ok": not would_fail(report),
        "findings": [
            {"subject": subject, **result._asdict()}
            for subject, results in report.items()
            for result in results
        ],
    }


def would_fail(report: Report) -> bool:
    return _levels(report)["problem"] > 0


def _levels(report: Report) -> Counter[str]:
    return Counter(result.level for results in report.values() for result in results)


def _result(subject: str, result: Result, *, is_alone: bool) -> Iterator[str]:
    level, text, fix, jobs = result
    word = styled(f"{level:<9}", "OK" if level == "ok" else level, bold=level == "problem")
    if jobs and not (level == "ok" and is_alone):
        text = f"{listed(jobs, _MOST_NAMES)}: {text}"
    yield from folded(joined(word, f"{subject:<10}"), text)
    if fix:
        yield from folded(joined(_MARGIN, styled("fix: ", bold=True)), fix)
