"""Long files with many edits, which are matched between anchors."""

import random
import time

import pytest

from reconciler.jobs.hunks import Sign, hunks


def between(old, new):
    return hunks(*("".join(f"{line}\n" for line in side).encode() for side in (old, new)), str)


@pytest.mark.parametrize("kinds", [5, 400, 10**6])
def test_the_hunks_turn_the_old_text_into_the_new(kinds):
    chance = random.Random(kinds)
    for _ in range(10):
        old = [str(chance.randrange(kinds)) for _ in range(900)]
        new = old[:]
        for _ in range(20):
            at, source = chance.randrange(len(new)), chance.randrange(len(old))
            new[at : at + chance.randrange(4)] = old[source : source + chance.randrange(4)]
        patched = old[:]
        for hunk in reversed(between(old, new)):
            place = slice(hunk.old.start, hunk.old.stop)
            assert old[place] == [line.text for line in hunk.lines if line.sign != Sign.ADDED]
            patched[place] = [line.text for line in hunk.lines if line.sign != Sign.REMOVED]
        assert patched == new


def test_an_edit_to_every_other_line_is_found_exactly_and_quickly():
    old, started = range(19_000), time.process_time()
    [hunk] = between(old, (f"{n}x" if n % 2 else n for n in old))
    assert time.process_time() - started < 2
    assert [line.sign for line in hunk.lines] == [Sign.SAME, Sign.REMOVED, Sign.ADDED] * 9500
