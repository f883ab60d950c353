"""`worktree`, and pushing from a checkout that holds other work."""

import json
import os
import subprocess

import pytest

from tests.runner.undo.test_commands import start_and_kill
from tests.testbed.beats import Beats
from tests.testbed.claude import call, receipt
from tests.testbed.one_job import (
    apply_job,
    assert_fails,
    assert_ok,
    last_record,
    put,
    run_job,
    shell,
)
from tests.testbed.trees import picture
from tests.testbed.user import eventually


class Checkout:
    """A clone of a local remote, with staged, unstaged, untracked and stashed work."""

    def __init__(self, user):
        self.user, self.path, self.remote = user, user.home / "app", user.home / "remote.git"
        put(user.home / ".gitconfig", "[user]\nname = Me\nemail = me@example.com\n")
        put(self.path / "lib/sum.sh", "echo 3\n")
        put(self.path / "lab/notes", "kept\n")
        put(self.path / ".gitignore", "build\n")
        self.sh("git init -qb main; git add -A; git commit -qm one")
        self.sh(f"git clone -q --bare . {self.remote}; git remote add origin {self.remote}")
        self.sh("git fetch -q")

    def dirty(self):
        self.sh("echo stashed >> lab/notes; git stash -q; echo a > staged; git add staged")
        self.sh("echo '# mine' >> lib/sum.sh; echo private > diary")

    def sh(self, script, folder=None):
        options = {"cwd": folder or self.path, "env": self.user.env, "text": True}
        return subprocess.check_output(["sh", "-ec", script], **options).strip()

    def state(self):
        files = {k: v for k, v in picture(self.path).items() if k.parts[0] != ".git"}
        own = [(self.path / ".git" / name).read_bytes() for name in ("index", "HEAD", "config")]
        return files, own, self.sh("git rev-parse HEAD; git stash list")

    @property
    def branches(self):
        return self.sh("git for-each-ref --format='%(refname:short)' refs/heads/heartbeat").split()

    def assert_no_worktree_is_left(self):
        assert len(self.sh("git worktree list").splitlines()) == 1
        assert list(self.user.state.with_name("heartbeats-worktrees").iterdir()) == []


@pytest.fixture
def checkout(user):
    return Checkout(user)


def command(checkout, script, **keys):
    return {"at": "03:07", "workdir": checkout.path, "worktree": True, "command": script, **keys}


def test_the_real_agents_nightly_fix_leaves_a_dirty_checkout_as_it_was(user, api, agent, checkout):
    checkout.sh("git clone -q remote.git other; cd other; touch newer; git add .", user.home)
    checkout.sh("git commit -qm two; git push -q", user.home / "other")
    checkout.dirty()
    before = checkout.state()
    tree = user.state.with_name("heartbeats-worktrees") / "job"
    api.play(
        shell("git checkout -- ."),
        call("Read", file_path=str(tree / "lib/sum.sh")),
        call("Write", file_path=str(tree / "lib/sum.sh"), content="echo 4\n"),
        shell("git add -A && git commit -qm 'Fix the sum' && git push -q origin HEAD"),
        call("Write", file_path=str(tree / "NOTES"), content="left uncommitted\n"),
        receipt("Fixed"),
    )
    keys = {"workdir": checkout.path, "worktree": "origin/main", "allow": ["git"]}

    record = run_job(user, agent | keys | {"verify": "grep 4 lib/sum.sh; touch litter"})

    assert_ok(record)
    assert checkout.state() == before
    branch = f"heartbeat/job/{record.id}"
    assert checkout.branches == [branch]
    assert record.changed.branch == branch
    subjects = [commit.partition(" ")[2] for commit in record.changed.commits]
    assert subjects == ["Fix the sum", f"job: what run {record.id} left uncommitted"]
    pushed = checkout.sh(f"git ls-tree -r --name-only {branch}", checkout.remote).split()
    assert pushed == [".gitignore", "lab/notes", "lib/sum.sh", "newer"]
    assert [file["path"] for file in user.json("diff", "job")] == ["NOTES", "lib/sum.sh"]
    said = user.heartbeats("undo", "job", "--yes")
    assert f"git branch -D {branch}" in said
    assert "could use `git`" in said
    assert checkout.state() == before
    checkout.assert_no_worktree_is_left()


def test_the_fence_follows_the_real_agent_into_the_worktree(user, api, agent, checkout):
    checkout.dirty()
    before = checkout.state()
    tree = user.state.with_name("heartbeats-worktrees") / "job"
    paths = (tree / "lab/new", checkout.path / "new", user.state / "new")
    writes = [call("Write", file_path=str(path), content="x") for path in paths]
    api.play(*writes, shell("git stash pop"), receipt())

    record = run_job(user, agent | {"workdir": checkout.path, "worktree": True, "allow": ["git"]})

    assert len(record.refused) == 4
    assert (checkout.state(), checkout.branches) == (before, [])


def test_a_run_that_changed_nothing_leaves_no_branch(user, checkout):
    record = run_job(user, command(checkout, "touch build", verify="touch litter"))
    assert (record.word, record.changed, checkout.branches) == ("OK", None, [])
    checkout.assert_no_worktree_is_left()


def test_a_workdir_within_the_checkout_is_followed_and_gates_look_at_the_users(user, checkout):
    put(checkout.path / "lib/untracked")
    keys = {"workdir": checkout.path / "lib", "watch": "untracked", "precheck": "test -e untracked"}
    assert_ok(run_job(user, command(checkout, 'echo "$PWD" > where; ! test -e untracked', **keys)))
    where = checkout.sh(f"git show {checkout.branches[0]}:lib/where")
    assert where.endswith("heartbeats-worktrees/job/lib")
    assert user.run("job").summary == "nothing new"


def test_work_lands_on_the_runs_branch_whatever_the_agent_checks_out(user, checkout):
    checkout.sh("git branch mine")
    record = run_job(user, command(checkout, "git checkout -q mine; touch file; rm .git; exit 3"))
    assert_fails(record, "exit")
    assert checkout.sh("git rev-parse mine") == checkout.sh("git rev-parse main")
    assert checkout.sh(f"git diff --name-only main {record.changed.branch}") == "file"
    checkout.assert_no_worktree_is_left()


def test_a_killed_runs_work_is_committed_and_its_worktree_removed(user, checkout):
    script = "echo half > file; touch $(git rev-parse --git-dir)/index.lock ~/ready; sleep 60"
    apply_job(user, command(checkout, script, undo=True))
    start_and_kill(user, user.home / "ready")

    assert user.json("diff", "job") == [{"path": "file", "change": "added"}]

    assert checkout.sh(f"git show {checkout.branches[0]}:file") == "half"
    checkout.assert_no_worktree_is_left()


def test_a_ref_that_cannot_be_had_stops_the_run_and_no_checkout_stops_the_plan(user, checkout):
    assert_fails(run_job(user, command(checkout, "true", worktree="origin/no")), "fetch", "no")
    assert_fails(run_job(user, command(checkout, "true", worktree="nope")), "worktree", "nope")
    user.write({"job": command(checkout, "true", workdir=user.work)})
    assert "needs a git checkout" in user.heartbeats("apply", "--yes", code=2)
    user.write({"job": command(checkout, "true", worktree="--upload-pack=x")})
    assert "is not a git ref" in user.heartbeats("validate", code=2)


def test_an_agent_that_may_push_starts_beside_its_own_work_and_nobody_elses(user, checkout):
    beats = Beats(user, every="1d", workdir=checkout.path, allow=["git push"])
    beats.agent_does("date +%N >> own")
    assert [user.run("job").word for _ in range(2)] == ["OK", "OK"]
    checkout.dirty()
    before = checkout.state()

    line = user.run("job")

    assert line.word == "SKIP"
    assert "uncommitted work (diary, lib/sum.sh, staged)" in line.summary
    assert (beats.starts, checkout.state()) == (2, before)
    for keys in ({"allow": ["git commit"]}, {"allow": ["git push"], "worktree": False}):
        beats.apply(**keys)
        assert user.run("job").word == "OK"


def test_without_a_worktree_undo_brings_back_erased_work_and_names_the_commit(user, checkout):
    checkout.dirty()
    before = checkout.state()[0]
    script = "git checkout -- .; git add -A; git commit -qm 'All of it'"
    record = run_job(user, command(checkout, script, worktree=False, undo=True))
    assert record.changed.commits == (checkout.sh("git log -1 --abbrev=7 --format='%h %s'"),)
    repository = picture(checkout.path / ".git")

    assert "leaves git's history as it is" in user.heartbeats("undo", "job", "--yes")

    assert picture(checkout.path / ".git") == repository
    assert checkout.state()[0] == before


def test_after_an_answer_the_real_agent_finds_the_work_that_it_had_done(user, api, agent, checkout):
    api.play(shell("touch half"), receipt("Go on?", decision="escalate"))
    keys = {"workdir": checkout.path, "worktree": True, "allow": ["touch", "mv"]}
    assert run_job(user, agent | keys).question
    api.play(shell("mv half whole"), receipt())

    user.heartbeats("answer", "job", "Yes")

    branch = last_record(user).changed.branch
    assert checkout.sh(f"git diff --name-only main {branch}") == "whole"


def test_a_dry_run_shows_the_worktree_and_its_fence_and_makes_nothing(user, checkout):
    keys = {"workdir": checkout.path, "worktree": True, "allow": ["sh lib/sum.sh"]}
    apply_job(user, Beats(user, every="1d").keys | keys)
    shown, tree = user.heartbeats("run", "job", "--dry-run"), f"{user.state}-worktrees/job"
    assert f"{tree}, a fresh worktree of {checkout.path}" in " ".join(shown.split())
    assert "Bash(git stash)" in shown
    assert f"{tree}/lab" in shown
    assert (checkout.branches, os.path.exists(tree)) == ([], False)


def test_work_outlasts_a_second_question_and_a_rename_and_a_follower_is_told_where(user, checkout):
    asks = '{"run_id": "\'$HEARTBEAT_RUN_ID\'", "ok": true, "summary": "?", "decision": "escalate"}'
    script = f"""[ -n "$HEARTBEAT_ANSWER" ] || touch half
    [ "$HEARTBEAT_ANSWER" = last ] && mv half whole || echo '{asks}' >"$HEARTBEAT_RECEIPT\""""
    user.program("work", script)
    apply_job(user, command(checkout, "work"))
    user.run("job")
    user.heartbeats("answer", "job", "first")
    follower = {"after": "new", "command": 'cp "$HEARTBEAT_CHANGES" tmp; mv tmp got'}
    user.apply({"new": command(checkout, "work", was="job"), "down": follower})

    user.heartbeats("answer", "new", "last")

    eventually((user.work / "got").exists)
    [branch] = json.loads((user.work / "got").read_text())["upstream_branches"]
    assert checkout.sh(f"git diff --name-only main {branch}") == "whole"
