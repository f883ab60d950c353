"""Boiling findings down for the report."""

from collections.abc import Iterable

from runner.model import Finding, Level, passing


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """What several jobs share is said once."""
    jobs: dict[Finding, dict[str, None]] = {}
    for finding in findings:
        jobs.setdefault(finding.of(), {}).update(dict.fromkeys(finding.jobs))
    return [finding.of(*names) for finding, names in jobs.items()]


def or_else(findings: Iterable[Finding], all_is_well: str) -> list[Finding]:
    found = list(findings)
    troubled = any(finding.level in (Level.PROBLEM, Level.WARNING) for finding in found)
    return found if troubled else [passing(all_is_well), *found]
