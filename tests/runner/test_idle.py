"""A wake with nothing to do leaves at once, and never at the cost of a run."""

import subprocess
import sys
import time

import pytest

from runner.idle import NAME, is_idle
from runner.model.triggers import Upstream
from runner.store.controls import Request, save_request
from runner.store.queue import enqueue

FAR_SLOT = {"every": "1d", "command": "echo ran >> ran.txt"}


def woken(user, **env):
    """The modules that a real wake loaded."""
    command = [sys.executable, "-I", "-X", "importtime", "-m", "runner", user.folder("job").path]
    done = subprocess.run(command, env=user.env | env, capture_output=True, text=True, check=False)
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def rested(user, **keys):
    user.apply({"job": FAR_SLOT | keys, "first": FAR_SLOT})
    assert "runner.model" in woken(user)
    return user.folder("job")


def test_a_second_idle_wake_does_not_load_the_package(user):
    rested(user)
    assert not {"runner.model", "json", "pathlib"} & woken(user)


def test_the_note_ends_at_the_next_slot_and_when_the_clock_is_set_back(user):
    path, now = str(rested(user).path), time.time()
    slot = (now // 86400 + 1) * 86400
    assert [is_idle(path, at) for at in (now - 60, slot - 1, slot)] == [False, True, False]


def test_the_note_ends_with_the_job(user):
    path = str(rested(user, until="10m").path)
    assert not is_idle(path, time.time() + 600)


def test_a_request_is_served_in_spite_of_the_note(user):
    save_request(rested(user), Request("20270104-120000-1234", time.time()))
    woken(user)
    assert user.line("job").word == "OK"


def test_a_trigger_is_served_in_spite_of_the_note(user):
    user.apply({"first": FAR_SLOT, "job": {"after": "first", "command": "true"}})
    for count in (1, 2):
        woken(user)
        enqueue(user.folder("job"), Upstream(f"first-{count}", time.time(), "id", "", "", []))
        woken(user)
        assert len(user.lines("job")) == count


def test_a_lost_job_file_is_told_in_spite_of_the_note(user):
    rested(user).job.unlink()
    user.program("notify-send", f'echo "$@" > {user.home}/told')
    woken(user)
    assert "job.json is missing" in (user.home / "told").read_text()


def test_another_zone_voids_the_note(user):
    rested(user)
    assert "runner.model" in woken(user, TZ="Asia/Tokyo")


@pytest.mark.parametrize("keep", [0, 5, 40, -1])
def test_a_note_that_was_cut_off_is_passed_over(user, keep):
    note = rested(user).path / NAME
    note.write_bytes(note.read_bytes()[:keep])
    assert not is_idle(str(note.parent), time.time())
