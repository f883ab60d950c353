"""Taking turns: a queue of this user's runs, across jobs and files, first come first served.

A ticket is a file, and it is alive while its owner holds a lock that the system frees at death.
"""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from runner.model.applied import Applied
from runner.snapshots.scope import is_within, worktrees_folder
from runner.store.files import Damaged, make_folder, read_json, remove, write_json
from runner.store.folder import locked

_OURS = set[Path]()
"""A process cannot ask about its own lock without losing it."""


class Ticket(NamedTuple):
    job: str
    folder: str
    run_id: str
    places: Sequence[str]
    """The real paths that it may change. The first is where it works."""
    is_agent: bool = False
    file: str = ""
    may_spend: float = 0


def places_of(applied: Applied) -> list[str]:
    """A job in a worktree shares its folder with nobody."""
    job = applied.job
    workdir = str(worktrees_folder(applied.home) / job.name) if job.worktree else job.workdir
    return [os.path.realpath(path) for path in (workdir, job.checklist) if path]


Rule = Callable[[Ticket, list[Ticket]], list[Ticket]]
"""Of the tickets ahead of one, working or waiting, those that it has to wait for."""


def overlapping(ticket: Ticket, ahead: list[Ticket]) -> list[Ticket]:
    return [
        other
        for other in ahead
        if any(is_within(a, b) or is_within(b, a) for a in ticket.places for b in other.places)
    ]


@contextlib.contextmanager
def turn(
    home: str,
    ticket: Ticket,
    wait: Callable[[list[Ticket]], None],
    bury: Callable[[Ticket], bool],
    rule: Rule = overlapping,
) -> Iterator[None]:
    """`wait` is called for as long as others are ahead. It sleeps a little, or raises to give up.

    `bury` is given each dead ticket, and says whether its run has been dealt with. Until then the
    ticket counts, since its agent may live on and its changes are not taken yet.
    """
    queue = Path(home, "turns")
    make_folder(queue)
    with contextlib.ExitStack() as stack:
        with _desk(queue):
            number = max(map(_number, _tickets(queue)), default=0) + 1
            own = queue / f"{number}-{os.urandom(4).hex()}.json"
            stack.callback(_throw_away, own)
            stack.enter_context(locked(own.with_suffix(".lock"), wait=0))
            _OURS.add(own)
            write_json(own, ticket._asdict())
        while blockers := rule(ticket, list(_ahead(own, bury))):
            wait(blockers)
        yield


def _ahead(own: Path, bury: Callable[[Ticket], bool]) -> Iterator[Ticket]:
    with _desk(own.parent):
        earlier = [path for path in _tickets(own.parent) if _number(path) < _number(own)]
        found = [(path, _read(path), _is_alive(path)) for path in sorted(earlier, key=_number)]
    for path, ticket, is_alive in found:
        if ticket and (is_alive or not bury(ticket)):
            yield ticket
        elif not is_alive:
            _throw_away(path)


@contextlib.contextmanager
def _desk(queue: Path) -> Iterator[None]:
    with locked(queue / "lock", wait=120) as held:
        if not held:
            raise TimeoutError(f"another process does not let go of {queue / 'lock'}")
        yield


def _tickets(queue: Path) -> list[Path]:
    return list(queue.glob("[0-9]*-*.json"))


def _number(ticket: Path) -> int:
    return int(ticket.name.partition("-")[0])


def _read(path: Path) -> Ticket | None:
    with contextlib.suppress(Damaged):
        return read_json(path, lambda fields: Ticket(**fields))
    return None


def _is_alive(path: Path) -> bool:
    if path in _OURS:
        return True
    with locked(path.with_suffix(".lock"), wait=0) as held:
        return not held


def _throw_away(path: Path) -> None:
    _OURS.discard(path)
    with contextlib.suppress(OSError):
        remove(path)
        remove(path.with_suffix(".lock"))
