import sys
from pathlib import Path

import click

from reconciler.cli.options import applied_from, applied_names, json_option, yes_option
from reconciler.editing.allowance import allowance
from reconciler.jobs.history import latest_of_worker
from reconciler.jobs.lookup import job_named
from reconciler.views.allowance import allowance_json, allowance_lines, next_step
from reconciler.views.terminal import agrees, has_person, say_all, say_json
from runner.store import state_home


@click.command()
@click.argument("name", shell_complete=applied_names)
@yes_option
@applied_from()
@json_option
def command(name: str, yes: bool, file: Path | None, as_json: bool) -> None:
    """Shows the narrowest `allow`, `read` and `network` items as an edit to the file, and asks.
    Nothing is applied. It never proposes a whole shell, or lifting `deny` or `protect`.

    The exit code is 1 if anything stays refused.
    """
    job = job_named(state_home(), name, file)
    plan = allowance(job.name, latest_of_worker(job.folder), Path(job.applied.file))
    if not as_json or (plan.grants and not yes and has_person()):
        say_all(allowance_lines(plan), err=as_json)
    if is_saved := bool(plan.grants) and (yes or agrees("\nMake this edit?")):
        plan.draft.save()
    is_declined = bool(plan.grants) and not is_saved
    if as_json:
        say_json(allowance_json(plan, is_saved=is_saved))
    elif not is_declined:
        say_all(next_step(plan))
    sys.exit(int(is_declined or bool(plan.left)))
