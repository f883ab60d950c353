"""Finding the folders that removed jobs left."""

from reconciler.jobs.removed import removed_jobs

JOB = {"at": "03:07", "command": "echo done"}


def removed(user, file=None):
    return {name: job.folder.path for name, job in removed_jobs(user.state, file).items()}


def test_a_removed_job_is_found_under_any_state_dir_even_after_the_last_one_went(user):
    user.apply({"a": JOB, "b": JOB}, state_dir="kept")
    user.heartbeats("run", "a")
    assert removed(user) == {}
    user.apply({"b": JOB}, state_dir="kept")
    user.heartbeats("destroy", "--yes")
    assert removed(user) == removed(user, user.file) == {n: user.work / "kept" / n for n in "ab"}
    assert removed(user, user.home / "other.yaml") == {}
    assert [run["summary"] for run in user.json("runs", "a")] == ["done"]


def test_what_a_move_left_behind_is_no_second_job(user):
    user.apply({"ran": JOB, "new": JOB})
    user.run("ran")
    user.apply({"ran": JOB, "new": JOB}, state_dir="moved")
    assert removed(user) == {}
    user.heartbeats("destroy", "--yes")
    assert removed(user) == {name: user.work / "moved" / name for name in ("ran", "new")}


def test_a_removed_job_whose_name_is_taken_again_has_a_name_of_its_own(user):
    user.apply({"a": JOB})
    user.run("a")
    user.heartbeats("destroy", "--yes")
    user.apply({"a": JOB}, state_dir="elsewhere")
    (name,) = removed(user)
    assert (len(user.json("runs", name)), user.json("runs", "a")) == (1, [])
