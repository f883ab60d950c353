"""What a selftest will do, how it is going and how it ended."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil

from reconciler.planning.plan import Plan
from reconciler.selftest.file import EVERY_MINUTES, TestFile
from reconciler.views.terminal import Fact, fact_lines, folded, joined, styled
from reconciler.words import command_in_words, listed, short_path
from renderers import scheduler_named
from renderers.entry import PREFIX
from runner.model import Job, dollars, duration

STEPS = 4


def proposal_lines(file: TestFile, found: Plan) -> Iterator[str]:
    yield from folded(
        "",
        f"This creates one entry in {file.scheduler}, starts it once, waits for it to start by "
        "itself, and removes it. Your file and your jobs are not touched.",
    )
    yield from ("", styled(f"+ {PREFIX}{file.name}", "create", bold=True))
    yield from fact_lines(_facts(file, found.config.jobs[file.name]))
    if broken := file.usual.broken:
        text = f"{short_path(str(broken))} has errors, so its settings are not used."
        yield from ("", *folded("Note: ", f"{text} See `heartbeats validate`.", "warning"))
    for finding in found.findings:
        lead = joined(styled("Problem:", "problem", bold=True), " ")
        yield from ("", *folded(lead, f"{finding.problem}."))
    if found.is_blocked:
        alone = " To test the scheduler alone, add --no-agent." if file.with_agent else ""
        yield f"Nothing was changed.{alone}"


def _facts(file: TestFile, job: Job) -> Iterator[Fact]:
    yield Fact("when", f"every {EVERY_MINUTES} minutes; ENDED after an hour, even if abandoned")
    if not file.with_agent:
        yield from (Fact("does", "prints one line; no agent"), Fact("costs", "nothing"))
        return
    yield Fact("does", f"asks {file.agent} for a one-line answer")
    if file.usual.job and file.usual.config:
        place = short_path(str(file.usual.config.path))
        yield Fact("sign-in", f"as for a job with the `defaults` of {place}")
    if job.wrap or job.claude or job.codex:
        yield Fact("starts", command_in_words((*job.wrap, job.claude or job.codex or job.agent)))
    if file.usual.job and file.usual.job.env:
        yield Fact("env", listed(file.usual.job.env))
    payer = "your plan" if job.billing == "plan" else "the API's bill"
    bound = f"at {dollars(job.budget.run)}" if job.has_budget else f"after {duration(job.timeout)}"
    yield Fact("costs", f"two short runs on {payer}, each stopped {bound}")


def step_lines(number: int, text: str) -> Iterator[str]:
    yield ""
    yield from folded(joined(styled(f"{number}/{STEPS}", bold=True), " "), text)


def entries_lines(scheduler: str, entries: Sequence[str]) -> Iterator[str]:
    yield from folded("    ", f"{scheduler} now has {listed(entries or ['no heartbeat-* entry'])}")


def passed_lines(file: TestFile) -> Iterator[str]:
    proof = f"{file.agent} is signed in there" if file.with_agent else "sign-in was not tested"
    lead = joined(styled("Passed:", "OK", bold=True), " ")
    yield from ("", *folded(lead, f"{file.scheduler} starts jobs on time; {proof}."))
    for advice in scheduler_named(file.scheduler).advice():
        yield from folded("", f"{advice.as_sentences()}.", "warning")


def failed_lines(what: str, fix: str) -> Iterator[str]:
    yield from ("", *folded(joined(styled("Failed:", "FAIL", bold=True), " "), f"{what}."))
    yield from folded("Fix:    ", fix)


@contextmanager
def countdown(seconds: float) -> Iterator[Callable[[float], None]]:
    """A bar that is told how many seconds are left, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda left: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = TextColumn("   "), SpinnerColumn(), BarColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("", total=seconds + 1)

        def show(left: float) -> None:
            text = f"{ceil(left)} s to go" if left else "due now"
            progress.update(bar, completed=seconds - left, description=text)

        yield show
