import sys
import time
from pathlib import Path

import click

from reconciler.cli.options import plan_options
from reconciler.config.find import find_file
from reconciler.config.load import load
from reconciler.planning.plan import make_plan
from reconciler.views.plan import plan_json, plan_lines
from reconciler.views.terminal import say_all, say_json
from runner.store import state_home


@click.command()
@click.option("--check", is_flag=True, help="Exit 1 if there are changes.")
@plan_options
def command(check: bool, prune: bool, verbose: bool, file: Path | None, as_json: bool) -> None:
    """Nothing is changed. The exit code is 2 if the plan could not be applied as it stands."""
    plan = make_plan(load(find_file(file)), state_home(), time.time(), prune=prune, urls=False)
    if as_json:
        say_json(plan_json(plan, verbose=verbose))
    else:
        say_all(plan_lines(plan, verbose=verbose))
    sys.exit(2 if plan.is_blocked else int(check and bool(plan.changes)))
