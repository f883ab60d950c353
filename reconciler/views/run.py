"""One run's record and transcript as text and as JSON."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from reconciler.jobs.history import PastRun
from reconciler.views.status import status_line
from reconciler.views.terminal import Fact, fact_lines, folded, joined, styled
from reconciler.words import command_in_words, short_path
from runner.model import (
    Decision,
    Record,
    Word,
    counted,
    dollars,
    duration,
    is_answer,
    local_time,
    remedy_for,
)
from runner.workers import Step, StepKind, title_of

if TYPE_CHECKING:
    from reconciler.jobs.dry_run import DryRun

_LEADS = {StepKind.TOOL: "> ", StepKind.RESULT: "    ", StepKind.ERROR: "  ! "}


def run_lines(records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        yield status_line(record)
        if record.changed and not record.changed.undoes:
            yield from folded("  ", record.changed.in_words, dim=not record.changed.harmed)


def run_facts(run: PastRun) -> Iterator[Fact]:
    record, receipt = run.record, run.receipt
    if not run.folder.path.is_dir():
        return
    reason = f"for the slot of {local_time(record.slot)}" if record.slot else "on request"
    if record.triggers and not record.slot:
        reason = "for an answer" if is_answer(record.triggers[0]) else "after its upstream"
    yield Fact("started", f"{local_time(record.started, '%Y-%m-%d %H:%M:%S')}, {reason}")
    if record.ended:
        yield Fact("took", duration(max(record.ended - record.started, 0)))
    if record.word != Word.OK:
        yield Fact("cause", record.cause)
    if record.worker and record.cli_version:
        turns = counted(record.turns or 0, "turn")
        yield Fact(
            "agent", f"{title_of(record.worker)} {record.cli_version}, {record.model}, {turns}"
        )
    if record.cost is not None and record.cap:
        yield Fact("cost", f"about {dollars(record.cost)}, of at most {dollars(record.cap)}")
    if record.tokens:
        yield Fact("usage", counted(record.tokens, "token"))
    if changed := record.changed:
        yield Fact("files", changed.in_words, is_loud=bool(changed.uncovered))
        yield from (Fact("commit", commit) for commit in changed.commits)
    for refusal in record.refusals:
        yield Fact("refused", str(refusal), is_loud=True)
        yield from [Fact("", remedy_for(refusal))] if refusal.tool else ()
    yield from (Fact("note", note) for note in record.notes)
    if receipt:
        flags = [
            "ok" if receipt.ok else "not ok",
        ]
        flags += ["asks for attention"] if receipt.attention else []
        flags += [receipt.decision] if receipt.decision != Decision.CONTINUE else []
        yield Fact("receipt", f"{', '.join(flags)}: {receipt.summary}")
        yield from [Fact("problem", receipt.problem, is_loud=True)] if receipt.problem else ()
    yield Fact("folder", short_path(str(run.folder.path)))


def line_json(record: Record) -> dict[str, Any]:
    return {
        "run_id": record.id,
        "state": record.word,
        "time": record.time,
        "summary": record.summary,
        "cost": record.cost,
        "line": record.line,
        **({"tokens": record.tokens} if record.tokens else {}),
    } | ({"changed": record.changed.as_fields()} if record.changed else {})


def run_json(run: PastRun) -> dict[str, Any]:
    record, has_folder = run.record, run.folder.path.is_dir()
    return line_json(record) | {
        "record": record.as_shown() if has_folder else None,
        "receipt": run.receipt._asdict() if run.receipt else None,
        "report": run.report,
        "folder": str(run.folder.path) if has_folder else None,
    }


def dry_run_lines(dry_run: "DryRun") -> Iterator[str]:
    workdir, variables, gates, arguments, prompt, origin = dry_run
    place = f"{workdir}, a fresh worktree of {origin}" if origin else workdir
    about = [Fact("in", place), Fact("with", ", ".join(variables))]
    about += [Fact("gate", f"{name}: {command_in_words(gate)}") for name, gate in gates.items()]
    yield from fact_lines(about, "")
    if arguments:
        yield from ("", styled("Command", bold=True))
        starts = [n for n, word in enumerate(arguments) if n == 0 or word.startswith("--")]
        for start, end in pairwise([*starts, len(arguments)]):
            yield ("    " if start else "  ") + command_in_words(tuple(arguments[start:end]))
    if prompt:
        yield from ("", styled("Prompt", bold=True), *(f"  {line}" for line in prompt.splitlines()))
    yield from ("", "Nothing was started.")


def step_lines(steps: Iterable[Step]) -> Iterator[str]:
    for kind, text in steps:
        lead = _LEADS.get(kind, "")
        meaning, dim = (
            "problem" if kind == StepKind.ERROR else "",
            kind in (StepKind.NOTE, StepKind.RESULT),
        )
        for number, line in enumerate(text.splitlines() or [""]):
            shown = styled(line, meaning, bold=kind == StepKind.TOOL, dim=dim)
            yield joined(" " * len(lead) if number else lead, shown)
