"""Which jobs and files the page is about, and taking turns with them."""

import contextlib
import os
import threading
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

from flask import current_app, request

from reconciler.config.find import find_file
from reconciler.errors import CannotProceed
from reconciler.jobs.lookup import listings
from reconciler.jobs.removed import removed_jobs
from runner.model import in_zone_of
from runner.store import Damaged

P = ParamSpec("P")
T = TypeVar("T")
_TURN = threading.Lock()


class Scope(NamedTuple):
    home: Path
    file: Path | None
    """From `-f`. Without it, every applied job is shown."""

    def files(self) -> list[str]:
        """The file that `plan` would find here, then the others that have or had jobs applied."""
        found = []
        with contextlib.suppress(CannotProceed):
            found.append(str((self.file or find_file(None)).resolve()))
        with contextlib.suppress(Damaged):
            found += sorted({listing.file for listing in listings(self.home, self.file).values()})
            removed = removed_jobs(self.home, self.file).values()
            found += sorted(filter(os.path.isfile, {job.applied.file for job in removed}))
        return list(dict.fromkeys(found))

    def chosen_file(self) -> Path:
        """A request picks among the known files, and can name no other."""
        files = self.files() or [str(find_file(self.file))]
        if (wanted := request.args.get("file", files[0])) not in files:
            raise CannotProceed(
                f"No job here comes from {wanted}. Open it with `heartbeats ui -f`."
            )
        return Path(wanted)


def scope() -> Scope:
    current: Scope = current_app.config["SCOPE"]
    return current


def in_turn(view: Callable[P, T]) -> Callable[P, T]:
    """File locks, the umask and the time zone belong to the process, which its threads share."""

    @wraps(view)
    def waiting(*args: P.args, **kwargs: P.kwargs) -> T:
        with _TURN, in_zone_of({}):
            return view(*args, **kwargs)

    return waiting
