"""Unsaved text. It is kept here, since to a browser each start of `ui` is another site."""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from runner.store import make_folder, remove, replace


class Draft(NamedTuple):
    text: str
    base: str
    """The file as it was when the text was begun. Apart, neither can be saved safely."""

    @property
    def key(self) -> str:
        return _digest(json.dumps(self))


class Drafts:
    """Of one file. Each tab replaces only the draft that it wrote or opened, so none is lost."""

    def __init__(self, home: Path, file: Path) -> None:
        self._folder = drafts_folder(home) / _digest(str(file))

    def newest(self) -> Draft | None:
        for path in sorted(self._paths(), key=lambda path: path.stat().st_mtime, reverse=True):
            with contextlib.suppress(ValueError, TypeError):
                return Draft(*json.loads(path.read_bytes()))
        return None

    def keep(self, draft: Draft, instead_of: str) -> str:
        """Returns its key, which is empty if the text is no different from its base."""
        key = draft.key if draft.text != draft.base else ""
        if key:
            make_folder(self._folder)
            replace(self._folder / f"{key}.json", json.dumps(draft).encode())
        if key != instead_of:
            self.drop(instead_of)
        return key

    def drop(self, key: str) -> None:
        for path in self._paths():
            if path.stem == key:
                remove(path)

    def _paths(self) -> list[Path]:
        return list(self._folder.glob("*.json"))


def drafts_folder(home: Path) -> Path:
    return home / "drafts"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
