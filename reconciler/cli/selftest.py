import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from reconciler.cli.options import file_option, json_option, yes_option
from reconciler.errors import CannotProceed
from reconciler.selftest.file import choose_file
from reconciler.selftest.trial import Failed, Trial, sole_selftest
from reconciler.views import selftest as view
from reconciler.views.run import line_json
from reconciler.views.status import status_line
from reconciler.views.terminal import agrees, joined, say, say_all, say_json, working
from runner.model import Record, local_time
from runner.store import state_home

_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@click.command()
@click.option("--no-agent", is_flag=True, help="Test the scheduler alone. It costs nothing.")
@yes_option
@file_option("The file whose `scheduler` and `defaults` to follow.")
@json_option
def command(no_agent: bool, yes: bool, file: Path | None, as_json: bool) -> None:
    """It installs a job of its own, runs it twice and removes it, in about a minute.

    The job reaches its agent as your file's `defaults` say: by their agent, env, claude, codex,
    path, wrap, model and billing. The exit code is 1 if a step fails.
    """
    home, runs, failure = state_home(), list[Record](), None
    # With --json, the steps still show, but on standard error.
    with sole_selftest(home), contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        trial = Trial(choose_file(home, file, with_agent=not no_agent))
        _propose(trial, yes)
        try:
            with _removed_afterwards(trial):
                _prove(trial, runs)
            say_all(view.passed_lines(trial.file))
        except Failed as failed:
            failure = {"problem": str(failed), "fix": failed.fix}
            say_all(view.failed_lines(str(failed), failed.fix))
        except KeyboardInterrupt:
            raise CannotProceed("\nInterrupted before the test was complete.") from None
    if as_json:
        outcome = {"ok": not failure, "scheduler": trial.file.scheduler, "failure": failure}
        say_json(outcome | {"runs": [line_json(record) for record in runs]})
    sys.exit(int(bool(failure)))


def _propose(trial: Trial, yes: bool) -> None:
    proposal = trial.proposal()
    say_all(view.proposal_lines(trial.file, proposal))
    if proposal.is_blocked:
        sys.exit(2)
    if not yes and not agrees("\nGo ahead?"):
        sys.exit(1)


def _prove(trial: Trial, runs: list[Record]) -> None:
    scheduler = trial.file.scheduler
    say_all(view.step_lines(1, f"Installing {trial.entry}"))
    with working("Installing"):
        trial.install()
    say_all(view.entries_lines(scheduler, trial.entries()))

    say_all(view.step_lines(2, f"Starting it through {scheduler}"))
    with working("Running"):
        runs.append(trial.run_on_request())
    _judge(trial, runs[-1])

    slot = trial.bring_slot_forward()
    how = " (this command stands in for `heartbeats start`)" if trial.keeps_time else ""
    due = local_time(slot, "%H:%M")
    say_all(view.step_lines(3, f"Waiting for it to start by itself at {due}{how}"))
    with view.countdown(slot - trial.clock.now()) as show:
        runs.append(trial.run_by_itself(slot, show))
    _judge(trial, runs[-1])


def _judge(trial: Trial, record: Record) -> None:
    say(joined("    ", status_line(trial.as_shown(record))))
    trial.require_ok(record)


@contextlib.contextmanager
def _removed_afterwards(trial: Trial) -> Iterator[None]:
    """However the test ends. A second Ctrl+C does not cut the removal short."""
    numbers = [getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)]

    def ignore_signals() -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)

    def interrupt(*_: object) -> None:
        ignore_signals()
        raise KeyboardInterrupt

    earlier = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        ignore_signals()
        with contextlib.suppress(OSError):  # The terminal may be gone.
            say_all(view.step_lines(4, f"Removing {trial.entry}"))
        trial.remove()
        for number, handler in earlier.items():
            signal.signal(number, handler)
        say_all(view.entries_lines(trial.file.scheduler, trial.entries()))
