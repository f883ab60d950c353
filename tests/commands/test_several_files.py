"""Files that share a machine, move, or use one name."""

import os

import pytest

from runner.store.applied import load_index, save_index
from tests.commands.test_apply import JOB, entries


def test_two_files_keep_each_others_entries(user):
    other = user.write({"b": JOB}, user.home / "other/heartbeats.yaml")
    user.apply({"a": JOB})
    user.heartbeats("apply", "--yes", "-f", other)
    assert user.changes() == {}
    plan = user.json("plan")
    assert plan["unmanaged"] == []
    assert plan["other_files"] == [{"job": "b", "scheduler": "builtin", "file": str(other)}]
    user.heartbeats("destroy", "--yes")
    assert entries(user) == ["b", "watchdog"]
    user.heartbeats("-f", other, "destroy", "--yes")
    assert entries(user) == []


@pytest.mark.parametrize("prune", [[], ["--prune"]])
def test_a_name_that_another_file_owns_is_refused(user, prune):
    user.apply({"a": JOB})
    other = user.write({"a": JOB | {"command": "echo other"}}, user.home / "other/heartbeats.yaml")
    said = user.heartbeats("apply", "--yes", "-f", other, *prune, code=2)
    assert f"{user.file} has applied a job of this name" in said
    assert user.run("a").summary == "hi"


def test_a_moved_file_keeps_its_entries_and_their_history(user):
    user.apply({"a": JOB})
    user.run("a")
    user.work = user.work.rename(user.home / "moved")
    assert "is gone" in user.heartbeats("status")
    assert user.changes() == {"a": "update"}
    user.apply()
    assert user.changes() == {}
    assert user.run("a").word == "OK"
    assert len(user.lines("a")) == 2


def test_a_link_to_the_file_is_the_same_file(user):
    user.apply({"a": JOB})
    (user.home / "link").symlink_to(user.work)
    assert user.changes("-f", user.home / "link/heartbeats.yaml") == {}


def test_destroy_works_from_where_a_file_has_moved_to(user):
    user.apply({"a": JOB})
    user.work = user.work.rename(user.home / "moved")
    user.heartbeats("destroy", "--yes")
    assert entries(user) == []


def test_destroy_leaves_the_namesake_of_a_file_that_is_out_of_reach(user):
    other = user.write({"a": JOB | {"command": "echo other"}}, user.home / "usb/heartbeats.yaml")
    user.heartbeats("apply", "--yes", "-f", other)
    other.unlink()
    user.write({"a": JOB})
    user.heartbeats("destroy", "--yes")
    assert entries(user) == ["a", "watchdog"]


def test_a_new_job_takes_nothing_from_another_files_deleted_namesake(user):
    user.apply({"a": JOB})
    line = user.run("a")
    user.heartbeats("pause", "a")
    user.heartbeats("destroy", "--yes")
    other = user.write({"a": JOB | {"command": "false"}}, user.home / "other/heartbeats.yaml")
    user.heartbeats("apply", "--yes", "-f", other)
    assert (user.status("a")["state"], user.lines("a")) == ("NEW", [])
    [kept] = user.state.glob("jobs/a.until-*/runs.log")
    assert kept.read_text() == f"{line}\n"


def test_a_job_that_comes_back_keeps_its_history_and_its_pause(user):
    user.apply({"a": JOB})
    line = user.run("a")
    user.heartbeats("pause", "a")
    user.heartbeats("destroy", "--yes")
    assert "it was held when it was deleted" in user.apply()
    assert (user.status("a")["state"], user.lines("a")) == ("PAUSED", [line])


def test_a_folder_of_the_users_own_is_not_made_a_job_folder(user):
    mine = user.write("mine", user.work / "a/job.json")
    user.write({"a": JOB}, state_dir=".")
    assert "holds files that heartbeats did not make" in user.heartbeats("apply", "--yes", code=2)
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("order", [("tokyo", "plain"), ("plain", "tokyo")])
def test_one_files_clock_does_not_spread_to_another(user, order):
    files = {name: user.write({name: JOB}, user.work / f"{name}.yaml") for name in order}
    for name, file in files.items():
        env = {"TZ": "Asia/Tokyo"} if name == "tokyo" else {}
        assert ("(TZ=Asia/Tokyo)" in user.heartbeats("apply", "-yf", file, env=env)) == bool(env)
    assert [user.changes("-f", file) for file in files.values()] == [{}, {}]
    coming = {status["job"]: status["next"] for status in user.json("status")}
    assert coming == {name: user.json("next", name, "-f", files[name])[0] for name in order}
    assert coming["tokyo"].endswith("T03:07:00+09:00")
    assert "TZ" not in user.heartbeats("status", "plain")


@pytest.fixture
def other(user):
    other = user.write({"b": JOB}, user.home / "usb/heartbeats.yaml")
    user.heartbeats("apply", "--yes", "-f", other)
    user.apply({"a": JOB})
    return other


@pytest.mark.parametrize("command", ["apply", "destroy"])
def test_prune_leaves_the_jobs_of_a_file_that_exists(user, other, command):
    assert "nmanaged" not in user.heartbeats(command, "--yes", "--prune")
    assert {"b", "watchdog"} <= set(entries(user))
    assert user.run("b").word == "OK"


def test_prune_deletes_the_jobs_of_a_file_that_is_gone_from_its_folder(user, other):
    other.unlink()
    assert "which is gone" in user.heartbeats("plan")
    user.heartbeats("apply", "--yes", "--prune")
    assert entries(user) == ["a", "watchdog"]
    assert [status["job"] for status in user.json("status")] == ["a"]


def test_prune_leaves_the_jobs_of_a_file_whose_folder_is_missing(user, other):
    other.parent.rename(user.home / "unplugged")
    said = " ".join(user.heartbeats("apply", "--yes", "--prune").split())
    assert "may be on a disk that is out" in said
    assert entries(user) == ["a", "b", "watchdog"]
    user.heartbeats("destroy", "--yes", "-f", other)
    assert entries(user) == ["a", "watchdog"]


def test_an_empty_mount_point_is_a_disk_that_is_out(user, other):
    index = load_index(user.state)
    assert os.path.ismount(index.disks[str(other)])
    save_index(user.state, index._replace(disks={str(other): str(other.parent)}))
    other.unlink()
    assert user.changes("--prune") == {}
    user.write({"a": JOB, "b": JOB})
    assert "has applied a job of this name" in user.heartbeats("apply", "--yes", code=2)
