"""The user's file with edits that are not saved yet."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from reconciler.config.config import Config
from reconciler.config.find import NoFile, find_file, new_file_path
from reconciler.config.load import parse, read
from reconciler.editing.save import save
from reconciler.editing.splice import Jobs, Source, add_jobs, add_setting, job_lines, remove_job
from reconciler.errors import CannotProceed
from runner.model import Job

_ANY_JOB = {"every": "1h", "hosts": "all"}


class Draft(NamedTuple):
    path: Path
    saved: bytes
    data: bytes

    @classmethod
    def of(cls, path: Path) -> Self:
        data = read(path) if os.path.lexists(path) else b""
        return cls(path, data, data)

    @property
    def folder(self) -> str:
        """What the file's paths are relative to."""
        return str(self.path.resolve().parent)

    def config(self) -> Config:
        return parse(self.data, self.path)

    def with_job(self, name: str, fields: Mapping[str, Any]) -> Self:
        return self.with_jobs({name: fields})

    def with_jobs(self, jobs: Jobs) -> Self:
        return self._replace(data=add_jobs(self.data, jobs, self.path))

    def with_setting(self, key: str, value: str) -> Self:
        return self._replace(data=add_setting(self.data, key, value, self.path))

    def without_job(self, name: str) -> Self:
        return self._replace(data=remove_job(self.data, name, self.path))

    def check_nothing_follows(self, removed: Collection[str]) -> None:
        for name, fields in Source(self.data, self.path).jobs.items():
            after = fields.get("after") if isinstance(fields, dict) else None
            if isinstance(after, str) and after in removed:
                raise CannotProceed.because(
                    f"Cannot remove `{after}`: `{name}` follows it",
                    f"Remove both, or first change the `after` of `{name}`",
                )

    def inherited(self, name: str, **fields: Any) -> Job:
        """What the file's defaults would make of a new job with only these fields."""
        task = {} if "command" in fields else {"prompt": "Nothing."}
        return self.with_job(name, _ANY_JOB | task | fields).config().jobs[name]

    def lines_of(self, name: str) -> list[str]:
        return job_lines(self.data, name, self.path)

    def save(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        save(self.path, self.data, self.saved)


def draft_to_extend(given: Path | None) -> Draft:
    """Of the file that other commands would find, else of the one that `init` would write."""
    try:
        return Draft.of(find_file(given))
    except NoFile:
        return Draft.of(new_file_path(given))
