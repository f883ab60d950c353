"""What Codex's commands and patches can see and write, as its permission profile."""

import glob
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from problems import Problem
from runner.model.applied import Applied
from runner.model.causes import Cause
from runner.model.credentials import spans_in_variable
from runner.model.job import SECRET_REFERENCE, Job
from runner.model.verdict import Halt, fail
from runner.process.run import Run
from runner.workers.codex.program import (
    Value,
    as_options,
    codex_home,
    codex_program,
    installed_files,
)
from runner.workers.kept import (
    AT_ANY_DEPTH,
    listings_of,
    other_jobs,
    own_files,
    own_reading,
    private_places,
    run_by,
    secrets_files,
)
from runner.workers.paths import real_paths, unnamed
from runner.workers.private import STANDING, drawn_in
from runner.workers.sandbox.bounds import Bounds, matching, outermost, within
from runner.workers.sandbox.repository import repository_of
from runner.workers.sandbox.tools import tools_in
from runner.workers.scratch import beside_scratch, scratch_of
from runner.workers.scripts import scripts_of

PROFILE = "heartbeats-job"
_SIGN_INS = (".claude/.credentials.json", ".claude/settings.json")
_PATTERN = r"[*?\[\]]"
"""Codex takes a path with one of these for a pattern, and has no way to quote them."""


def why_unconfinable(job: Job, home: str) -> Problem | None:
    workdir, home_folder = real_paths([job.workdir, home])
    if sys.platform == "win32":
        return Problem("`agent: codex` needs Linux or macOS", "run heartbeats in WSL 2")
    if home_folder.is_relative_to(workdir) and not within(workdir, real_paths(job.protect)):
        text = "Codex's sandbox cannot guard a workdir that holds your whole home folder"
        return Problem(text, "give the job a `workdir` of its own")
    odd = (path for path in (workdir, *real_paths(job.read)) if re.search(_PATTERN, str(path)))
    return next(map(_unnameable, odd), None)


def bounds_of(run: Run) -> Bounds:
    """Unlike most sandboxes, this one hides the rest of the disk too, but for the system."""
    applied, job, environment = run.applied, run.job, run.environment
    if problem := why_unconfinable(job, environment["HOME"]):
        raise Halt(fail(Cause.SANDBOX, *problem))
    workdir, home, settings = real_paths(
        [job.workdir, environment["HOME"], codex_home(environment)]
    )
    scratch, listings = scratch_of(applied, run.record), listings_of(applied)
    writable = [scratch] if within(workdir, real_paths(job.protect)) else [workdir, scratch]
    named = real_paths([*job.read, *own_reading(job), *filter(None, [job.checklist])])
    needed: list[str | Path] = [run.own_folder.changes, *scripts_of(job), *installed_files(applied)]
    # They may be links that lead out of the workdir.
    needed += (workdir / name for name in ("AGENTS.md", "AGENTS.override.md"))
    readable = [workdir, *named, *real_paths(needed), *_tools(home, environment["PATH"], workdir)]
    if repository := repository_of(workdir):
        readable += [repository.top, repository.shared]

    sign_in = [
        *(home / name for name in _SIGN_INS),
        settings / "auth.json",
        settings / "config.toml",
    ]
    private = private_places(applied, listings, home, sign_in, readable)
    secrets = real_paths(secrets_files([applied, *other_jobs(job.name, listings)]))
    closed = [*secrets, *unnamed(_each_job(private), [workdir, *named])]
    kept = [*real_paths(kept_paths(run)), *closed]
    return Bounds(
        workdir,
        home,
        beside_scratch(scratch),
        repository,
        readable=[path for path in outermost(readable) if not within(path, writable)],
        writable=writable,
        read_only=outermost(_nameable(path, workdir) for path in kept if within(path, writable)),
        hidden=outermost(path for path in closed if path.exists() and within(path, readable)),
        withheld=withheld_variables(job),
    )


def kept_paths(run: Run) -> list[Path]:
    """All that must stay as it is, spelled as it is used: perhaps through a link."""
    applied, job, environment = run.applied, run.job, run.environment
    workdir, home = real_paths([job.workdir, environment["HOME"]])
    listings, settings = listings_of(applied), codex_home(environment)
    everywhere = Path(glob.escape(str(workdir)), "**")
    standing = [*matching((everywhere / name for name in (*STANDING, *AT_ANY_DEPTH)), workdir)]
    standing += drawn_in(workdir, home, settings)
    checklist = real_paths(filter(None, [job.checklist]))
    paths = [*job.protect, *own_files(applied, run.folder, listings, home, settings)]
    paths += (path for other in other_jobs(job.name, listings) for path in run_by(other, workdir))
    paths += (path for path in standing if path.resolve() not in checklist)
    return [*map(Path, paths), *(workdir / name for name in (".git", ".agents"))]


def withheld_variables(job: Job) -> list[str]:
    """Any command may print its variables, and what it prints goes to the model."""
    secret = (
        name
        for name, value in job.env.items()
        if re.search(SECRET_REFERENCE, value) or spans_in_variable(name, value)
    )
    # What a `wrap` brings is known only by the look of its name.
    return [*secret, "*_KEY", "*TOKEN", "*SECRET*", "*PASSWORD*", "SSH_AUTH_SOCK"]


def profile_of(bounds: Bounds) -> dict[str, Value]:
    """Only what exists: commands that start together trip over Codex's own stand-ins."""
    access = {
        **dict.fromkeys(bounds.readable, "read"),
        **dict.fromkeys(bounds.pinned, "write"),
        **dict.fromkeys(bounds.read_only, "read"),
        **dict.fromkeys(bounds.hidden, "deny"),
    }
    return profile({path: kind for path, kind in access.items() if path.exists()}, bounds.withheld)


def profile(access: Mapping[Path, str], withheld: list[str]) -> dict[str, Value]:
    for path in access:
        if re.search(_PATTERN, str(path)):
            raise Halt(fail(Cause.SANDBOX, *_unnameable(path)))
    files = {":minimal": "read"} | {str(path): kind for path, kind in access.items()}
    return {
        "default_permissions": PROFILE,
        f"permissions.{PROFILE}.filesystem": files,
        "shell_environment_policy.exclude": withheld,
    }


def in_sandbox(applied: Applied, settings: Mapping[str, Value]) -> list[str]:
    """What goes in front of a command."""
    chosen = ("--permission-profile", PROFILE)
    return [*codex_program(applied), "sandbox", *as_options(settings), *chosen, "--"]


def _tools(home: Path, path: str, workdir: Path) -> list[Path]:
    everywhere = tools_in(Path("/"), path, workdir)
    elsewhere = (each for each in everywhere if not within(each, [home, Path("/usr")]))
    found = [*tools_in(home, path, workdir), *real_paths(elsewhere)]
    return [
        each for each in found if not (home.is_relative_to(each) or re.search(_PATTERN, str(each)))
    ]


def _each_job(places: list[Path]) -> Iterator[Path]:
    for place in places:
        is_pattern = place.parent.name == "*"
        yield from place.parents[1].glob(f"*/{place.name}") if is_pattern else [place]


def _nameable(path: Path, workdir: Path) -> Path:
    """A path such as `app/[id]/AGENTS.md` is kept by way of the folder above it."""
    above = (each for each in (path, *path.parents) if workdir in each.parents)
    return next((each for each in above if not re.search(_PATTERN, str(each))), path)


def _unnameable(path: Path) -> Problem:
    return Problem(f"Codex's sandbox cannot name {path}", "rename it without *, ?, [ and ]")
