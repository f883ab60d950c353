"""The snapshots by themselves. Those that name no system also run under Wine."""

import os
import random
import shutil
import sqlite3
import sys
import time

import pytest

from runner.snapshots import archive, capture, contents, look
from tests.testbed.one_job import put
from tests.testbed.trees import IS_POSIX, Engine, damage, grow, picture

SEEDS = int(os.environ.get("UNDO_SEEDS", 15 if IS_POSIX else 3))


@pytest.fixture
def engine(tmp_path):
    return Engine(tmp_path)


@pytest.fixture
def small_limits(monkeypatch):
    """Large is 1 kB, huge is 10 kB, and the disk cannot clone."""
    monkeypatch.setattr(contents, "LARGE", 1000)
    monkeypatch.setattr(contents, "HUGE", 10_000)
    monkeypatch.setattr(capture, "HUGE", 10_000)
    monkeypatch.setattr(contents, "_clone", lambda *_: False)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_damage_is_undone_to_every_byte_and_so_is_the_undo(engine, seed):
    grow(engine.root, seed)
    before = picture(engine.root)
    with engine.run():
        damage(engine.root, seed)
    damaged = picture(engine.root)
    assert damaged != before

    assert engine.undo() == {}
    assert picture(engine.root) == before
    assert engine.undo("undo", "redo") == {}
    assert picture(engine.root) == damaged


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_later_edit_is_never_overwritten(engine, seed):
    grow(engine.root, seed)
    with engine.run():
        damage(engine.root, seed)
    damaged = picture(engine.root)
    damage(engine.root, -seed - 1, times=6)
    edited = picture(engine.root)

    engine.undo()

    now = picture(engine.root)
    files = {path: at for path, at in edited.items() if isinstance(at, str) or at[1] is not None}
    later = {path: at for path, at in files.items() if damaged.get(path) != at}
    assert {path: now.get(path) for path in later} == later


@pytest.mark.parametrize("seed", range(SEEDS) if IS_POSIX else [])
def test_on_posix_an_undo_that_is_killed_at_any_step_is_finished_by_the_next(engine, seed):
    grow(engine.root, seed)
    before = picture(engine.root)
    with engine.run():
        damage(engine.root, seed)
    dice = random.Random(seed)
    for attempt in range(3):
        steps_left = dice.randrange(25)
        if (child := os.fork()) == 0:

            def die_in_time(event, _):
                nonlocal steps_left
                steps_left -= event in (
                    "os.rename",
                    "os.remove",
                    "os.mkdir",
                    "os.rmdir",
                    "os.chmod",
                )
                if steps_left < 0:
                    os._exit(9)

            sys.addaudithook(die_in_time)
            try:
                engine.undo(own_id=f"killed {attempt}")
            finally:
                os._exit(0)
        os.waitpid(child, 0)

    assert engine.undo() == {}
    assert picture(engine.root) == before


def test_moves_and_what_was_lost_are_told_apart(engine):
    for name in ("inbox/scan.pdf", "library/scan.pdf", "moved", "gone", "emptied", "rewritten"):
        put(engine.root / name, f"{name}\n")
    put(engine.root / "edited", "one\ntwo\n")
    put(engine.root / "touched")
    with engine.run():
        (engine.root / "inbox/scan.pdf").replace(engine.root / "library/scan.pdf")
        (engine.root / "moved").rename(engine.root / "library/moved")
        (engine.root / "gone").unlink()
        put(engine.root / "emptied", "")
        put(engine.root / "rewritten", "other\n")
        put(engine.root / "edited", "one\n2\n")
        put(engine.root / "new/deep/file")
        os.utime(engine.root / "touched", (1, 1))

    assert {path: (f.change, f.origin, f.harm) for path, f in engine.files().items()} == {
        "library/scan.pdf": ("moved", "inbox/scan.pdf", "replaced"),
        "library/moved": ("moved", "moved", None),
        "gone": ("deleted", None, "deleted"),
        "emptied": ("changed", None, "emptied"),
        "rewritten": ("changed", None, "replaced"),
        "edited": ("changed", None, None),
        "new/deep/file": ("added", None, None),
    }


def test_a_change_of_case_alone_is_undone_without_losing_the_file(engine):
    put(engine.root / "readme", "text")
    with engine.run():
        (engine.root / "readme").rename(engine.root / "README")
    assert engine.undo() == {}
    assert os.listdir(engine.root) == ["readme"]


def test_a_moved_file_stays_where_it_is_if_its_old_place_is_taken(engine):
    put(engine.root / "inbox/scan.pdf", "first")
    with engine.run():
        (engine.root / "inbox/scan.pdf").rename(engine.root / "filed.pdf")
    put(engine.root / "inbox/scan.pdf", "second")

    assert engine.undo() == {"inbox/scan.pdf": "changed_since", "filed.pdf": "only_copy"}
    assert (engine.root / "filed.pdf").read_text() == "first"


def test_on_posix_an_edit_that_puts_size_and_time_back_is_seen(engine):
    os.utime(file := put(engine.root / "file", "aaaa"), (5, 5))
    time.sleep(0.02)
    with engine.run():
        os.utime(put(file, "bbbb"), (5, 5))
    engine.undo()
    assert (file.read_text(), file.stat().st_mtime) == ("aaaa", 5)


def test_on_posix_nothing_is_written_through_a_link_that_took_a_folders_place(engine, tmp_path):
    put(engine.root / "docs/file")
    (tmp_path / "elsewhere").mkdir()
    with engine.run():
        (engine.root / "docs/file").unlink()
    (engine.root / "docs").rmdir()
    (engine.root / "docs").symlink_to(tmp_path / "elsewhere")

    assert engine.undo() == {"docs/file": "in_the_way"}
    assert os.listdir(tmp_path / "elsewhere") == []


def test_the_workdirs_own_repository_is_left_alone_unless_all_of_it_is_gone(engine):
    head = put(engine.root / ".git/HEAD", "old")
    with engine.run():
        put(head, "new")
    assert engine.files() == {}

    with engine.run("second"):
        shutil.rmtree(engine.root / ".git")
    assert list(engine.files("second")) == [".git"]
    engine.undo("second")
    assert head.read_text() == "new"


def test_a_nested_repository_that_was_used_since_is_left_whole(engine):
    put(engine.root / "lib/.git/HEAD")
    with engine.run():
        put(engine.root / "lib/.git/objects/of-the-run")
    time.sleep(0.05)
    put(engine.root / "lib/.git/objects/later")

    assert engine.undo() == {"lib/.git": "changed_since"}
    assert len(os.listdir(engine.root / "lib/.git/objects")) == 2


def test_what_can_be_rebuilt_is_skipped_but_a_mark_dropped_by_the_run_hides_nothing(engine):
    for name in ("node_modules/a", "env/pyvenv.cfg", "env/b", "docs/c"):
        put(engine.root / name)
    with engine.run():
        shutil.rmtree(engine.root / "node_modules")
        for name in ("env/b", "docs/c", "docs/CACHEDIR.TAG", "__pycache__/d"):
            put(engine.root / name, "changed")
    assert sorted(engine.files()) == ["docs/CACHEDIR.TAG", "docs/c"]


def test_the_secrets_file_is_never_stored_and_a_change_to_it_is_named(tmp_path):
    secrets = put(tmp_path / "work/secrets.env", "TOKEN=hunter2")
    engine = Engine(tmp_path, secrets=(str(secrets),))
    with engine.run():
        put(secrets, "TOKEN=hunter33")

    assert not engine.files()["secrets.env"].is_covered
    assert engine.undo() == {"secrets.env": "not_kept"}
    assert not [file for file in tmp_path.glob("state/*/*/*") if b"hunter" in file.read_bytes()]


def test_a_large_file_is_copied_and_survives_a_write_in_place(engine, small_limits):
    file = put(engine.root / "large", "a" * 5000)
    with engine.run(), file.open("r+") as opened:
        opened.write("b")
    assert engine.undo() == {}
    assert file.read_text() == "a" * 5000


def test_a_huge_file_is_linked_which_survives_all_but_a_write_in_place(engine, small_limits):
    names = ("deleted", "replaced", "moved", "written")
    files = {name: put(engine.root / name, name * 5000) for name in names}
    with engine.run():
        assert os.stat(files["deleted"]).st_nlink == 2
        files["deleted"].unlink()
        put(engine.root / "draft", "x" * 20_000).replace(files["replaced"])
        files["moved"].rename(engine.root / "elsewhere")
        with files["written"].open("r+") as opened:
            opened.write("b")

    assert [path for path, file in engine.files().items() if not file.is_covered] == ["written"]
    assert engine.undo() == {"written": "not_kept"}
    assert [name for name in names if files[name].read_text() != name * 5000] == ["written"]


def test_past_the_room_the_largest_go_uncopied_and_their_moves_are_still_undone(
    engine, monkeypatch
):
    monkeypatch.setattr(capture, "COPIED_BYTES", 100)
    for name, size in (("small", 10), ("big", 500), ("bigger", 600)):
        put(engine.root / name, "x" * size)
    with engine.run():
        (engine.root / "small").unlink()
        (engine.root / "big").unlink()
        (engine.root / "bigger").rename(engine.root / "moved")

    assert engine.undo() == {"big": "not_kept"}
    assert sorted(os.listdir(engine.root)) == ["bigger", "small"]


def test_a_huge_workdir_is_covered_from_the_top_and_nothing_seems_to_come_or_go(
    engine, monkeypatch
):
    monkeypatch.setattr(look, "MOST_PATHS", 12)
    for n in range(30):
        put(engine.root / f"{n % 3}/deep/{n}")
    top = put(engine.root / "top")
    with engine.run():
        top.unlink()
        shutil.rmtree(engine.root / "0")
        shutil.rmtree(engine.root / "2/deep")

    found = engine.files()
    assert {path.partition("/")[0] for path in found} == {"top", "0", "2"}
    assert [path for path, file in found.items() if not file.is_covered] == ["2/deep"]


def test_programs_own_folders_in_the_home_folder_are_not_entered(tmp_path):
    engine = Engine(tmp_path, home=str(tmp_path / "work"))
    names = (".bashrc", ".mozilla/cookies", "AppData/x", "notes/.obsidian/x")
    for name in names:
        put(engine.root / name)
    with engine.run():
        for name in names:
            put(engine.root / name, "changed")
    assert sorted(engine.files()) == [".bashrc", "notes/.obsidian/x"]


def test_the_store_is_bounded_and_keeps_the_newest_runs(engine, monkeypatch, tmp_path):
    monkeypatch.setattr(archive, "RECENT_BYTES", 250_000)
    for number in range(12):
        with engine.run(str(number)):
            (engine.root / "file").write_bytes(random.Random(number).randbytes(100_000))

    assert [number for number in range(12) if engine.files(str(number))] == [9, 10, 11]
    [file] = tmp_path.glob("state/undo/*/files.sqlar")
    assert file.stat().st_size < 500_000
    assert [engine.undo(run, f"undo {run}") for run in ("11", "10", "9")] == [{}] * 3
    assert (engine.root / "file").read_bytes() == random.Random(8).randbytes(100_000)


def test_a_damaged_copy_is_not_restored(engine, tmp_path):
    file = put(engine.root / "file", "old")
    with engine.run():
        put(file, "new")
    with sqlite3.connect(*tmp_path.glob("state/undo/*/files.sqlar")) as database:
        database.execute("UPDATE sqlar SET data = ? WHERE data = ?", (b"odd", b"old"))
    database.close()

    assert engine.undo() == {"file": "the kept copy is damaged"}
    assert os.listdir(engine.root) == ["file"]
    assert file.read_text() == "new"


def test_the_run_that_destroyed_the_most_outlasts_the_small_ones_after_it(engine, monkeypatch):
    monkeypatch.setattr(archive, "RECENT_BYTES", 5000)
    photos = put(engine.root / "photos", "x" * 100_000)
    with engine.run():
        photos.unlink()
    for number in range(5):
        with engine.run(str(number)):
            put(engine.root / "log", str(number))
    assert engine.undo() == {}
    assert photos.stat().st_size == 100_000


def test_a_secrets_file_that_the_run_moved_is_not_stored_either(tmp_path):
    secrets = put(tmp_path / "work/secrets.env", "TOKEN=hunter2")
    engine = Engine(tmp_path, secrets=(str(secrets),))
    with engine.run():
        secrets.rename(engine.root / "filed.txt")

    assert engine.undo() == {}
    assert secrets.read_text() == "TOKEN=hunter2"
    assert not [file for file in tmp_path.glob("state/*/*/*") if b"hunter" in file.read_bytes()]
