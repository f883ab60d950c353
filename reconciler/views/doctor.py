"""The doctor's report as text and as JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from reconciler.doctor.examine import Report
from reconciler.views.terminal import folded, joined, styled
from reconciler.words import listed
from runner.model import Finding, Level, counted

_MOST_NAMES = 5
_MARGIN = " " * 19


def report_lines(report: Report) -> Iterator[str]:
    for subject, findings in report.items():
        for finding in findings:
            yield from _lines(subject, finding, is_alone=len(findings) == 1)
    levels = _levels(report)
    counts = [
        counted(levels[level], level) for level in (Level.PROBLEM, Level.WARNING) if levels[level]
    ]
    yield ""
    if levels[Level.PROBLEM]:
        yield styled(f"{listed(counts)}.", "problem", bold=True)
        return
    yield styled(f"No problems{f', {counts[0]}' if counts else ''}.", "OK", bold=True)
    text = "To prove sign-in and scheduling with a real run: `heartbeats selftest`"
    yield from folded("", text, dim=True)


def report_json(report: Report) -> dict[str, Any]:
    return {
        "ok": not would_fail(report),
        "findings": [
            {"subject": subject, "level": level, "text": text, "fix": fix or None, "jobs": jobs}
            for subject, findings in report.items()
            for level, (text, fix), jobs, _ in findings
        ],
    }


def would_fail(report: Report) -> bool:
    return _levels(report)[Level.PROBLEM] > 0


def _levels(report: Report) -> Counter[Level]:
    return Counter(finding.level for findings in report.values() for finding in findings)


def _lines(subject: str, finding: Finding, *, is_alone: bool) -> Iterator[str]:
    level, (text, fix), jobs, _ = finding
    word = styled(f"{level:<9}", "OK" if level == Level.OK else level, bold=level == Level.PROBLEM)
    if jobs and not (level == Level.OK and is_alone):
        text = f"{listed(jobs, _MOST_NAMES)}: {text}"
    yield from folded(joined(word, f"{subject:<10}"), text)
    if fix:
        yield from folded(joined(_MARGIN, styled("fix: ", bold=True)), fix)
