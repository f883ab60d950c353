import sys
import time
from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option
from reconciler.cli.waiting import see_through
from reconciler.errors import CannotProceed
from reconciler.jobs.control import start_answered, wait_for_run
from reconciler.jobs.lookup import job_named
from runner.model import Word
from runner.store import state_home
from runner.wake.control import give_answer
from runner.workers import is_under_an_agent


@click.command()
@click.argument("name", shell_complete=applied_names)
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option(
    "--skip", "declines", is_flag=True, help="Decline. The job goes on with its next slot."
)
@applied_from()
@json_option
def command(
    name: str, words: tuple[str, ...], declines: bool, file: Path | None, as_json: bool
) -> None:
    """The job goes on now, and gets TEXT as your own words. An approval needs no TEXT."""
    if declines and words:
        raise click.UsageError("--skip starts no work, so nothing would read TEXT.")
    if is_under_an_agent():
        raise CannotProceed(
            "Only a person can answer, and this command comes from an agent or a job. "
            "Run it in a terminal of your own, or use `heartbeats ui`."
        )
    job = job_named(state_home(), name, file)
    answer = give_answer(job.folder, " ".join(words), time.time(), declines=declines)
    record = see_through(job, lambda: wait_for_run(job, start_answered(job, answer)), as_json)
    sys.exit(int(record.word == Word.FAIL))
