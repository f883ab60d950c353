import time
from pathlib import Path

import click

from reconciler.cli.options import F, file_option, json_option
from reconciler.config.home import state_home
from reconciler.config.keys import JOB_KEYS
from reconciler.editing.addition import addition
from reconciler.editing.draft import draft_to_extend
from reconciler.editing.typed_job import LISTS, PAIRS, flag_of, with_typed_job
from reconciler.views.edits import added_json, added_lines
from reconciler.views.terminal import say_all, say_json

_HELP = {
    "once": "'in 20m', 17:30, 'tomorrow 9am' or a date and time.",
    "workdir": "The folder that the job runs in. Default: the file's `defaults`, else this one.",
    "command": "A shell line, with no agent.",
    "budget": "The most dollars for a run, day or month.",
    "env": "An extra environment variable.",
}
_METAVARS = {
    "TIME": "at once until",
    "DURATION": "every jitter timeout",
    "PATH": "prompt_file checklist workdir path claude quiet_file protect read",
    "COMMAND": "command wrap watch_command precheck verify notify_command",
    "N": "max_turns retries pause_after keep_runs",
    "URL": "notify ping",
    "BOOLEAN": "wake enabled",
    "GLOB": "watch",
}


def key_options(function: F) -> F:
    """A flag for each key. All may repeat, so that a second value is never dropped unsaid."""
    metavars = PAIRS | {key: word for word, keys in _METAVARS.items() for key in keys.split()}
    for key in reversed([key for key in JOB_KEYS if key != "overrides"]):
        text = _HELP.get(key, JOB_KEYS[key].summary) + " May repeat." * (key in (*LISTS, *PAIRS))
        shape = JOB_KEYS[key].shape
        if shape and (choices := shape.schema.get("anyOf", [{}])[0].get("enum")):
            text += f" One of {', '.join(map(str, choices))}."
        flags = flag_of(key), *["--task"] * (key == "prompt")
        option = click.option(*flags, key, multiple=True, metavar=metavars.get(key), help=text)
        function = option(function)
    return function


@click.command()
@click.argument("name")
@key_options
@file_option("The file to add to. If there is none, it is created.")
@json_option
def command(name: str, file: Path | None, as_json: bool, **typed: tuple[str, ...]) -> None:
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
