"""Waiting for files that are still being copied or written.

Rest is observed and not read from a file's dates, which a copy or a server's clock may set.
"""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Collection

REST_SECONDS = 2
REST_AFTER_A_CHANGE = 6
REST_WHILE_OPEN = 30
"""A download may stall, but a database or a log is never closed."""
LONGEST_WAIT = 60

Outside = tuple[int, int, int] | None


class Settling:
    def __init__(self, workdir: str, timeout: float, sleep: Callable[[float], None]) -> None:
        self._workdir, self._sleep = workdir, sleep
        self._rest = min(REST_SECONDS, timeout / 4)
        self._left = min(LONGEST_WAIT, timeout / 2)
        self._rested: dict[str, Outside] = {}

    @property
    def has_time(self) -> bool:
        return self._left >= self._rest

    def has_rested(self, name: str) -> bool:
        return name in self._rested and self._rested[name] == self._outside(name)

    def wait_for(self, names: Collection[str], *, briefly: Collection[str]) -> None:
        """Until each has rested, or the time is up. Those that never do get a single look."""
        last = {name: self._outside(name) for name in names}
        needed = dict.fromkeys(names, self._rest)
        for name in self._open_for_writing(names):
            with contextlib.suppress(OSError):
                idle = time.time() - os.stat(os.path.join(self._workdir, name)).st_ctime
                needed[name] = max(self._rest, REST_WHILE_OPEN - max(idle, 0))
        while needed and self.has_time:
            self._sleep(self._rest)
            self._left -= self._rest
            still_open = self._open_for_writing(needed)
            for name in list(needed):
                if (now := self._outside(name)) != last[name]:
                    last[name] = now
                    needed[name] = REST_WHILE_OPEN if name in still_open else REST_AFTER_A_CHANGE
                    continue
                if name not in still_open:
                    needed[name] = min(needed[name], REST_AFTER_A_CHANGE)
                needed[name] -= self._rest
                if needed[name] <= 0:
                    self._rested[name] = now
                    del needed[name]
            needed = {name: rest for name, rest in needed.items() if name not in briefly}

    def _outside(self, name: str) -> Outside:
        try:
            facts = os.stat(os.path.join(self._workdir, name))
        except OSError:
            return None
        return facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns

    def _open_for_writing(self, names: Collection[str]) -> set[str]:
        if not (paths := _being_written()):
            return set()
        endings = set(map(os.path.basename, paths))
        likely = (name for name in names if os.path.basename(name) in endings)
        return {n for n in likely if os.path.realpath(os.path.join(self._workdir, n)) in paths}


def _being_written() -> set[str]:
    """Only Linux says how another process has opened a file."""
    paths = set[str]()
    if sys.platform == "linux":
        import psutil

        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError, KeyError):
                paths.update(file.path for file in process.open_files() if file.mode != "r")
    return paths
