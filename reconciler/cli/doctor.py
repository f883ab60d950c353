import sys
import time
from pathlib import Path

import click

from reconciler.cli.options import file_option, json_option
from reconciler.doctor.examine import examine
from reconciler.views.doctor import report_json, report_lines, would_fail
from reconciler.views.terminal import say_all, say_json, working
from runner.store import state_home


@click.command()
@click.option("--notify", is_flag=True, help="Also send a test notice to each channel.")
@file_option("Check only this file and its jobs.")
@json_option
def command(notify: bool, file: Path | None, as_json: bool) -> None:
    """It starts no job and spends no tokens. The exit code is 1 if anything would fail."""
    with working("Checking"):
        report = examine(state_home(), file, time.time(), notify=notify)
    if as_json:
        say_json(report_json(report))
    else:
        say_all(report_lines(report))
    sys.exit(int(would_fail(report)))
