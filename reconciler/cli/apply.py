import time
from pathlib import Path

import click

from reconciler.cli.options import plan_options, yes_option
from reconciler.cli.reconcile import reconcile
from reconciler.config.find import find_file
from reconciler.config.load import load
from reconciler.errors import CannotProceed
from reconciler.planning.interpreter import about_to_vanish
from reconciler.planning.plan import make_plan
from runner.store import state_home


@click.command()
@yes_option
@plan_options
def command(yes: bool, prune: bool, verbose: bool, file: Path | None, as_json: bool) -> None:
    """Only heartbeat-* entries are changed. No job is started, and no run is ended."""
    if why := about_to_vanish():
        raise CannotProceed(f"Nothing was changed: {why}.")
    config = load(find_file(file))
    reconcile(
        lambda: make_plan(config, state_home(), time.time(), prune=prune), yes, verbose, as_json
    )
