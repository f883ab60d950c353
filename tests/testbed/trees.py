"""Seeded trees, seeded damage to them, and the snapshot engine without a job around it."""

import contextlib
import os
import random
import shutil
import stat
import sys
from pathlib import Path

from runner.snapshots.archive import opened
from runner.snapshots.capture import after_run, before_run
from runner.snapshots.difference import differences
from runner.snapshots.restore import keep_present, plan_restoration, remove_drafts, restore
from runner.snapshots.scope import Scope

IS_POSIX = sys.platform != "win32"
NAMES = [
    "a",
    "b",
    "notes.md",
    "two words",
    "-rf",
    "日本語",
    "Zoë",
    ".hidden",
    ".gitignore",
    "x" * 60,
]
NAMES += (
    ["A", "new\nline", "q?*", "back\\slash", "\x1b[31m", "\udcff", " ", "a."] if IS_POSIX else []
)
MODES = [0o600, 0o644, 0o755, 0o444, 0o4711] if IS_POSIX else [0o444, 0o666]


def picture(root):
    """All that an undo must bring back."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in (*folders, *files)):
            facts = path.lstat()
            if stat.S_ISLNK(facts.st_mode):
                found[path.relative_to(root)] = os.readlink(path)
            else:
                content = None if path.is_dir() else path.read_bytes()
                found[path.relative_to(root)] = (oct(facts.st_mode), content)
    return found


def _content(dice):
    lines = [f"line {dice.random()}".encode() for _ in range(dice.randrange(1, 9))]
    texts = (b"\n".join(lines), b"\r\n".join(lines) + b"\r\n", b"$Id$\r\n\n\r", b"same\n")
    return dice.choice([*texts, b"", dice.randbytes(dice.randrange(5000))])


def _make(dice, path):
    """Returns whether it is a folder."""
    kind = dice.random()
    if kind < 0.3:
        path.mkdir(mode=dice.choice([0o755, 0o700, 0o750]))
    elif kind < 0.4 and IS_POSIX:
        path.symlink_to(dice.choice(["a", "..", "nowhere", "b/notes.md"]))
    else:
        path.write_bytes(_content(dice))
        path.chmod(dice.choice(MODES))
    return kind < 0.3


def grow(root, seed, size=60):
    dice, folders = random.Random(seed), [root]
    (root / "nested" / ".git" / "refs").mkdir(parents=True)
    (root / "nested" / ".git" / "HEAD").write_bytes(b"ref: refs/heads/main\n")
    (root / ".gitattributes").write_bytes(b"* text=auto eol=crlf ident\n")
    for _ in range(size):
        path = dice.choice(folders[:12]) / dice.choice(NAMES)
        if not os.path.lexists(path) and _make(dice, path):
            folders.append(path)


def _remove(path):
    if path.is_symlink():
        path.unlink()
    elif path.is_dir():
        shutil.rmtree(path)
    else:
        path.chmod(0o666)
        path.unlink()


def _listing(root):
    """Every path and every folder. It reads no file, which is slow under Wine."""
    paths, folders = [], [root]
    for folder in folders:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            paths += [Path(entry)] if entry.name != "heartbeats.yaml" else []
            folders += [Path(entry)] if entry.is_dir(follow_symlinks=False) else []
    return paths, folders


def damage(root, seed, times=25):
    dice = random.Random(f"damage {seed}")
    for _ in range(times):
        paths, folders = _listing(root)
        path, other = (dice.choice(paths) if paths else root / "a" for _ in range(2))
        fresh, is_plain = dice.choice(folders) / dice.choice(NAMES), not path.is_symlink()
        with contextlib.suppress(OSError):
            match dice.choice(["write", "write", "delete", "move", "over", "mode", "kind", "add"]):
                case "write" if is_plain and path.is_file():
                    path.chmod(0o644)
                    path.write_bytes(_content(dice))
                case "delete":
                    _remove(path)
                case "move":
                    path.rename(fresh)
                case "over":
                    path.replace(other)
                case "mode" if is_plain:
                    path.chmod(0o711 if path.is_dir() else dice.choice(MODES))
                case "kind":
                    _remove(path)
                    if _make(dice, path):
                        _make(dice, path / "a")
                case "add" if not os.path.lexists(fresh):
                    _make(dice, fresh)


class Engine:
    def __init__(self, folder, **scope):
        self.home, self.root = str(folder / "state"), folder / "work"
        self.root.mkdir(parents=True, exist_ok=True)
        self.scope = Scope(str(self.root), home=str(folder / "home"))._replace(**scope)

    def opened(self):
        return opened(self.home, self.scope.root)

    @contextlib.contextmanager
    def run(self, run_id="run"):
        with self.opened() as archive:
            before_run(archive, self.scope, "job", run_id)
        yield
        with self.opened() as archive:
            after_run(archive, self.scope, "job", run_id)

    def files(self, run_id="run"):
        with self.opened() as archive:
            found = differences(archive.changes("job", run_id), archive.contents)
        return {each.path: each for each in found}

    def undo(self, run_id="run", own_id="undo"):
        """Why each path was left alone."""
        root = self.scope.root
        with self.opened() as archive:
            changes, ended = archive.changes("job", run_id), archive.ended("job", run_id)
            remove_drafts(root, changes)
            planned = plan_restoration(root, changes, archive.contents, ended)
            planned = keep_present(archive, self.scope, planned)
            archive.close_run("job", own_id, planned.steps)
            archive.commit()
            left = restore(root, planned, archive.contents).left
        return {each.path: each.detail or each.why for each in left}
