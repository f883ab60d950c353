"""A plan as text and as JSON."""

import os
from codecs import BOM_UTF16_LE
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from reconciler.planning.changes import Change, Installed
from reconciler.planning.checks import NOBODY_IS_TOLD, reaches_nobody
from reconciler.planning.differences import Difference, changes_schedule, differences
from reconciler.planning.plan import Plan
from reconciler.views.job import cautions, cost, facts, outlook, timing
from reconciler.views.terminal import LABEL_WIDTH, Fact, fact_lines, folded, joined, styled, width
from reconciler.words import listed, schedule_in_words, short_path
from renderers import scheduler_named
from runner.model import WATCHDOG, Finding, counted, dollars

SIGNS = {"create": "+", "update": "~", "delete": "-"}
_WATCHDOG_FACTS = (
    Fact("when", "at login and every half hour"),
    Fact("does", "starts jobs that missed a slot and reports runs that died; no agent"),
)


def plan_lines(plan: Plan, *, verbose: bool = False) -> Iterator[str]:
    yield f"File       {plan.config.path}"
    yield f"Scheduler  {plan.scheduler}"
    for change in plan.changes:
        yield ""
        yield from _change(change, plan)
        for name, text in _native_text(change).items() if verbose else ():
            yield styled(f"    {name}", dim=True)
            yield from (styled(f"    | {line}", dim=True) for line in text.splitlines())
    if notes := list(_notes(plan)):
        yield from ("", *notes)
    if plan.findings:
        yield from ("", *_findings(plan.findings))
    yield from ("", *_summary(plan))


def applied_lines(plan: Plan, pending: set[str]) -> Iterator[str]:
    done = [change for change in plan.changes if change.job not in pending]
    yield ""
    yield styled(f"Applied: {_counts(done, ('created', 'updated', 'deleted'))}.", "OK", bold=True)
    if pending:
        text = (
            f"{listed(sorted(pending))}: changing the entry would end a run. Apply again after it."
        )
        yield from folded("Pending: ", text, "warning")
    arrived = [
        after.job
        for _, before, after in plan.changes
        if after and after.applied and not (before and before.scheduler == after.scheduler)
    ]
    if arrived:
        for advice in scheduler_named(plan.scheduler).advice():
            yield from folded("", f"{advice.as_sentences()}.", "warning")
        if any(reaches_nobody(a.applied) for _, _, a in plan.changes if a and a.applied):
            text = str(NOBODY_IS_TOLD)
            yield from folded("", f"{text[0].upper()}{text[1:]}.", "warning")
        text = f"Try one now with `heartbeats run {arrived[0]}`, then see `heartbeats status`."
        yield from folded("", text)


def plan_json(plan: Plan, *, verbose: bool = False) -> dict[str, Any]:
    return {
        "file": str(plan.config.path),
        "scheduler": plan.scheduler,
        "changes": [_change_json(change, plan.now, verbose) for change in plan.changes],
        "unmanaged": [
            {"job": job, "scheduler": scheduler, "file": marker.file if marker else None}
            for job, scheduler, marker, *_ in plan.unmanaged
        ],
        "ended": list(plan.ended),
        "elsewhere": list(plan.config.elsewhere),
        "problems": [{"job": f.jobs[0], "text": str(f.problem)} for f in plan.findings if f.blocks],
        "warnings": [
            {"job": f.jobs[0], "text": str(f.problem)} for f in plan.findings if not f.blocks
        ],
    }


def _counts(changes: Iterable[Change], words: tuple[str, str, str]) -> str:
    actions = Counter[str](change.action for change in changes)
    return ", ".join(
        f"{actions[action]:,} {word}" for action, word in zip(SIGNS, words, strict=True)
    )


def _change(change: Change, plan: Plan) -> Iterator[str]:
    job, before, after = change
    changed = differences(before, after) if before and after else []
    heading = styled(f"{SIGNS[change.action]} {job}", change.action, bold=True)
    yield from folded(joined(heading, "  "), _remark(change, changed, plan), dim=True)
    if after is None:
        if before and before.applied:
            yield from fact_lines([Fact("was", schedule_in_words(before.applied.job.schedule))])
    elif change.action == "create" or not (before and before.marker):
        yield from fact_lines(facts(after.applied, plan.now) if after.applied else _WATCHDOG_FACTS)
    else:
        column = max([LABEL_WIDTH, *(len(difference.field) + 2 for difference in changed)])
        yield from _differences(changed, column)
        yield from fact_lines(_consequences(before, after, changed, plan.now), column=column)


def _remark(change: Change, changed: list[Difference], plan: Plan) -> str:
    job, before, after = change
    if before is None:
        return "create"
    if after is None:
        if before.marker is None:
            return f"delete from {before.scheduler}: not made by heartbeats"
        if job in plan.desired:
            return f"delete a second entry, from {before.scheduler}"
        if job == WATCHDOG:
            return "delete: no job needs it any more"
        if before.marker.file != str(plan.config.path):
            return f"delete: made by {short_path(before.marker.file)}"
        return "delete; its history stays"
    if change.action == "create":
        return f"create again: its entry has gone from {before.scheduler}"
    if before.marker is None:
        return "replace an entry that heartbeats did not make"
    drifted = any(difference.is_drift for difference in changed)
    return "update: changed outside the file" if drifted else "update"


def _differences(changed: list[Difference], column: int) -> Iterator[str]:
    for field, before, after, _ in changed:
        lead = joined("    ", styled(f"{field:<{column}}", "update"))
        if 8 + column + len(before) + len(after) <= (width() or 100):
            yield from folded(lead, f"{before} -> {after}")
        else:
            yield from folded(joined(lead, styled("- ", "delete")), before)
            yield from folded(joined(" " * (4 + column), styled("+ ", "create")), after)


def _consequences(
    before: Installed, after: Installed, changed: list[Difference], now: float
) -> Iterator[Fact]:
    if after.applied is None:
        return
    if changes_schedule(changed):
        yield from timing(after.applied, now)
    if not before.applied or outlook(before.applied, now) != outlook(after.applied, now):
        yield cost(after.applied, now)
    yield from cautions(after.applied.job)


def _native_text(change: Change) -> dict[str, str]:
    side = change.after or change.before
    return {
        name: content.decode("utf-16" if content[:2] == BOM_UTF16_LE else "utf-8", "replace")
        for name, content in (side.entry.native.items() if side and side.entry else ())
    }


def _notes(plan: Plan) -> Iterator[str]:
    by_file, strays = defaultdict[str, list[str]](list), []
    for job, scheduler, marker, *_ in plan.unmanaged:
        if marker and os.path.exists(marker.file):
            by_file[marker.file].append(job)
        else:
            origin = f"made by {short_path(marker.file)}, which is gone" if marker else None
            strays.append(f"heartbeat-{job} on {scheduler}, {origin or 'not made by heartbeats'}")
    for file, jobs in by_file.items():
        yield from folded("", f"Unmanaged here, as {short_path(file)} has them: {listed(jobs)}")
    if strays:
        yield "Unmanaged, and left alone unless you add --prune:"
    for stray in strays:
        yield from folded("  ", stray)
    if plan.ended:
        yield from folded("Ended, with no slot left: ", listed(plan.ended))
    if elsewhere := plan.config.elsewhere:
        hosts = (f"{job} ({', '.join(names)})" for job, names in elsewhere.items())
        yield from folded("For other hosts: ", listed(hosts, most=100))
    for scheduler in plan.unreachable:
        text = f"{scheduler} does not answer, so entries that are still there cannot be removed."
        yield from folded("Note: ", text, "warning")


def _findings(findings: Iterable[Finding]) -> Iterator[str]:
    """Once each, however many jobs share it. Problems come last, beside the summary."""
    jobs_with = defaultdict[tuple[bool, str], list[str]](list)
    for _, problem, names, blocks in sorted(findings, key=lambda finding: finding.blocks):
        jobs_with[blocks, str(problem)] += names
    for (blocks, text), jobs in jobs_with.items():
        kind = "problem" if blocks else "warning"
        lead = joined(styled(f"{kind.title()}:", kind, bold=True), " ")
        yield from folded(lead, f"{listed(jobs)}: {text}.")


def _summary(plan: Plan) -> Iterator[str]:
    jobs = [installed.applied for installed in plan.desired.values() if installed.applied]
    if not plan.changes:
        state = f"{counted(len(jobs), 'job')} in {plan.scheduler}, as the file says"
        yield styled(f"No changes: {state if jobs else 'this file has no entries'}.", bold=True)
        return
    total = _counts(plan.changes, ("to create", "to update", "to delete"))
    yield styled(f"Plan: {total}.", bold=True)
    if most := sum(outlook(job, plan.now).most_dollars for job in jobs if job.job.is_metered):
        yield f"Together, this file's agents can use at most {dollars(most)} a month."
    changed = (after.applied.job for _, _, after in plan.changes if after and after.applied)
    if loud := [job.name for job in changed if any(cautions(job))]:
        yield from folded("", f"A guard is lifted for {listed(loud)}: see the ! lines.", "problem")
    if plan.is_blocked:
        yield styled("It cannot be applied until the problems above are fixed.", "problem")


def _change_json(change: Change, now: float, verbose: bool) -> dict[str, Any]:
    job, before, after = change
    fields: dict[str, Any] = {"action": change.action, "job": job}
    if before and after:
        fields["fields"] = [
            {"field": field, "before": was, "after": new, "drift": is_drift}
            for field, was, new, is_drift in differences(before, after)
        ]
    if after and after.applied:
        runs, most = outlook(after.applied, now)
        fields |= {
            "schedule": schedule_in_words(after.applied.job.schedule),
            "runs_a_month": runs,
            "most_dollars_a_month": round(most, 2),
            "cautions": [fact.text for fact in cautions(after.applied.job)],
        }
    if verbose:
        fields["native"] = _native_text(change)
    return fields
