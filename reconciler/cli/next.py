import time
from itertools import islice, takewhile
from pathlib import Path

import click

from reconciler.cli.options import declared_names, file_option, json_option
from reconciler.config.config import Config
from reconciler.config.find import find_file
from reconciler.config.home import folder_for
from reconciler.config.load import load
from reconciler.config.values import BadValue, moment
from reconciler.errors import CannotProceed
from reconciler.planning.actual import readable_job
from reconciler.planning.desired import DesiredState
from reconciler.views.terminal import say, say_all, say_json
from reconciler.words import listed, when_in_words
from runner.model import Job, adopt_zone
from runner.store import state_home

MOST_SLOTS = 100_000


@click.command()
@click.argument("name", shell_complete=declared_names)
@click.option(
    "-n", "count", type=click.IntRange(1, MOST_SLOTS), default=5, help="How many. Default: 5."
)
@click.option("--from", "start", metavar="TIME", help="List the slots after this date and time.")
@file_option()
@json_option
def command(name: str, count: int, start: str | None, file: Path | None, as_json: bool) -> None:
    """They come from the file, applied or not, and are shown on the job's own clock."""
    config, home, now = load(find_file(file)), state_home(), time.time()
    job = _declared(config, name)
    earlier = readable_job(str(folder_for(config, home, name).path))
    adopt_zone(earlier.recorded.environment if earlier else {})
    schedule = job.schedule
    try:
        after = schedule.instant(moment(start)) if start else now
    except BadValue as bad:
        raise CannotProceed(f"--from `{start}` {bad}") from None
    ends = (
        DesiredState(config, home, "builtin", now if earlier else after).applied(job, earlier).ends
    )
    coming = takewhile(lambda slot: ends is None or slot < ends, schedule.after(after))
    times = [schedule.local(slot) for slot in islice(coming, count)]
    if as_json:
        say_json([slot.isoformat() for slot in times])
        return
    switched_off = "" if job.enabled else ", but `enabled` is false"
    say(f"{name}: {when_in_words(job)}{switched_off}")
    say_all(
        [f"  {slot:%a %Y-%m-%d %H:%M %Z}" for slot in times]
        or ["  it has no slots" if job.follows_at_once else "  no slot is left"]
    )


def _declared(config: Config, name: str) -> Job:
    if name in config.jobs:
        return config.jobs[name]
    if name in config.elsewhere:
        raise CannotProceed(f"{name} is for other hosts: {listed(config.elsewhere[name])}.")
    known = f"It has {listed(config.jobs)}." if config.jobs else "It has none."
    raise CannotProceed(f"{config.path} has no job named `{name}`. {known}")
