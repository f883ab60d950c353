import os
import time
from pathlib import Path

import click

from reconciler.cli.options import plan_options, yes_option
from reconciler.cli.reconcile import reconcile
from reconciler.config.config import Config
from reconciler.config.find import find_file
from reconciler.config.load import load
from reconciler.config.problems import InvalidFile
from reconciler.jobs.lookup import listings
from reconciler.planning.plan import make_plan
from runner.store import state_home


@click.command()
@yes_option
@plan_options
def command(yes: bool, prune: bool, verbose: bool, file: Path | None, as_json: bool) -> None:
    """The file and the jobs' history stay. It works on a file that has errors or is gone, too."""
    home = state_home()
    config = _what_is_left_of(file, home)
    reconcile(
        lambda: make_plan(config, home, time.time(), prune=prune, destroy=True),
        yes,
        verbose,
        as_json,
    )


def _what_is_left_of(file: Path | None, home: Path) -> Config:
    if file and not os.path.exists(file) and listings(home, file):
        return Config(file.resolve(), {})
    path = find_file(file)
    try:
        return load(path)
    except InvalidFile:
        return Config(path.resolve(), {})
