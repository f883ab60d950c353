"""The edit to the file that would let a run's refused calls through. Nothing is saved here."""

from pathlib import Path, PurePath
from typing import NamedTuple

from reconciler.config.config import this_machine
from reconciler.editing.draft import Draft
from reconciler.editing.lists import add_items
from reconciler.errors import CannotProceed
from runner.model import Grant, GrantKey, Record, Refusal, grants_of


class Allowance(NamedTuple):
    job: str
    record: Record
    draft: Draft
    grants: tuple[Grant, ...] = ()
    """Those that the file lacks."""

    @property
    def left(self) -> list[Refusal]:
        """What no grant lets through."""
        return list(dict.fromkeys(each for each in self.record.refusals if not each.grants))


def allowance(job: str, record: Record, file: Path) -> Allowance:
    draft, machine = Draft.of(file), this_machine()
    if not (wanted := _fewest(grants_of(record.refusals))):
        return Allowance(job, record, draft)
    if not draft.saved or job not in draft.config().jobs:
        raise CannotProceed(
            f"{job} was applied from {file}, which no longer has it for this machine.\n"
            "Put it back, or apply the file that has it now."
        )
    lacking: list[Grant] = []
    for key in GrantKey:
        items = [grant.item for grant in wanted if grant.key is key]
        data, new = add_items(draft.data, file, job, key, items, machine)
        lacking += [grant for grant in wanted if grant.key is key and grant.item in new]
        draft = draft._replace(data=data)
    draft.config()
    return Allowance(job, record, draft, tuple(lacking))


def _fewest(grants: list[Grant]) -> list[Grant]:
    """A folder that may be read covers all that is in it."""
    folders = {PurePath(item) for key, item, _ in grants if key is GrantKey.READ}
    return [
        grant
        for grant in grants
        if grant.key is not GrantKey.READ or folders.isdisjoint(PurePath(grant.item).parents)
    ]
