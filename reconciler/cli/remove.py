from pathlib import Path

import click

from reconciler.cli.options import declared_names, file_option, json_option
from reconciler.config.find import find_file
from reconciler.config.home import state_home
from reconciler.editing.draft import Draft
from reconciler.planning.actual import readable_index
from reconciler.views.edits import Removal, removed_json, removed_lines
from reconciler.views.terminal import say_all, say_json


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=declared_names)
@file_option()
@json_option
def command(names: tuple[str, ...], file: Path | None, as_json: bool) -> None:
    """The rest of the file stays as it is. An applied job keeps running until the next `apply`."""
    draft, removals = Draft.of(find_file(file)), []
    applied = readable_index(state_home()).jobs
    for name in dict.fromkeys(names):
        before, draft = draft, draft.without_job(name)
        is_applied = name in applied and applied[name].file == str(draft.path.resolve())
        removals.append(Removal(name, before.lines_of(name), is_applied))
    draft.save()
    if as_json:
        say_json(removed_json(draft.path, removals))
    else:
        say_all(removed_lines(draft.path, removals))
