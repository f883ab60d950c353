from itertools import islice
from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option
from reconciler.jobs.history import past_run
from reconciler.jobs.lookup import folder_named
from reconciler.views.run import line_json, run_facts, run_json, run_lines
from reconciler.views.status import status_line
from reconciler.views.terminal import fact_lines, say, say_all, say_json
from runner.store import records_back, state_home


@click.command()
@click.argument("name", shell_complete=applied_names)
@click.argument("run_id", metavar="[ID]", required=False)
@click.option("-n", "count", type=click.IntRange(1), help="How many to list. Default: 20.")
@applied_from()
@json_option
def command(
    name: str, run_id: str | None, count: int | None, file: Path | None, as_json: bool
) -> None:
    """The newest run is last. ID is a run's id, the end of one, or `latest`."""
    if run_id and count:
        raise click.UsageError("-n is for the list of runs; leave it out, or leave out ID.")
    folder = folder_named(state_home(), name, file)
    if run_id is None:
        records = list(islice(records_back(folder), count or 20))[::-1]
        if as_json:
            say_json(list(map(line_json, records)))
        else:
            say_all(run_lines(records) if records else [f"{name} has no finished run yet."])
        return
    run = past_run(folder, run_id)
    if as_json:
        say_json(run_json(run))
        return
    say(status_line(run.record), *fact_lines(run_facts(run), "  "))
    if run.report:
        say("", *run.report.splitlines())
