"""The empty stand-ins that a sandbox puts where a read-only path is missing.

They are listed before it starts, so whoever buries a dead run can clear them too.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from runner.process.run import Run
from runner.store.files import Damaged, read_json, remove, write_json
from runner.store.folder import JobFolder
from runner.workers.sandbox.bounds import Bounds
from runner.workers.sandbox.repository import as_variables, configuration

_KEPT = ("user.name", "user.email", "core.autocrlf", "init.defaultbranch")
"""Of the user's git configuration, which is hidden with the home folder."""
_REDIRECTION = "commondir"
"""It would have git take its configuration from elsewhere, and git fails on an empty stand-in."""


def git_variables(bounds: Bounds, environment: Mapping[str, str]) -> dict[str, str]:
    """With a global file of ours, Claude Code adds its line to our list of ignored names."""
    settings = {"core.excludesFile": str(bounds.own / "ignore"), "commit.gpgSign": "false"}
    variables = as_variables(settings | {"gc.auto": "0", "maintenance.auto": "false"}, environment)
    return variables | {"GIT_CONFIG_GLOBAL": str(bounds.own / "gitconfig")}


@contextlib.contextmanager
def without_litter(run: Run, bounds: Bounds, more: Iterable[Path] = ()) -> Iterator[None]:
    """Meanwhile git ignores them, as `git add -A` would fail on them."""
    clear_litter(run.folder)
    named = {*bounds.read_only, *more}
    if bounds.repository:
        named.add(bounds.repository.shared / _REDIRECTION)
    missing = {
        each for path in named for each in (path, *path.parents) if not os.path.lexists(each)
    }
    write_json(run.folder.litter, {"paths": sorted(map(str, missing))}, durable=True)
    top = bounds.repository.top if bounds.repository else bounds.workdir
    names = (str(path.relative_to(top)) for path in sorted(missing) if top in path.parents)
    lines = ["/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name) for name in names]
    ours = os.fsencode("\n".join(["", *lines, "**/.claude/.cc-writes/", ""]))
    _set_up_git(bounds, run.environment, ours)
    try:
        yield
    finally:
        clear_litter(run.folder)


def clear_litter(folder: JobFolder) -> None:
    """What is not empty is somebody's work."""
    with contextlib.suppress(Damaged):
        paths = read_json(folder.litter, lambda fields: list(map(Path, fields["paths"])))
        for path in sorted(paths or (), reverse=True):
            with contextlib.suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                elif not path.lstat().st_size or path.name == _REDIRECTION:
                    path.unlink()
    remove(folder.litter)


def _set_up_git(bounds: Bounds, environment: Mapping[str, str], ignored: bytes) -> None:
    theirs = configuration(bounds.workdir, environment)
    usual = Path(environment.get("XDG_CONFIG_HOME") or bounds.home / ".config", "git", "ignore")
    with contextlib.suppress(OSError):
        named = theirs.get("core.excludesfile", str(usual))
        ignored = (bounds.home / named.removeprefix("~/")).read_bytes() + ignored
    (bounds.own / "ignore").write_bytes(ignored)
    settings = {"user.name": "heartbeats", "user.email": "heartbeats@localhost"}
    settings |= {key: theirs[key] for key in _KEPT if key in theirs}
    settings["core.excludesFile"] = str(bounds.own / "ignore")
    lines = (
        "[{}]\n{} = {}\n".format(*key.split("."), json.dumps(value, ensure_ascii=False))
        for key, value in settings.items()
    )
    (bounds.own / "gitconfig").write_bytes(os.fsencode("".join(lines)))
