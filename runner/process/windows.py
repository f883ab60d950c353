"""A process tree on Windows: a job object, which the system empties even if the runner dies."""

import ctypes
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import wintypes
from typing import Self

from runner.process.failures import Failure

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_KILL_ON_JOB_CLOSE = 0x2000
_PROCESS_LIST, _EXTENDED_LIMITS = 3, 9
_TERMINATE, _SET_QUOTA, _RESUME, _QUERY = 0x1, 0x100, 0x800, 0x1000
_READ_MEMORY, _WAIT = 0x10, 0x100000
_ENDING_SECONDS = 5
_POINTER = ctypes.sizeof(ctypes.c_size_t)
_PARAMETERS_AT, _SUBSYSTEM_AT, _CONSOLE_AT = 4 * _POINTER, 0x128 if _POINTER == 8 else 0xB4, 0x10
"""Offsets in a process's environment block, and in its parameters."""
_CONSOLE_PROGRAM = 3

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_native = ctypes.WinDLL("ntdll")
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION; only the flags are used."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class _Members(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST."""

    _fields_ = (
        ("assigned", wintypes.DWORD),
        ("listed", wintypes.DWORD),
        ("ids", ctypes.c_size_t * 1024),
    )


class Tree:
    def __init__(
        self, arguments: Sequence[str], workdir: str, environment: Mapping[str, str], umask: int
    ) -> None:
        self.ended = 0
        self.failure: Failure | None = None
        self._awaited: dict[int, tuple[wintypes.HANDLE, str]] = {}
        self._detached: set[int] = set()
        pipe = subprocess.PIPE
        # Suspended, so that it starts nothing before it is in the job.
        self.process = subprocess.Popen(
            arguments,
            cwd=workdir,
            # Into a pipe, Python would write the ANSI code page, and crash on other letters.
            env={"PYTHONIOENCODING": "utf-8", **environment},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            creationflags=subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED,
        )
        try:
            self._job = _resume_in_a_job(self.process.pid)
        except BaseException:
            self.process.kill()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ended = sum(map(_is_program, self._members()))
        _kernel.TerminateJobObject(self._job, 1)
        # Ending takes a moment, and until then they hold their files open.
        deadline = time.monotonic() + _ENDING_SECONDS
        while self._members() and time.monotonic() < deadline:
            time.sleep(0.01)
        for handle in (self._job, *(handle for handle, _ in self._awaited.values())):
            _kernel.CloseHandle(handle)

    def reap(self) -> None:
        """Learn how those ended that outlived the program, as a GUI program does PowerShell."""
        for pid, (handle, name) in list(self._awaited.items()):
            if _kernel.WaitForSingleObject(handle, 0) == 0:
                code = wintypes.DWORD()
                _kernel.GetExitCodeProcess(handle, ctypes.byref(code))
                _kernel.CloseHandle(self._awaited.pop(pid)[0])
                if code.value and not self.failure:
                    self.failure = Failure(name, code.value, True)

    def is_at_work(self) -> bool:
        """Whether anything is left but daemons: console programs that have no console."""
        origins = {pid: _origin(pid) for pid in self._members() if _is_program(pid)}
        self._detached |= {pid for pid, (_, is_detached) in origins.items() if is_detached}
        for _ in origins:
            self._detached |= {p for p, (parent, _) in origins.items() if parent in self._detached}
        at_work = origins.keys() - self._detached - {self.process.pid}
        for pid in at_work - self._awaited.keys():
            # Any other has a parent to judge how it ends.
            if origins[pid][0] not in at_work:
                handle = wintypes.HANDLE(_kernel.OpenProcess(_QUERY | _WAIT, False, pid))
                self._awaited[pid] = handle, _file_name(pid)
        self.reap()
        return bool(at_work)

    def _members(self) -> list[int]:
        members = _Members()
        _kernel.QueryInformationJobObject(
            self._job, _PROCESS_LIST, ctypes.byref(members), ctypes.sizeof(members), None
        )
        return list(members.ids[: members.listed])


def _is_program(pid: int) -> bool:
    """The host of the hidden console is in the job too, and outlives the program by a moment."""
    return _file_name(pid).lower() not in ("", "conhost.exe")


def _file_name(pid: int) -> str:
    path = ctypes.create_unicode_buffer(1024)
    size = wintypes.DWORD(len(path))
    with _opened(pid, _QUERY) as process:
        _kernel.QueryFullProcessImageNameW(process, 0, path, ctypes.byref(size))
    return str(path.value).rpartition("\\")[2]


def _origin(pid: int) -> tuple[int, bool]:
    """Its parent, and whether it is detached. One that cannot be read is not, so is waited for."""
    with _opened(pid, _QUERY | _READ_MEMORY) as process:

        def read(address: int) -> int | None:
            value = ctypes.c_ssize_t()
            size, at = ctypes.c_size_t(_POINTER), ctypes.c_void_p(address)
            is_read = _kernel.ReadProcessMemory(process, at, ctypes.byref(value), size, None)
            return value.value if is_read else None

        basics = (ctypes.c_size_t * 6)()
        _native.NtQueryInformationProcess(process, 0, basics, ctypes.sizeof(basics), None)
        block, parent = basics[1], basics[5]
        subsystem = (read(block + _SUBSYSTEM_AT) or 0) & 0xFFFF
        console = read((read(block + _PARAMETERS_AT) or 0) + _CONSOLE_AT)
        return parent, subsystem == _CONSOLE_PROGRAM and console in (0, -1)


def _resume_in_a_job(pid: int) -> wintypes.HANDLE:
    job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
    limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
    with _opened(pid, _TERMINATE | _SET_QUOTA | _RESUME) as process:
        if not (
            _kernel.SetInformationJobObject(
                job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
            and _kernel.AssignProcessToJobObject(job, process)
        ):
            raise ctypes.WinError(ctypes.get_last_error())
        if status := _native.NtResumeProcess(process):
            raise ctypes.WinError(_native.RtlNtStatusToDosError(status))
    return job


@contextmanager
def _opened(pid: int, rights: int) -> Iterator[wintypes.HANDLE]:
    """If the process has gone, the handle is null, and each call on it fails."""
    process = wintypes.HANDLE(_kernel.OpenProcess(rights, False, pid))
    try:
        yield process
    finally:
        _kernel.CloseHandle(process)
