"""What a snapshot would leave out, for the plan to name."""

import contextlib
import os
import stat
from typing import NamedTuple

from runner.snapshots.capture import COPIED_BYTES
from runner.snapshots.contents import HUGE, LARGE
from runner.snapshots.look import look
from runner.snapshots.scope import Scope
from runner.snapshots.versions import UNREAD, repository_of


class Gaps(NamedTuple):
    folders: list[str]
    """Not entered: too deep in a huge workdir, unreadable, or a program's own."""
    large: list[str]
    """Cloned where the disk can, and else only linked."""
    beyond: list[str]
    """Smaller files for which there is no room."""


def gaps_in(scope: Scope) -> Gaps:
    listing, sizes = look(scope), []
    for path in listing.stamps:
        with contextlib.suppress(OSError):
            facts = os.lstat(os.path.join(scope.root, path))
            if stat.S_ISREG(facts.st_mode) and not repository_of(path):
                sizes.append((facts.st_size, path))
    unread = (path for path, why in listing.closed.items() if why == UNREAD)
    gaps, room = Gaps([path for path in unread if not repository_of(path)], [], []), COPIED_BYTES
    for size, path in sorted(sizes):
        if size >= HUGE or (room := room - size) < 0:
            (gaps.large if size >= LARGE else gaps.beyond).append(path)
    return gaps
