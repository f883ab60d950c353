from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option
from reconciler.jobs.changes import changed_files, changed_run, file_diffs, undo_of
from reconciler.jobs.lookup import folder_named
from reconciler.views.changes import diff_lines, file_json, heading, no_changes, stat_lines
from reconciler.views.terminal import say, say_all, say_json, styled
from runner.store import state_home


@click.command()
@click.argument("name", shell_complete=applied_names)
@click.argument("run_id", metavar="[ID]", required=False)
@click.option("--stat", is_flag=True, help="One line a file.")
@applied_from()
@json_option
def command(name: str, run_id: str | None, stat: bool, file: Path | None, as_json: bool) -> None:
    """Without ID, the last run that changed anything."""
    if stat and as_json:
        raise click.UsageError("--stat and --json do not go together.")
    run = changed_run(folder_named(state_home(), name, file), run_id)
    if as_json:
        say_json(list(map(file_json, changed_files(run))) if run else [])
    elif run is None:
        say(no_changes(name, run_id))
    else:
        diffs, undo = file_diffs(run), undo_of(run)
        undone = (
            [styled(f"since undone, in whole or in part, by {undo.id}", dim=True)] if undo else []
        )
        say(*heading(run), *undone, "")
        for lines in [stat_lines(list(diffs))] if stat else map(diff_lines, diffs):
            say_all(lines)
