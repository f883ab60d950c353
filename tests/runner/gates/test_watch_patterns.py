"""A pattern matches, or the cause is named."""

import os
import subprocess

import pytest

from tests.testbed.beats import Beats


@pytest.mark.parametrize("pattern", ["inbx", "Inbx/", "inbox [2027]/*.pdf"])
def test_a_slip_is_named_in_the_plan_and_by_the_run(user, pattern):
    (user.work / "inbox").mkdir()
    job = Beats(user, watch=pattern, notify_command="cat > told")
    said = f"{pattern.split('/')[0]} does not exist"
    assert said in " ".join(user.heartbeats("plan").split())
    assert job.beat().word != "OK"
    assert said in (user.work / "told").read_text()


def test_a_slip_in_one_pattern_does_not_hold_up_another(user):
    job = Beats(user, watch=["inbx", "inbox"])
    job.put("inbox/a.pdf")
    assert job.changed() == ["inbox/a.pdf"]
    assert "(did you mean inbox?)" in job.beat().summary


def test_a_file_that_comes_and_is_used_up_is_no_slip(user):
    job = Beats(user, watch="order.txt", command="rm order.txt")
    job.put("order.txt")
    job.beat()
    assert job.is_quiet()


@pytest.mark.parametrize("pattern", ["Scans [2027]/*.pdf", "*/in [tray]/*.pdf", "Scans [2027]"])
def test_brackets_in_the_name_of_a_folder_are_part_of_it(user, pattern):
    job = Beats(user, watch=pattern)
    name = "x/in [tray]/a.pdf" if pattern.startswith("*") else "Scans [2027]/a.pdf"
    job.put(name)
    assert job.changed() == [name]


@pytest.mark.parametrize("pattern", ["Scans [2027]", "Scans [2027]/*.pdf"])
def test_a_folder_that_goes_away_is_a_failure_and_forgets_nothing(user, pattern):
    job = Beats(user, watch=pattern)
    folder = job.put("Scans [2027]/a.pdf").parent
    job.beat()
    folder.rename(user.work / "away")
    assert job.beat().word == "FAIL"
    (user.work / "away").rename(folder)
    assert job.is_quiet()


def test_a_linked_subfolder_is_watched_once_whatever_loops_it_has(user):
    job = Beats(user, watch="notes")
    notes, shared = job.put("notes/own/a.md").parents[1], job.put("drive/b.md").parent
    (notes / "shared").symlink_to(shared)
    (notes / "alias").symlink_to(notes / "own")
    (shared / "back").symlink_to(notes)
    (shared / "up").symlink_to(user.work)
    assert job.changed() == ["notes/own/a.md", "notes/shared/b.md"]
    shared.rename(user.work / "unplugged")
    assert f"{shared} does not exist" in job.beat().summary
    (user.work / "unplugged").rename(shared)
    assert job.is_quiet()


@pytest.fixture
def deep(user):
    def make(name, depth):
        folder = os.open(user.work, os.O_RDONLY)
        for _ in range(depth):
            os.mkdir(name, dir_fd=folder)
            above, folder = folder, os.open(name, os.O_RDONLY, dir_fd=folder)
            os.close(above)
        os.close(os.open("a.md", os.O_CREAT, dir_fd=folder))
        os.close(folder)

    yield make
    # pytest's own cleaning would recurse too deep.
    subprocess.run(["rm", "-rf", "d", "deeper"], cwd=user.work, check=True)


def test_a_tree_1200_deep_is_watched(user, deep):
    if os.pathconf(user.work, "PC_PATH_MAX") < 4096:
        pytest.skip("the system's paths are shorter")
    deep("d", 1200)
    assert Beats(user, watch="d").changed() == ["d/" * 1200 + "a.md"]


def test_a_path_too_long_for_the_system_is_a_clear_failure(user, deep):
    deep("deeper", 700)
    summary = Beats(user, watch="deeper").beat().summary
    assert "more than the system can open" in summary
    assert "flatten that folder" in summary
