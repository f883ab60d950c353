"""The file with everything that can be imported, and what becomes of each old job."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from reconciler.config.find import config_folder
from reconciler.config.paths import portable_path
from reconciler.config.problems import BadValue
from reconciler.config.values import job_name
from reconciler.editing.draft import Draft
from reconciler.editing.importing.found import Found, Leftover
from reconciler.editing.importing.gather import Gathered
from reconciler.editing.importing.withheld import (
    Withheld,
    credential_notes,
    doubtful_variables,
    with_credentials_as_variables,
)
from reconciler.editing.splice import InvalidJob
from reconciler.errors import CannotProceed
from reconciler.planning.actual import readable_job
from reconciler.planning.plan import make_plan
from reconciler.words import short_path
from renderers.scheduler import SchedulerError
from runner.model import Job, Schedule, WorkerKind, one_line
from runner.model.keys import GATES, JOB_KEYS, Role
from runner.store import readable_index

_IMPORTED = "Imported from "


class ImportAction(StrEnum):
    ADD = "add"
    PRESENT = "present"
    SKIP = "skip"


class Candidate(NamedTuple):
    found: Found
    action: ImportAction
    job: str
    notes: Sequence[str] = ()
    lines: Sequence[str] = ()
    fields: Mapping[str, Any] = {}


class Proposal(NamedTuple):
    draft: Draft
    candidates: list[Candidate]
    unread: Mapping[str, str]
    withheld: Withheld
    pruned: Sequence[Leftover] = ()
    """The old entries that `apply --prune` would remove, if it would remove no others."""

    @property
    def added(self) -> list[str]:
        return [
            candidate.job for candidate in self.candidates if candidate.action is ImportAction.ADD
        ]

    @property
    def replaced(self) -> list[Leftover]:
        """The old entries of the jobs that the file has."""
        kept = (
            candidate for candidate in self.candidates if candidate.action is not ImportAction.SKIP
        )
        return [leftover for candidate in kept for leftover in candidate.found.leftovers]


def propose(draft: Draft, gathered: Gathered, home: Path, now: float) -> Proposal:
    in_file = _descriptions(draft)
    elsewhere = _applied_from_other_files(draft, home)
    candidates, withheld = [], Withheld()
    for found in gathered.found:
        candidate = _known(found, in_file, elsewhere)
        if candidate is None and found.obstacle:
            candidate = Candidate(found, ImportAction.SKIP, found.name, [found.obstacle])
        if candidate is None:
            name = next(n for n in _names(found) if n not in in_file and n not in elsewhere)
            draft, candidate = _tried(draft, found, name, withheld)
            in_file |= {name: found.description} if candidate.action is ImportAction.ADD else {}
        candidates.append(candidate)
    if jobs := {
        candidate.job: candidate.fields
        for candidate in candidates
        if candidate.action is ImportAction.ADD
    }:
        draft = draft.with_jobs(jobs)
    proposal = Proposal(draft, candidates, gathered.unread, withheld)
    return proposal._replace(pruned=_pruned(proposal, home, now))


def _descriptions(draft: Draft) -> dict[str, str]:
    if not draft.data.strip():
        return {}
    config = draft.config()
    described = {name: job.description or "" for name, job in config.jobs.items()}
    return dict.fromkeys(config.elsewhere, "") | described


def _applied_from_other_files(draft: Draft, home: Path) -> dict[str, tuple[str, str]]:
    """Each job's description and file."""
    listings = readable_index(home).jobs.values()
    jobs = (readable_job(at.folder) for at in listings if at.file != str(draft.path.resolve()))
    return {each.job.name: (each.job.description or "", each.file) for each in jobs if each}


def _known(
    found: Found, in_file: Mapping[str, str], elsewhere: Mapping[str, tuple[str, str]]
) -> Candidate | None:
    for name, description in in_file.items():
        if description == found.description:
            return Candidate(found, ImportAction.PRESENT, name)
    for name, (description, file) in elsewhere.items():
        if description == found.description and name not in in_file:
            return Candidate(
                found, ImportAction.PRESENT, name, [f"It was imported into {short_path(file)}."]
            )
    name = next(_names(found))
    if name in in_file and not in_file[name].startswith(_IMPORTED):
        note = (
            f"The file has a job `{name}` already. If that is another job, rename it and import "
            "again. If it is the same, remove the old entry, or it runs twice."
        )
        return Candidate(found, ImportAction.SKIP, name, [note])
    return None


def _names(found: Found) -> Iterator[str]:
    """Valid names, the nearest first."""
    name = "-".join(re.findall("[a-z0-9]+", found.name.lower()))[:48].rstrip("-") or "job"
    for candidate in (found.name, name):
        with suppress(BadValue):
            yield job_name(candidate)
    yield f"{name}-{found.source}"
    yield from (f"{name}-{number}" for number in count(2))


def _tried(draft: Draft, found: Found, name: str, secrets: Withheld) -> tuple[Draft, Candidate]:
    """The job, checked alone. The draft comes back without it, but with what it needs."""
    has_sh = found.source != "schtasks"
    fields = with_credentials_as_variables(found.fields) if has_sh else found.fields
    doubtful, withheld = doubtful_variables(fields), list[str]()
    try:
        after = draft
        if doubtful:
            after = draft.with_setting(
                "secrets", portable_path(str(config_folder() / "secrets.env"))
            )
        worker = WorkerKind.COMMAND if "command" in fields else WorkerKind.CLAUDE
        inherited = after.inherited(name, **({"command": "true"} if "command" in fields else {}))
        if doubtful and inherited.secrets:
            names = secrets.references(name, doubtful, inherited.secrets)
            withheld = list(names.values())
            fields = fields | {"env": fields["env"] | {v: f"${{{n}}}" for v, n in names.items()}}
        fields = _taken_back(inherited, worker) | fields | {"description": found.description}
        if name in (trial := after.with_job(name, _in_order(fields))).config().elsewhere:
            fields["hosts"] = "all"
            trial = after.with_job(name, _in_order(fields))
    except CannotProceed as error:
        problems = error.problems if isinstance(error, InvalidJob) else ()
        reason = " ".join(f"{cause}. {fix}" for _, (cause, fix), _ in problems) or one_line(
            str(error), 1000
        )
        return draft, Candidate(
            found, ImportAction.SKIP, name, [f"It would not be a valid job: {reason}"]
        )
    notes = [*credential_notes(fields, withheld, short_path(inherited.secrets or "")), *found.notes]
    if name != found.name:
        notes.insert(0, f"The name `{found.name}` is taken or not allowed, so it is `{name}`.")
    return after, Candidate(
        found, ImportAction.ADD, name, notes, trial.lines_of(name), _in_order(fields)
    )


def _taken_back(inherited: Job, worker: WorkerKind) -> dict[str, Any]:
    """The defaults that would change when or how an old job runs."""
    values = inherited._asdict() | inherited.schedule._asdict()
    plain = Job._field_defaults | Schedule._field_defaults
    return {
        name: "local" if name == "timezone" else None if key.optional else plain[name]
        for name, key in JOB_KEYS.items()
        if (name in GATES or key.role is Role.MANNER)
        and worker in key.workers
        and values[name] != plain[name]
    }


def _in_order(fields: Mapping[str, Any]) -> dict[str, Any]:
    """As the manual lists the keys, but with the long prompt last."""
    return {key: fields[key] for key in sorted(JOB_KEYS, key="prompt".__eq__) if key in fields}


def _pruned(proposal: Proposal, home: Path, now: float) -> list[Leftover]:
    prunable = {(old.scheduler, old.pruned_as): old for old in proposal.replaced if old.pruned_as}
    if not prunable or not proposal.draft.data:
        return []
    try:
        others = make_plan(proposal.draft.config(), home, now).unmanaged
    except (CannotProceed, SchedulerError):
        return []
    keys = [(other.scheduler, other.job) for other in others]
    if any(other.marker for other in others) or not prunable.keys() >= set(keys):
        return []
    return [prunable[key] for key in keys]
