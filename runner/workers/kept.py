"""Which files are kept from any agent: what decides later runs, and what is private."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import problems
import runner
from runner.model.applied import Applied
from runner.model.job import Job
from runner.process.environment import search_path
from runner.store.applied import Listing, load_applied, load_index
from runner.store.files import Damaged
from runner.store.folder import JobFolder
from runner.workers.paths import real_paths
from runner.workers.private import IN_THE_HOME_FOLDER
from runner.workers.scripts import scripts_of

_AGENT_FOLDERS = (".claude", ".agents/skills", ".codex")
AT_ANY_DEPTH = ("heartbeats.yaml", ".claude")
_STARTED_AT_LOGIN = (
    ".config/systemd",
    ".config/autostart",
    "Library/LaunchAgents",
    "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
)


def own_files(
    applied: Applied, folder: JobFolder, listings: dict[str, Listing], home: Path, agents: Path
) -> Iterator[str | Path]:
    """What decides what runs next time. `agents` is the folder of the agent's own settings."""
    workdir = Path(applied.job.workdir).resolve()
    yield applied.file
    yield from run_by(applied, workdir)
    yield from (workdir / name for name in _AGENT_FOLDERS)
    folders = {folder.path, *(Path(listing.folder) for listing in listings.values())}
    yield from sorted({listing.file for listing in listings.values()})
    parents = {each.parent for each in folders if not workdir.is_relative_to(each.parent.resolve())}
    yield from sorted(parents | {each for each in folders if each.parent not in parents})
    ours = [Path(applied.home), agents, Path(sys.prefix)]
    ours += [Path(package.__file__ or "").parent for package in (runner, problems)]
    ours += [home / name for name in _STARTED_AT_LOGIN]
    yield from (path for path in ours if not workdir.is_relative_to(path.resolve()))


def private_places(
    applied: Applied,
    listings: dict[str, Listing],
    home: Path,
    sign_in: Iterable[Path],
    reachable: list[Path],
) -> list[Path]:
    """Those that the job reaches only because it reaches a folder above them."""
    home, state = real_paths([home, applied.home])
    places = [*(home / name for name in IN_THE_HOME_FOLDER), *sign_in]
    # An applied job holds whatever was written out in its `env`.
    folders = [state / "jobs", *(Path(listing.folder).parent for listing in listings.values())]
    places += [JobFolder(folder / "*").job for folder in real_paths(sorted(set(folders)))]
    places = [place for place in places if any(folder in place.parents for folder in reachable)]
    # A link, as into a folder of dotfiles, is shut at its far end.
    return list(dict.fromkeys(real_paths(places)))


def secrets_files(jobs: Iterable[Applied]) -> list[str]:
    return sorted({each.job.secrets or "" for each in jobs} - {""})


def own_reading(job: Job) -> list[str]:
    if job.playbook is None:
        return []
    folder, name = os.path.split(job.playbook)
    return [folder if name == "SKILL.md" else job.playbook]


def listings_of(applied: Applied) -> dict[str, Listing]:
    with contextlib.suppress(Damaged):
        return load_index(Path(applied.home)).jobs
    return {}


def other_jobs(name: str, listings: dict[str, Listing]) -> list[Applied]:
    others = []
    for other in listings.keys() - {name}:
        with contextlib.suppress(Damaged, OSError):
            others.append(load_applied(JobFolder(listings[other].folder)))
    return list(filter(None, others))


def run_by(applied: Applied, workdir: Path) -> Iterator[str | Path]:
    job = applied.job
    yield from filter(None, (job.prompt_file, job.playbook, *scripts_of(job)))
    yield from _programs_within(applied, workdir)


def _programs_within(applied: Applied, workdir: Path) -> list[Path]:
    """What a bare name such as `check` finds, or could be made to find, within the workdir."""
    on_path = search_path(applied.job, applied.recorded.environment).split(os.pathsep)
    places = real_paths([*on_path, *applied.recorded.programs.values()])
    return [place for place in places if workdir in place.parents]
