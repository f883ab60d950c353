"""A plan in words, which the terminal and the page each lay out, and as JSON."""

import os
from codecs import BOM_UTF16_LE
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from reconciler.planning.changes import Action, Change, Installed
from reconciler.planning.checks import NOBODY_IS_TOLD, reaches_nobody
from reconciler.planning.differences import Difference, changes_schedule, differences
from reconciler.planning.forecast import forecast, most_together
from reconciler.planning.plan import Plan, Reason
from reconciler.views.differences import difference_facts, difference_json, label
from reconciler.views.job import cautions, cost, facts, timing
from reconciler.views.terminal import LABEL_WIDTH, Fact, fact_lines, folded, joined, styled, width
from reconciler.words import listed, short_path, when_in_words
from renderers import scheduler_named
from runner.model import Finding, Level, counted, dollars

SIGNS = {Action.CREATE: "+", Action.UPDATE: "~", Action.DELETE: "-", Action.RENAME: "~"}
MOST_WHEN_BLOCKED = 200
_WATCHDOG_FACTS = (
    Fact("when", "at login and every half hour"),
    Fact("does", "starts jobs that missed a slot and reports runs that died; no agent"),
)
_CHAT_FACTS = (
    Fact("when", "at login and every minute"),
    Fact("does", "reads the Telegram chat, whose members can run, pause and answer jobs; no agent"),
)


class Sentence(NamedTuple):
    text: str
    meaning: str = ""
    lead: str = ""


class ChangeInWords(NamedTuple):
    heading: str
    remark: str
    facts: list[Fact]
    column: int
    """The width of the widest label."""


def plan_lines(plan: Plan, *, verbose: bool = False) -> Iterator[str]:
    yield f"File       {plan.config.path}"
    yield f"Scheduler  {plan.scheduler}"
    for change in _shown(plan):
        heading, remark, about, column = change_in_words(change, plan, width() or 100)
        yield ""
        yield from folded(joined(styled(heading, change.action, bold=True), "  "), remark, dim=True)
        yield from fact_lines(about, column=column)
        for name, text in _native_text(change).items() if verbose else ():
            yield styled(f"    {name}", dim=True)
            yield from (styled(f"    | {line}", dim=True) for line in text.splitlines())
    if more := len(plan.changes) - len(_shown(plan)):
        yield from ("", f"... and {more:,} more.")
    for paragraph in remarks(plan):
        yield from ("", *_lines(paragraph))
    headline, *rest = summary(plan)
    yield from ("", styled(headline.text, bold=True), *_lines(rest))


def _shown(plan: Plan) -> Sequence[Change]:
    """Thousands of changes that cannot be made would only bury the reason."""
    return plan.changes[:MOST_WHEN_BLOCKED] if plan.is_blocked else plan.changes


def applied_lines(plan: Plan, pending: set[str], proof: Sequence[Finding]) -> Iterator[str]:
    headline, *rest = applied_summary(plan, pending, proof)
    yield from ("", styled(headline.text, headline.meaning, bold=True), *_lines(rest))


def applied_summary(plan: Plan, pending: set[str], proof: Sequence[Finding]) -> Iterator[Sentence]:
    done = [change for change in plan.changes if change.job not in pending]
    is_fine = all(finding.level is not Level.PROBLEM for finding in proof)
    yield Sentence(f"Applied: {_counts(done, '{}d')}.", "OK" if is_fine else "problem")
    for level, problem, jobs, _ in proof:
        if level is Level.PROBLEM:
            yield Sentence(f"{listed(jobs)}: {problem}.", "problem", "Problem: ")
        else:
            yield Sentence(f"{problem}.", lead="Checked: " if level is Level.OK else "Not proved: ")
    if pending:
        text = "changing the entry would end a run. Apply again after it."
        yield Sentence(f"{listed(sorted(pending))}: {text}", "warning", "Pending: ")
    arrived = [
        after.job
        for _, before, after in plan.changes
        if after and after.applied and not (before and before.scheduler == after.scheduler)
        if after.job not in pending
    ]
    # Advice is given when it first holds. After that it is for `doctor` to repeat.
    if arrived and all(job.scheduler != plan.scheduler for job in plan.old_index.jobs.values()):
        for advice in scheduler_named(plan.scheduler).advice():
            yield Sentence(f"{advice.as_sentences()}.", "warning")
    if _is_first_to_reach_nobody(plan, done):
        text = str(NOBODY_IS_TOLD)
        yield Sentence(f"{text[0].upper()}{text[1:]}.", "warning")
    if arrived and is_fine:
        text = f"Try one now with `heartbeats run {arrived[0]}`, then see `heartbeats status`."
        yield Sentence(text)


def _is_first_to_reach_nobody(plan: Plan, done: Sequence[Change]) -> bool:
    def has_one(jobs: Iterable[Installed | None]) -> bool:
        return any(reaches_nobody(job.applied) for job in jobs if job and job.applied)

    changed = {change.job for change in plan.changes}
    kept = (installed for job, installed in plan.desired.items() if job not in changed)
    before = [*kept, *(change.before for change in plan.changes)]
    return has_one(change.after for change in done) and not has_one(before)


def plan_json(plan: Plan, *, verbose: bool = False) -> dict[str, Any]:
    return {
        "file": str(plan.config.path),
        "scheduler": plan.scheduler,
        "changes": [_change_json(change, plan, verbose) for change in plan.changes],
        "unmanaged": list(map(_other_json, plan.unmanaged)),
        "other_files": list(map(_other_json, plan.of_other_files)),
        "ended": list(plan.ended),
        "elsewhere": list(plan.config.elsewhere),
        "problems": [{"job": f.jobs[0], "text": str(f.problem)} for f in plan.findings if f.blocks],
        "warnings": [
            {"job": f.jobs[0], "text": str(f.problem)} for f in plan.findings if not f.blocks
        ],
    }


def proof_json(proof: Sequence[Finding]) -> list[dict[str, Any]]:
    return [{"level": level, "text": str(what), "jobs": jobs} for level, what, jobs, _ in proof]


def _other_json(other: Installed) -> dict[str, str | None]:
    job, scheduler, marker, *_ = other
    return {"job": job, "scheduler": scheduler, "file": marker.file if marker else None}


def change_in_words(change: Change, plan: Plan, columns: int = 100) -> ChangeInWords:
    job, before, after = change
    changed, about, column = differences(change), list[Fact](), LABEL_WIDTH
    if after is None:
        if before and before.applied:
            about.append(Fact("was", when_in_words(before.applied.job)))
    elif change.action is Action.CREATE or not (before and before.marker):
        own = _CHAT_FACTS if after.is_chat_reader else _WATCHDOG_FACTS
        about += facts(after.applied, plan.now) if after.applied else own
    else:
        column = max([column, *(len(label(each.field)) + 2 for each in changed)])
        about += (fact for each in changed for fact in difference_facts(each, columns - column - 8))
        about += _consequences(before, after, changed, plan.now)
    remark = _remark(plan.reason(change, changed), before)
    if after and not before and job in plan.renames:
        remark = f"create, as a rename of the deleted {plan.renames[job].job}, with its history"
    return ChangeInWords(f"{SIGNS[change.action]} {job}", remark, about, column)


def remarks(plan: Plan) -> list[list[Sentence]]:
    """The paragraphs between the changes and the summary."""
    return [each for each in (list(_notes(plan)), list(_findings(plan.findings))) if each]


def _lines(sentences: Iterable[Sentence]) -> Iterator[str]:
    for text, meaning, lead in sentences:
        yield from folded(styled(lead, meaning, bold=bool(meaning)), text, "" if lead else meaning)


def _counts(changes: Iterable[Change], wording: str) -> str:
    counts = Counter(change.action for change in changes)
    shown = (action for action in Action if counts[action] or action is not Action.RENAME)
    return ", ".join(f"{counts[action]:,} {wording.format(action)}" for action in shown)


def _remark(reason: Reason, before: Installed | None) -> str:  # noqa: C901 (one line a reason)
    scheduler = before.scheduler if before else ""
    file = short_path(before.marker.file) if before and before.marker else ""
    match reason:
        case Reason.NEW:
            return "create"
        case Reason.ENTRY_GONE:
            return f"create again: its entry has gone from {scheduler}"
        case Reason.EDITED:
            return "update"
        case Reason.DRIFTED:
            return "update: changed outside the file"
        case Reason.RENAMED:
            return f"rename from {before.job if before else ''}, with its history"
        case Reason.DISPLACED:
            return "delete: a renamed job takes its name, and its history is set aside"
        case Reason.UPGRADED:
            return "upgrade: it will also report a Python that no longer starts heartbeats"
        case Reason.REPLACES_FOREIGN:
            return "replace an entry that heartbeats did not make"
        case Reason.REMOVED:
            return "delete; its history stays"
        case Reason.FOREIGN:
            return f"delete from {scheduler}: not made by heartbeats"
        case Reason.OTHER_FILE:
            return f"delete: made by {file}"
        case Reason.DUPLICATE:
            return f"delete a second entry, from {scheduler}"
        case Reason.UNNEEDED:
            return "delete: no job needs it any more"


def _consequences(
    before: Installed, after: Installed, changed: list[Difference], now: float
) -> Iterator[Fact]:
    if after.applied is None:
        return
    if changes_schedule(changed):
        yield from timing(after.applied, now)
    if not before.applied or forecast(before.applied, now) != forecast(after.applied, now):
        yield cost(after.applied, now)
    yield from cautions(after.applied.job)


def _native_text(change: Change) -> dict[str, str]:
    side = change.after or change.before
    return {
        name: content.decode("utf-16" if content[:2] == BOM_UTF16_LE else "utf-8", "replace")
        for name, content in (side.entry.native.items() if side and side.entry else ())
    }


def _notes(plan: Plan) -> Iterator[Sentence]:
    by_file, strays = defaultdict[str, list[str]](list), []
    for job, scheduler, marker, *_ in plan.unmanaged:
        origin = f"made by {short_path(marker.file)}, which is gone" if marker else None
        strays.append(f"heartbeat-{job} on {scheduler}, {origin or 'not made by heartbeats'}")
    for job, _, marker, *_ in plan.of_other_files:
        by_file[marker.file if marker else ""].append(job)
    for file, jobs in by_file.items():
        if os.path.exists(file):
            yield Sentence(f"Left to {short_path(file)}: {listed(jobs)}")
        else:
            yield Sentence(
                f"Left to {short_path(file)}, which may be on a disk that is out: {listed(jobs)}. "
                f'If it is gone for good, run `heartbeats destroy -f "{file}"`.'
            )
    if strays:
        yield Sentence("Unmanaged, and left alone unless you add --prune:")
    yield from (Sentence(stray, lead="  ") for stray in strays)
    if plan.ended:
        yield Sentence(listed(plan.ended), lead="Ended, with no slot left: ")
    if elsewhere := plan.config.elsewhere:
        hosts = (f"{job} ({', '.join(names)})" for job, names in elsewhere.items())
        yield Sentence(listed(hosts, most=100), lead="For other hosts: ")
    for scheduler in plan.unreachable:
        text = f"{scheduler} does not answer, so entries that are still there cannot be removed."
        yield Sentence(text, "warning", "Note: ")


def _findings(findings: Iterable[Finding]) -> Iterator[Sentence]:
    """Once each, however many jobs share it. Problems come last, beside the summary."""
    jobs_with = defaultdict[tuple[bool, str], list[str]](list)
    for _, problem, names, blocks in sorted(findings, key=lambda finding: finding.blocks):
        jobs_with[blocks, str(problem)] += names
    for (blocks, text), jobs in jobs_with.items():
        kind = "problem" if blocks else "warning"
        yield Sentence(f"{listed(jobs)}: {text}.", kind, f"{kind.title()}: ")


def summary(plan: Plan) -> Iterator[Sentence]:
    """The first is the headline."""
    jobs = [installed.applied for installed in plan.desired.values() if installed.applied]
    if not plan.changes:
        state = f"{counted(len(jobs), 'job')} in {plan.scheduler}, as the file says"
        yield Sentence(f"No changes: {state if jobs else 'this file has no entries'}.")
        return
    yield Sentence(f"Plan: {_counts(plan.changes, 'to {}')}.")
    if most := most_together(jobs, plan.now):
        yield Sentence(f"Together, this file's agents can use at most {dollars(most)} a month.")
    changed = (after.applied.job for _, _, after in plan.changes if after and after.applied)
    if loud := [job.name for job in changed if any(cautions(job))]:
        yield Sentence(f"A guard is lifted for {listed(loud)}: see the ! lines.", "problem")
    if plan.is_blocked:
        yield Sentence("It cannot be applied until the problems above are fixed.", "problem")


def _change_json(change: Change, plan: Plan, verbose: bool) -> dict[str, Any]:
    (job, before, after), changed = change, differences(change)
    fields: dict[str, Any] = {"action": change.action, "job": job}
    fields["reason"] = plan.reason(change, changed)
    if after and job in plan.renames:
        fields["was"] = plan.renames[job].job
    if before and after:
        fields["fields"] = list(map(difference_json, changed))
    if after and after.applied:
        runs, most = forecast(after.applied, plan.now)
        fields |= {
            "schedule": when_in_words(after.applied.job),
            "runs_a_month": runs,
            "most_dollars_a_month": round(most, 2),
            "cautions": [fact.text for fact in cautions(after.applied.job)],
        }
    if verbose:
        fields["native"] = _native_text(change)
    return fields
