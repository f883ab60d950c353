"""The calls to `launchctl`. Exit codes and `list` are relied on; the text of `print` is a bonus."""

import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import CompletedProcess

from problems import Problem
from renderers.calls import call, failure
from renderers.entry import PREFIX, Marker
from renderers.launchd.plist import LOGIN_ITEMS, MARKER_VARIABLE
from renderers.scheduler import SchedulerError

NO_SUCH_PROCESS, INPUT_OUTPUT, IN_PROGRESS, ALREADY_IN_PROGRESS = 3, 5, 36, 37
NO_SUCH_DOMAIN, NO_SUCH_SERVICE, NO_GUI = 112, 113, 125

UNLOAD_SECONDS = 30.0
RETRY_SECONDS = 6.0

NO_DESKTOP = Problem(
    "launchd has no desktop session for you, as when you are logged in over SSH only. Jobs need"
    " one to reach the keychain",
    "log in at the Mac's screen or through Screen Sharing, and stay logged in",
)


def user_id() -> int:
    if sys.platform == "win32":
        raise SchedulerError("launchd is part of macOS")
    return os.getuid()


def domain() -> str:
    return f"gui/{user_id()}"


def check_domain() -> None:
    _launchctl("print", domain())


def tries(seconds: float) -> Iterator[None]:
    """Yield at once, then after ever longer pauses until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.02
    yield
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 2, 0.5)
        yield


def overrides() -> dict[str, bool]:
    """Whether each label with an override is disabled. The words changed in macOS 13."""
    text = _text(_launchctl("print-disabled", domain())).partition("login item associations")[0]
    rows = re.findall(r'^\s*"(.*)" => (true|false|disabled|enabled)\s*$', text, re.MULTILINE)
    return {label: word in ("true", "disabled") for label, word in rows}


def running_by_label() -> dict[str, bool]:
    """Whether each of our labels is running, for those loaded in the caller's own session."""
    rows = re.findall(rf"^(\S+)\t\S+\t({PREFIX}.*)$", _text(_launchctl("list")), re.MULTILINE)
    return {label: pid != "-" for pid, label in rows}


def lists_the_desktop() -> bool:
    """Over SSH, `list` describes another session."""
    return _text(call(["launchctl", "managername"])).strip() == "Aqua"


def describe(label: str) -> str | None:
    """None if the label is not loaded."""
    done = _launchctl("print", f"{domain()}/{label}", allow=(NO_SUCH_SERVICE,))
    return None if done.returncode else _text(done)


def marker_in(description: str) -> Marker | None:
    found = re.search(rf"^\t+{MARKER_VARIABLE} => (.*)$", description, re.MULTILINE)
    return Marker.decode(found[1]) if found else None


def is_running(label: str, description: str) -> bool:
    """In doubt, it is. Nested blocks reuse the keys, so only lines with one tab count."""
    if re.search(r"^\tpid = \d", description, re.MULTILINE):
        return True
    if re.search(r"^\tstate = not running$", description, re.MULTILINE):
        return False
    return running_by_label().get(label, True)


def boot_out(label: str) -> None:
    """It may return before the label is free."""
    gone_or_going = (NO_SUCH_PROCESS, NO_SUCH_SERVICE, IN_PROGRESS, ALREADY_IN_PROGRESS)
    _launchctl("bootout", f"{domain()}/{label}", allow=gone_or_going)


def wait_until_unloaded(label: str) -> None:
    if not any(describe(label) is None for _ in tries(UNLOAD_SECONDS)):
        raise SchedulerError(f"launchd did not unload {label} in {UNLOAD_SECONDS:g} s", "try again")


def set_disabled(label: str, disabled: bool) -> None:
    _launchctl("disable" if disabled else "enable", f"{domain()}/{label}")


def bootstrap(label: str, file: Path) -> None:
    for _ in tries(RETRY_SECONDS):
        done = call(["launchctl", "bootstrap", domain(), str(file)])
        if done.returncode not in (INPUT_OUTPUT, ALREADY_IN_PROGRESS):
            break
    if done.returncode or describe(label) is None:
        cause = _failure(done) if done.returncode else f"launchd did not load {label}"
        raise SchedulerError(f"{cause}\nIf it is switched off in {LOGIN_ITEMS}, switch it on.")


def kickstart(label: str) -> None:
    """Without -k, which would end a run in progress."""
    if _launchctl("kickstart", f"{domain()}/{label}", allow=(NO_SUCH_SERVICE,)).returncode:
        raise SchedulerError(
            f"{label} is not loaded in launchd",
            f"`heartbeats apply` loads it, unless it is switched off in {LOGIN_ITEMS}",
        )


def _launchctl(*arguments: str, allow: tuple[int, ...] = ()) -> CompletedProcess[bytes]:
    done = call(["launchctl", *arguments])
    if done.returncode and done.returncode not in allow:
        raise _failure(done)
    return done


def _failure(done: CompletedProcess[bytes]) -> SchedulerError:
    no_desktop = done.returncode in (NO_SUCH_DOMAIN, NO_GUI)
    return SchedulerError(*NO_DESKTOP) if no_desktop else failure(done)


def _text(done: CompletedProcess[bytes]) -> str:
    return done.stdout.decode(errors="replace")
