import sys
import time
from pathlib import Path

import click

from reconciler.cli.options import file_option, json_option, yes_option
from reconciler.editing.draft import draft_to_extend
from reconciler.editing.importing.gather import gather
from reconciler.editing.importing.proposal import propose
from reconciler.views.imports import next_lines, proposal_json, proposal_lines
from reconciler.views.terminal import agrees, has_person, say_all, say_json, working
from runner.store import state_home


@click.command()
@yes_option
@file_option("The file to add to. If there is none, it is created.")
@json_option
def command(yes: bool, file: Path | None, as_json: bool) -> None:
    """It shows the jobs and what it could not carry over, and asks. No scheduler is changed: it
    ends by saying how to remove the old entries."""
    with working("Looking for jobs"):
        proposal = propose(draft_to_extend(file), gather(), state_home(), time.time())
    if not as_json or (proposal.added and not yes and has_person()):
        say_all(proposal_lines(proposal), err=as_json)
    is_saved = bool(proposal.added) and (yes or agrees("\nAdd these to the file?"))
    if is_saved:
        proposal.withheld.save()
        proposal.draft.save()
    is_declined = bool(proposal.added) and not is_saved
    if as_json:
        say_json(proposal_json(proposal, is_saved))
    elif not is_declined:
        say_all(next_lines(proposal))
    sys.exit(int(is_declined))
