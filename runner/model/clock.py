"""The one place where a wake meets real time, so that a week can be simulated."""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


class Clock:
    quitting = False
    """Set when the system asks the runner to quit. The run in progress then ends in good order."""

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def stopwatch() -> float:
    """Seconds that go on while the computer sleeps, and ignore a clock that is set."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    elif sys.platform == "darwin":  # noqa: RET505
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    else:
        return time.monotonic()


def adopt_zone(recorded: Mapping[str, str]) -> None:
    """A user who sets TZ in the shell means that clock, and no scheduler passes TZ on."""
    if sys.platform != "win32" and "TZ" in recorded and "TZ" not in os.environ:
        os.environ["TZ"] = recorded["TZ"]
        time.tzset()


@contextmanager
def in_zone_of(recorded: Mapping[str, str]) -> Iterator[None]:
    """For a process that tends many jobs, and may outlive a change of the machine's zone."""
    if sys.platform == "win32" or "TZ" in os.environ:
        yield
        return
    time.tzset()
    adopt_zone(recorded)
    try:
        yield
    finally:
        os.environ.pop("TZ", None)
        time.tzset()
