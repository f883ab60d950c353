from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option
from reconciler.jobs.history import find_record, latest_with_work, transcript_as_it_grows
from reconciler.jobs.lookup import folder_named
from reconciler.views.run import line_json, step_lines
from reconciler.views.status import status_line
from reconciler.views.terminal import say, say_all, say_json, styled
from runner.store import read_text, state_home
from runner.workers import steps_in


@click.command()
@click.argument("name", shell_complete=applied_names)
@click.argument("run_id", metavar="[ID]", required=False)
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run ends.")
@applied_from(short=False)
@json_option
def command(name: str, run_id: str | None, follow: bool, file: Path | None, as_json: bool) -> None:
    """Without ID, the newest run that did work or failed."""
    if follow and as_json:
        raise click.UsageError("--follow and --json do not go together.")
    folder = folder_named(state_home(), name, file)
    record = find_record(folder, run_id) if run_id else latest_with_work(folder)
    if follow:
        for text in transcript_as_it_grows(folder, record.id):
            say_all(step_lines(steps_in(text)))
        say(status_line(find_record(folder, record.id)))
        return
    steps = steps_in(read_text(folder.run(record.id).transcript) or "")
    if as_json:
        say_json(line_json(record) | {"steps": [step._asdict() for step in steps]})
    else:
        say(*step_lines(steps) if steps else [styled("(no output)", dim=True)], status_line(record))
