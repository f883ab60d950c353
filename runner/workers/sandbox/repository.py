"""What git needs inside the sandbox, and what of it must stay as it is."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

_DECISIVE = ("config", "config.worktree", "hooks", "remotes", "branches", "modules")
"""They say which programs git runs, and where it connects to."""


class Repository(NamedTuple):
    top: Path
    folder: Path
    """With this checkout's HEAD and index."""
    shared: Path
    """With the objects, refs and configuration. It is another folder only for a worktree."""

    @property
    def is_linked(self) -> bool:
        return self.folder != self.shared

    def writable(self) -> list[Path]:
        if not self.is_linked:
            return [self.folder]
        branches = ("refs/heads", "logs/refs/heads")
        return [self.folder, *(self.shared / name for name in ("objects", *branches))]

    def read_only(self) -> Iterator[Path]:
        yield from (self.shared / name for name in _DECISIVE if (self.shared / name).exists())
        if not self.is_linked:
            yield from self.shared.glob("worktrees/*")
            return
        yield self.top / ".git"
        yield from (self.folder / name for name in ("commondir", "gitdir", "config.worktree"))
        # The user's own index, HEAD, stash and branches.
        branch = (self.folder / "HEAD").read_text().strip().removeprefix("ref: ")
        own = [self.folder, self.shared / "objects", self.shared / "logs" / branch]
        yield from _all_but(self.shared, [*own, self.shared / branch])


def _all_but(folder: Path, spared: list[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if any(path in each.parents for each in spared):
            yield from _all_but(path, spared)
        elif path not in spared and path.suffix != ".lock":
            yield path


def repository_of(workdir: Path) -> Repository | None:
    """None for a mere part of a checkout, where git would take the hidden rest for deleted."""
    top = next((each for each in (workdir, *workdir.parents) if (each / ".git").exists()), None)
    if top is None or (link := top / ".git").is_symlink():
        return None
    if link.is_dir():
        return Repository(top, link, link) if top == workdir else None
    with contextlib.suppress(OSError, ValueError):
        folder = (top / link.read_text().strip().removeprefix("gitdir: ")).resolve()
        # Anyone can write such a file. Only a real worktree is named in return.
        if (folder / (folder / "gitdir").read_text().strip()).resolve() == link:
            shared = (folder / (folder / "commondir").read_text().strip()).resolve()
            return Repository(top, folder, shared) if shared in folder.parents else None
    return None


def configuration(workdir: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """As the user's git sees it. Empty without git."""
    with contextlib.suppress(OSError):
        listed = subprocess.run(
            ["git", "config", "--list", "-z"], cwd=workdir, env=environment, capture_output=True
        )
        pairs = (entry.partition("\n") for entry in os.fsdecode(listed.stdout).split("\0"))
        return {key: value for key, _, value in pairs}
    return {}


def as_variables(settings: Mapping[str, str], environment: Mapping[str, str]) -> dict[str, str]:
    """They outrank every file, and come after those that the environment has already."""
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
