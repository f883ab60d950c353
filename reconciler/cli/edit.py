import time
from pathlib import Path

import click

from reconciler.cli.options import F, declared_names, file_option, json_option
from reconciler.config.find import find_file
from reconciler.config.problems import flag_of
from reconciler.editing.addition import addition
from reconciler.editing.draft import Draft, draft_to_extend
from reconciler.editing.typed_job import PAIRS, REPEATS, with_typed_job
from reconciler.views.edits import Removal, added_json, added_lines, removed_json, removed_lines
from reconciler.views.terminal import say_all, say_json
from runner.model.keys import JOB_KEYS, Type
from runner.store import readable_index, state_home

_HELP = {
    "once": "'in 20m', 17:30, 'tomorrow 9am' or a date and time.",
    "workdir": "The folder that the job runs in. Default: the file's `defaults`, else this one.",
    "command": "A shell line, with no agent.",
    "budget": "The most dollars for a run, day or month.",
    "env": "An extra environment variable.",
}
_METAVARS = PAIRS | {
    **dict.fromkeys((Type.TIMES, Type.MOMENT, Type.END), "TIME"),
    **dict.fromkeys((Type.INTERVAL, Type.DURATION, Type.TIMEOUT), "DURATION"),
    **dict.fromkeys((Type.COUNT, Type.POSITIVE, Type.COUNT_OR_NEVER), "N"),
    **dict.fromkeys((Type.URL, Type.URLS), "URL"),
    Type.BOOLEAN: "BOOLEAN",
    Type.GLOBS: "GLOB",
}


def key_options(function: F) -> F:
    """A flag for each key. All may repeat, so that a second value is never dropped unsaid."""
    for name, key in reversed(JOB_KEYS.items()):
        if key.type is Type.OVERRIDES:
            continue
        text = _HELP.get(name, key.summary) + (" May repeat." if key.type in REPEATS else "")
        text += f" One of {', '.join(key.choices)}." if key.choices else ""
        metavar = "PATH" if key.is_path else "COMMAND" if key.is_command else None
        flags = [flag_of(name), "--task"] if name == "prompt" else [flag_of(name)]
        metavar = _METAVARS.get(key.type, metavar)
        function = click.option(*flags, name, multiple=True, metavar=metavar, help=text)(function)
    return function


@click.command()
@click.argument("name")
@key_options
@file_option("The file to add to. If there is none, it is created.")
@json_option
def add(name: str, file: Path | None, as_json: bool, **typed: tuple[str, ...]) -> None:
    """Say when (--every, --at, --cron or --once) and what (--prompt, --prompt-file, --skill,
    --checklist or --command). Each flag is the key of that name. The rest of the file stays as it
    is, and the scheduler is not touched.

    \b
      heartbeats add digest --at 07:00 --days weekdays --skill digest.md
      heartbeats add tea --once 'in 20m' --prompt 'Remind me of the tea.'
    """
    now = time.time()
    draft = with_typed_job(draft_to_extend(file), name, typed, now)
    draft.save()
    added = addition(name, draft, state_home(), now)
    if as_json:
        say_json(added_json(added))
    else:
        say_all(added_lines(added))


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=declared_names)
@file_option()
@json_option
def remove(names: tuple[str, ...], file: Path | None, as_json: bool) -> None:
    """The rest of the file stays as it is. An applied job keeps running until the next `apply`."""
    draft, removals = Draft.of(find_file(file)), []
    applied = readable_index(state_home()).jobs
    for name in dict.fromkeys(names):
        before, draft = draft, draft.without_job(name)
        is_applied = name in applied and applied[name].file == str(draft.path.resolve())
        removals.append(Removal(name, before.lines_of(name), is_applied))
    draft.check_nothing_follows(names)
    draft.save()
    if as_json:
        say_json(removed_json(draft.path, removals))
    else:
        say_all(removed_lines(draft.path, removals))
