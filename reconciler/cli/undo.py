import sys
from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option, yes_option
from reconciler.jobs.changes import carry_out, changed_run, is_run_id, plan_undo, undo_of
from reconciler.jobs.lookup import folder_named
from reconciler.views.changes import (
    NOTHING_TO_UNDO,
    no_changes,
    nothing_to_restore,
    undo_json,
    undo_plan_lines,
    undone_lines,
)
from reconciler.views.terminal import agrees, has_person, say_all, say_json
from runner.model import counted
from runner.store import state_home


@click.command()
@click.argument("name", shell_complete=applied_names)
@click.argument("words", metavar="[ID] [PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option("--unsure", is_flag=True, help="Also restore what changed after a runner died.")
@yes_option
@applied_from()
@json_option
def command(
    name: str, words: tuple[str, ...], unsure: bool, yes: bool, file: Path | None, as_json: bool
) -> None:
    """Without ID, the last run that changed anything. With PATH, only those files or folders.

    A file that has changed since is left alone and named, and the exit code is then 1.
    """
    run_id, paths = (words[0], words[1:]) if words and is_run_id(words[0]) else (None, words)
    if (run := changed_run(folder_named(state_home(), name, file), run_id)) is None:
        say_json(NOTHING_TO_UNDO) if as_json else say_all([no_changes(name, run_id)])
        return
    plan, undone = plan_undo(run, paths, unsure=unsure), None
    if not as_json or (plan.steps and not yes and has_person()):
        say_all(undo_plan_lines(plan), err=as_json)
    if plan.steps and (yes or agrees(f"\nRestore {counted(len(plan.restores), 'file')}?")):
        undone = carry_out(plan)
    if as_json:
        say_json(undo_json(plan, undone))
    elif undone:
        say_all(undone_lines(plan, undone))
    elif not plan.steps:
        say_all(nothing_to_restore(plan, undo_of(run)))
    sys.exit(int(bool(undone.left if undone else plan.left or plan.steps)))
