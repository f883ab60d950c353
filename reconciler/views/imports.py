"""What `import` would add, what it cannot carry over, and how to stop the old entries."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from reconciler.config.written_secrets import lines_without_secrets
from reconciler.editing.importing.claude_jobs import root
from reconciler.editing.importing.proposal import Candidate, ImportAction, Proposal
from reconciler.views.edits import command_for, signed_lines
from reconciler.views.terminal import folded, joined, styled
from reconciler.words import listed, short_path
from runner.model import counted


def proposal_lines(proposal: Proposal) -> Iterator[str]:
    if not proposal.candidates:
        jobs = f"no claude-jobs job in {short_path(str(root()))}"
        yield from folded("", f"Nothing to import: {jobs}, and no hand-made heartbeat-* entry.")
        how = "put `# heartbeat-NAME` above a cron line, or rename a timer, agent or task to that"
        yield from folded("", f"To bring in an entry of your own, {how}.")
    else:
        yield f"File  {proposal.draft.path}" + ("" if proposal.draft.saved else "  (new)")
    for candidate in proposal.candidates:
        yield from ("", *_candidate(candidate))
    for scheduler, reason in proposal.unread.items():
        yield from ("", *folded("Note: ", f"{scheduler} was not searched: {reason}.", "warning"))
    if proposal.candidates:
        actions = Counter(candidate.action for candidate in proposal.candidates)
        added, present, skipped = (actions[action] for action in ImportAction)
        text = f"{added:,} to add, {present:,} imported before"
        yield from ("", styled(f"Import: {text}, {skipped:,} left out.", bold=True))


def next_lines(proposal: Proposal) -> Iterator[str]:
    """For when the file has the jobs."""
    path = proposal.draft.path
    if proposal.added:
        text = f"Added {counted(len(proposal.added), 'job')} to {short_path(str(path))}."
        yield from ("", styled(text, "OK", bold=True), "The scheduler is as it was.")
    by_hand = [old for old in proposal.replaced if old not in proposal.pruned]
    if by_hand:
        is_live = any(old.is_live for old in by_hand)
        warning = ", or each of these jobs RUNS TWICE" if is_live else ""
        yield from ("", *folded("", f"Remove the old entries{warning}:", "warning"))
        for old in by_hand:
            yield from ("", styled(f"  # {old.name} in {old.scheduler}", dim=True))
            yield from (f"  {step}" for step in old.steps)
    if proposal.pruned:
        names = listed(old.name for old in proposal.pruned)
        text = f"It replaces {names}, so that no job runs twice."
        apply = command_for("apply --prune", path)
        yield from ("", *folded("", f"{'Then' if by_hand else 'Now'} run `{apply}`. {text}"))
    elif proposal.added:
        yield from ("", f"{'Then' if by_hand else 'Now'} run `{command_for('apply', path)}`.")


def proposal_json(proposal: Proposal, is_saved: bool) -> dict[str, Any]:
    return {
        "file": str(proposal.draft.path),
        "saved": is_saved,
        "jobs": [_candidate_json(candidate, proposal) for candidate in proposal.candidates],
        "prune": bool(proposal.pruned),
        "unread": dict(proposal.unread),
    }


def _candidate(candidate: Candidate) -> Iterator[str]:
    found = candidate.found
    old = f"{found.label} in {found.source}"
    if candidate.action is ImportAction.ADD:
        yield from signed_lines("+", candidate.lines)
    elif candidate.action is ImportAction.PRESENT:
        yield joined(styled(f"= {candidate.job}", bold=True), f"  imported before, from {old}")
    else:
        yield joined(styled(f"x {old}", "problem", bold=True), "  left out, and left as it is")
    for note in candidate.notes:
        yield from folded(joined("  ", styled("! ", "warning")), note)
    if candidate.action is ImportAction.SKIP and (
        live := [each for each in found.leftovers if each.is_live]
    ):
        yield styled("  To stop it:", dim=True)
        yield from (styled(f"    {step}", dim=True) for each in live for step in each.steps)


def _candidate_json(candidate: Candidate, proposal: Proposal) -> dict[str, Any]:
    return {
        "action": candidate.action,
        "job": candidate.job,
        "source": candidate.found.source,
        "name": candidate.found.label,
        "text": "\n".join(lines_without_secrets(candidate.lines)),
        "notes": list(candidate.notes),
        "old_entries": [
            {
                "scheduler": old.scheduler,
                "name": old.name,
                "live": old.is_live,
                "stop": list(old.steps),
                "pruned": old in proposal.pruned,
            }
            for old in candidate.found.leftovers
        ],
    }
