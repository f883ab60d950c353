"""Which kind of wake a folder stands for. Each kind imports only what it needs."""

import signal

import runner
from runner.model.clock import Clock, adopt_zone
from runner.model.job import CHAT, CHECK, WATCHDOG
from runner.store.applied import has_index, load_applied
from runner.store.chat import is_chat_folder
from runner.store.check import answer
from runner.store.folder import JobFolder
from runner.wake.wake import leave_idle_note, wake


def dispatch(path: str) -> bool:
    """False if something failed."""
    clock, folder = Clock(), JobFolder(path)
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: setattr(clock, "quitting", True))
    if folder.path.name == WATCHDOG:
        return _wake_watchdog(folder, clock)
    if folder.path.name == CHAT and is_chat_folder(folder):
        from runner.chat.reader import read_chats

        read_chats(folder.path.parents[1], clock)
    elif folder.path.name == CHECK:
        answer(folder.path)
    elif path != "--imports":
        return _wake_job(folder, clock)
    return True


def _wake_watchdog(folder: JobFolder, clock: Clock) -> bool:
    from runner.notices.stranded import keep_guard
    from runner.wake.sweep import sweep

    fine = sweep(folder.path.parent, clock)
    keep_guard(folder.path.parent, clock.now())
    return fine


def _wake_job(folder: JobFolder, clock: Clock) -> bool:
    applied = None
    try:
        applied = load_applied(folder)
    finally:
        if applied is None:
            from runner.wake.lost import report_lost

            is_lost = report_lost(folder, clock)
    if applied is None:
        return not is_lost
    if not has_index(applied.home):
        from runner.wake.lost import rebuild_index

        rebuild_index(applied)
    adopt_zone(applied.recorded.environment)
    runner.runs_one_program_at_a_time = True
    fine = wake(folder, clock)
    if fine:
        leave_idle_note(folder, clock.now())
    return fine
