import re
import time
from collections.abc import Sequence
from pathlib import Path

import click

from reconciler.cli.options import applied_from, json_option
from reconciler.config import values
from reconciler.config.problems import BadValue
from reconciler.errors import CannotProceed
from reconciler.jobs.report import activities
from reconciler.jobs.status import JobStatus
from reconciler.views.report import report_json, report_lines
from reconciler.views.terminal import say_all, say_json
from runner.model import Schedule, one_line
from runner.store import state_home


@click.command()
@click.option("--since", default="7d", metavar="WHEN", help="A duration or a date. Default: 7d.")
@click.option("--notify", is_flag=True, help="Also send it to the jobs' channels.")
@applied_from()
@json_option
def command(since: str, notify: bool, file: Path | None, as_json: bool) -> None:
    """What needs you comes first. Jobs that you have removed since are counted too."""
    now = time.time()
    start = _instant(since, now)
    jobs = activities(state_home(), file, start, now)
    if as_json:
        say_json(report_json(jobs, start))
    else:
        say_all(report_lines(jobs, start, now) if jobs else ["No job is applied."])
    if notify:
        from reconciler.jobs.announce import send_table

        def text_for(statuses: Sequence[JobStatus]) -> str:
            names = {status.job for status in statuses}
            theirs = [each for each in jobs if each.job in names or each.status is None]
            return click.unstyle("\n".join(report_lines(theirs, start, now)))

        send_table([each.status for each in jobs if each.status], text_for, now)


def _instant(since: str, now: float) -> float:
    try:
        if not re.search(r"\d{4}\D", since):
            return max(now - values.duration(since), 86400)
        instant = Schedule().instant(values.moment(since))
    except BadValue as bad:
        raise CannotProceed(f"--since `{one_line(since, 40)}` {bad}") from None
    if instant > now:
        raise CannotProceed(f"--since `{one_line(since, 40)}` has not come yet.")
    return instant
