"""A command of ours within a run's bounds: `verify` runs code that the agent may have written."""

import contextlib
import json
import os
import platform
import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from runner.model.causes import Cause
from runner.model.verdict import Halt, fail
from runner.process.run import Run
from runner.workers.sandbox.bounds import Bounds
from runner.workers.sandbox.litter import git_variables, without_litter
from runner.workers.sandbox.system import SEATBELT
from runner.workers.scratch import scratch_variables

_MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
"""The kernel's number for each, and that of its `socket` call."""


@contextlib.contextmanager
def confined(run: Run, bounds: Bounds) -> Iterator[list[str]]:
    """What goes in front of the command. It has no network at all."""
    variables = scratch_variables(run) | git_variables(bounds, run.environment)
    unset = (word for name in bounds.withheld for word in ("-u", name))
    setting = ["/usr/bin/env", *unset, *(f"{name}={value}" for name, value in variables.items())]
    with without_litter(run, bounds):
        yield [*(_seatbelt if sys.platform == "darwin" else _bubblewrap)(bounds), *setting]


def _bubblewrap(bounds: Bounds) -> list[str]:
    (empty := bounds.own / "empty").touch()
    (calls := bounds.own / "calls").write_bytes(_no_local_sockets())
    mounts = {bounds.home: ["--tmpfs"]}
    mounts |= {path: ["--ro-bind-try", str(path)] for path in bounds.readable}
    mounts |= {path: ["--bind-try", str(path)] for path in bounds.pinned}
    for path in bounds.read_only:
        mounts[path] = ["--ro-bind", str(path if path.exists() else empty)]
    for path in filter(os.path.exists, bounds.hidden):
        mounts[path] = ["--tmpfs"] if path.is_dir() else ["--ro-bind", str(empty)]
    return [
        *("/bin/sh", "-c", 'exec bwrap --seccomp 9 "$@" 9<"$0"', str(calls)),
        *("--unshare-all", "--unshare-user", "--cap-drop", "ALL"),
        *("--die-with-parent", "--new-session"),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *(word for path in sorted(mounts) for word in (*mounts[path], str(path))),
        *("--chdir", str(bounds.workdir), "--"),
    ]


def _no_local_sockets() -> bytes:
    """A seccomp filter. A read-only mount does not keep a program from the user's D-Bus."""
    if platform.machine() not in _MACHINES:
        text = f"`verify` cannot be confined on {platform.machine()}"
        raise Halt(fail(Cause.SANDBOX, text, "remove `verify` or `sandbox`"))
    machine, socket = _MACHINES[platform.machine()]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    io_uring_setup, x32_calls, af_unix, allow, refuse = 425, 0x40000000, 1, 0x7FFF0000, 0x50001
    steps = [  # Each is what to do, the steps to skip if so and if not, and a number.
        (load, 0, 0, 4),
        (if_equal, 0, 7, machine),
        (load, 0, 0, 0),
        (if_at_least, 5, 0, x32_calls),
        (if_equal, 4, 0, io_uring_setup),
        (if_equal, 0, 2, socket),
        (load, 0, 0, 16),
        (if_equal, 1, 0, af_unix),
        (answer, 0, 0, allow),
        (answer, 0, 0, refuse),
    ]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def _seatbelt(bounds: Bounds) -> list[str]:
    def rule(what: str, paths: Iterable[Path], kind: str = "subpath") -> str:
        places = " ".join(f"({kind} {json.dumps(str(p), ensure_ascii=False)})" for p in paths)
        return f"({what} {places})" if places else ""

    rules = (  # The last that matches decides.
        "(version 1) (deny default) (allow process-exec process-fork sysctl-read file-read*)",
        "(allow ipc-posix-sem ipc-posix-shm) (allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        rule("deny file-read-data", [bounds.home]),
        rule("allow file-read-data", [*bounds.readable, *bounds.writable]),
        rule("allow file-write*", [*bounds.writable, Path("/dev/null"), Path("/dev/fd")]),
        rule("deny file-write-unlink", bounds.pinned, "literal"),
        rule("deny file-write*", [*bounds.read_only, *bounds.hidden]),
        rule("deny file-read-data", bounds.hidden),
    )
    return [SEATBELT, "-p", "\n".join(rules)]
