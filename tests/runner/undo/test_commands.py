"""`diff` and `undo` as a user meets them."""

import contextlib
import json
import os
import pty
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from tests.testbed.beats import Beats
from tests.testbed.claude import receipt
from tests.testbed.needs import PROJECT, require_root
from tests.testbed.one_job import (
    apply_job,
    assert_fails,
    assert_ok,
    last_record,
    put,
    run_job,
    shell,
)
from tests.testbed.trees import grow, picture
from tests.testbed.user import eventually


def did(user, script, **keys):
    """A job whose agent has run these shell lines."""
    beats = Beats(user, every="1d", **keys)
    beats.agent_does(script)
    assert_ok(run_job(user))
    return beats


def start_and_kill(user, ready, name="job"):
    """As a power cut would: the runner, and all that it started."""
    asker = user.start("run", name, "--foreground")
    eventually(ready.exists)
    for process in [asker := psutil.Process(asker.pid), *asker.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: not user.folder(name).is_locked())


def test_last_years_scan_comes_back_after_the_real_agent_filed_over_it(user, api, agent):
    old, new = b"%PDF-1.4 last year\xff", b"%PDF-1.4 this year, longer\xfe"
    for name, content in (("library/scan.pdf", old), ("inbox/scan.pdf", new)):
        put(user.work / name).write_bytes(content)
    told = user.home / "told"
    keys = {"watch": "inbox/**/*.pdf", "allow": ["mkdir", "mv"], "notify_on": "result"}
    api.play(shell("mv inbox/scan.pdf library/"), receipt("Filed 1 PDF"))
    assert_ok(run_job(user, agent | keys | {"notify_command": f"cat > {told}"}))

    for text in (
        user.heartbeats("runs", "job"),
        user.heartbeats("status", "job"),
        told.read_text(),
    ):
        assert "changed 1 file; replaced library/scan.pdf" in text
    assert user.json("diff", "job") == [
        {
            "path": "library/scan.pdf",
            "change": "moved",
            "from": "inbox/scan.pdf",
            "harm": "replaced",
        }
    ]
    assert "machine" not in user.heartbeats("undo", "job", "--yes")
    assert (user.work / "library/scan.pdf").read_bytes() == old
    assert (user.work / "inbox/scan.pdf").read_bytes() == new
    assert user.run("job").summary == "nothing new"


def test_git_itself_can_apply_the_diff(user, tmp_path):
    put(user.work / "long.txt", "".join(f"{n}\n" for n in range(60)))
    for name in ("gone", "moved", "tool", "open-ended"):
        put(user.work / name, f"{name}\n")
    Beats(user, every="1d")
    shutil.copytree(user.work, copy := tmp_path / "copy")
    script = "sed -i '5d;30s/$/!/;58a more' long.txt; rm gone; mv moved there; chmod +x tool"
    did(user, f"{script}; printf end >> open-ended; mkdir new; echo hi > new/file; ln -s tool link")

    diff = user.heartbeats("diff", "job")

    subprocess.run(["git", "apply"], input=diff, text=True, cwd=copy, env=user.env, check=True)
    assert picture(copy) == picture(user.work)
    assert " 7 files changed, 5 insertions(+), 3 deletions(-)" in user.heartbeats(
        "diff", "job", "--stat"
    )


def test_on_a_terminal_the_colours_are_ours_alone_and_secrets_are_masked(user):
    secrets = put(user.home / "secrets.env", "TOKEN=hunter2-hunter2\n")
    script = r"printf 'a\033]0;title\007\033[2Jb\r\nhunter2-hunter2\n' > $(printf 'x\033[5m')"
    did(user, script, top_level={"secrets": secrets})
    ours, theirs = pty.openpty()
    user.start("diff", "job", stdout=theirs).wait()
    shown = os.read(ours, 10_000).decode()

    assert "\x1b[32m+a\\x1b]0;title\\x07\\x1b[2Jb\\r\x1b[0m" in shown
    assert "+[secret]" in shown
    assert [code for code in ("\x1b]", "\x1b[2J", "\x1b[5m", "hunter2") if code in shown] == []


def test_undo_asks_first_leaves_a_later_edit_and_can_be_undone(user):
    one, two = put(user.work / "one", "1"), put(user.work / "two", "2")
    did(user, "echo agent > one; echo agent > two")
    put(two, "mine")
    assert "--yes" in user.heartbeats("undo", "job", code=1)
    assert one.read_text() == "agent\n"

    said = user.heartbeats("undo", "job", "--yes", code=1)

    assert "two  has changed since the run" in said
    assert (one.read_text(), two.read_text()) == ("1", "mine")
    assert "Nothing was changed" in user.heartbeats("undo", "job", "--yes", code=1)
    assert user.status("job")["state"] == "OK"
    way_back = said.partition("back: heartbeats ")[2].split()
    assert way_back[-1] in user.heartbeats("runs", "job")
    user.heartbeats(*way_back, "--yes")
    assert (one.read_text(), two.read_text()) == ("agent\n", "mine")


def test_undo_takes_paths_from_anywhere_and_an_older_run(user):
    beats = did(user, "mkdir -p a b; echo 1 > a/x; echo 1 > a/y; echo 1 > b/z")
    first = user.line("job").run_id
    beats.agent_does("echo 2 > other")
    user.run("job")
    beats.agent_does("")
    user.run("job")
    assert user.json("diff", "job") == [{"path": "other", "change": "added"}]

    user.heartbeats("undo", "job", first[-4:], "x", "--yes", cwd=user.work / "a")
    user.heartbeats("undo", "job", first, "b", "--yes", cwd=user.home)

    assert sorted(map(str, picture(user.work))) == ["a", "a/y", "heartbeats.yaml", "other"]
    assert "did not change `a/y`" in user.heartbeats("undo", "job", "a/y", "--yes", code=2)
    assert user.heartbeats("diff", "job", "latest") == "That run changed no file.\n"


def test_a_checklist_elsewhere_is_covered(user):
    checklist = put(user.home / "list.md", "- [ ] water\n")
    stand_in = Beats(user, every="1d").keys["claude"]
    did(user, f"echo done > {checklist}", checklist=checklist, claude=stand_in)
    assert [file["path"] for file in user.json("diff", "job")] == [str(checklist)]
    user.heartbeats("undo", "job", "--yes")
    assert checklist.read_text() == "- [ ] water\n"


def test_a_command_keeps_nothing_unless_asked_and_neither_does_a_quiet_run(user):
    run_job(user, {"at": "03:07", "command": "echo x >> file"})
    assert "`undo: true`" in user.heartbeats("diff", "job", code=2)
    run_job(user, {"at": "03:07", "command": "true", "undo": True, "watch_command": "true"})
    assert not (user.state / "undo").exists()

    run_job(user, {"at": "03:07", "command": "echo x >> file", "undo": True})
    assert "could use any command" in user.heartbeats("undo", "job", "--yes")
    assert (user.work / "file").read_text() == "x\n"
    modes = {path.stat().st_mode & 0o077 for path in (user.state / "undo").rglob("*")}
    assert modes == {0}


@pytest.mark.parametrize("seed", range(3))
def test_a_killed_run_is_undone_to_every_byte(user, seed):
    beats, ready = Beats(user, every="1d"), user.home / "ready"
    grow(user.work, seed)
    before = picture(user.work)
    code = f"from tests.testbed.trees import *; damage(Path('{user.work}'), {seed})"
    beats.agent_does(
        f'cd {PROJECT}; {sys.executable} -c "{code}"; sleep .3; touch {ready}; sleep 60'
    )
    start_and_kill(user, ready)
    assert picture(user.work) != before

    user.heartbeats("undo", "job", "--yes", cwd=user.home)

    assert picture(user.work) == before
    assert user.line("job").word == "FAIL"


@pytest.mark.parametrize(("seed", "is_killed"), [(3, False), (4, False), (5, True), (6, True)])
def test_the_real_agents_damage_is_undone_to_every_byte(user, api, agent, seed, is_killed):
    ready, code = user.home / "ready", f"import tests.testbed.trees as t; t.damage(work, {seed})"
    script = put(user.home / "harm.py", f"import pathlib; work = pathlib.Path.cwd()\n{code}")
    lingers = f"sleep 1; touch {ready}; sleep 60" if is_killed else ""
    user.program("harm", f"PYTHONPATH={PROJECT} {sys.executable} {script} || exit\n{lingers}")
    user.apply({"job": agent | {"allow": "harm"}})
    grow(user.work, seed)
    before = picture(user.work)
    api.play(shell("harm"), receipt("done"))
    start_and_kill(user, ready) if is_killed else user.run("job")
    assert picture(user.work) != before

    user.heartbeats("undo", "job", "--yes", cwd=user.home)

    assert picture(user.work) == before
    assert user.line("job").word == ("FAIL" if is_killed else "OK")


def test_what_a_person_changed_after_the_kill_is_left_alone(user):
    beats, ready = Beats(user, every="1d"), user.home / "ready"
    theirs, mine = put(user.work / "theirs", "old"), put(user.work / "mine", "old")
    beats.agent_does(f"echo agent > theirs; sleep .3; touch {ready}; sleep 60")
    start_and_kill(user, ready)
    time.sleep(0.3)
    put(mine, "my morning's work")

    assert "mine  changed after the runner died" in user.heartbeats("undo", "job", "-y", code=1)
    assert (theirs.read_text(), mine.read_text()) == ("old", "my morning's work")
    user.heartbeats("undo", "job", "-y", "--unsure")
    assert mine.read_text() == "old"


def test_the_plan_names_a_huge_file_and_a_run_that_writes_into_it_is_told_of(user):
    with open(user.work / "disk.img", "wb") as image:
        image.truncate(200 * 2**20)
    told = user.home / "told"
    beats = did(user, "echo x >> disk.img", notify_command=f"cat > {told}")
    assert "`undo` keeps no copy of disk.img" in beats.plan
    if os.stat(user.work / "disk.img").st_nlink > 1:  # or else this disk can clone
        assert "kept no copy of disk.img" in told.read_text()


def test_a_damaged_store_costs_the_past_and_not_the_next_run(user):
    did(user, "echo x >> file")
    [store] = user.state.glob("undo/*/files.sqlar")
    store.write_bytes(b"rubbish" * 1000)
    assert "is damaged" in user.heartbeats("diff", "job", code=2)
    assert "was damaged" in run_job(user).notes[0]
    assert user.json("diff", "job") == [{"path": "file", "change": "changed"}]


def test_a_job_stored_before_there_was_undo_has_it_with_an_empty_plan(user):
    beats = Beats(user, every="1d")
    stored = json.loads(beats.folder.job.read_text())
    del stored["job"]["undo"], stored["job"]["worktree"]
    beats.folder.job.write_text(json.dumps(stored))
    beats.agent_does("touch file")
    assert run_job(user).changed.files == 1
    assert user.changes() == {}


def on_a_small_disk(user, script):
    """The stores get 3 MiB of their own, in a private mount namespace."""
    require_root("a small disk")
    (stores := user.state / "undo").mkdir()
    script = f"mount -t tmpfs -o size=3m tmpfs {stores} && {script}"
    path = f"{user.env['PATH']}:{os.path.dirname(sys.executable)}"
    command = [shutil.which("unshare"), "--mount", "sh", "-c", script]
    options = {"cwd": user.work, "env": user.env | {"PATH": path}, "capture_output": True}
    return subprocess.run(command, text=True, **options).stdout


def test_a_full_disk_stops_the_run_before_the_agent_starts(user):
    beats = Beats(user, every="1d")
    (user.work / "photo").write_bytes(os.urandom(4 * 2**20))
    on_a_small_disk(user, "heartbeats run job --foreground")
    assert_fails(last_record(user), "disk", "nothing was started", "full")
    assert beats.starts == 0


def test_a_run_that_fills_the_disk_can_still_be_undone(user):
    precious = put(user.work / "precious", "mine")
    fill = f"rm precious; cat /dev/zero > {user.state}/undo/junk; true"
    apply_job(user, {"at": "03:07", "command": fill, "undo": True})
    said = on_a_small_disk(user, "heartbeats run job --foreground; heartbeats undo job --yes")
    assert "Restored 1 file" in said
    assert precious.read_text() == "mine"


def test_a_follower_is_told_which_files_changed(user):
    first = {"at": "03:07", "command": "mkdir new; touch new/file", "undo": True}
    user.apply(
        {"first": first, "next": {"after": "first", "command": "cp $HEARTBEAT_CHANGES ~/told"}}
    )
    user.run("first")
    eventually(lambda: user.lines("next"))
    assert json.loads((user.home / "told").read_text())["upstream_changed_files"] == ["new/file"]


def test_a_workdir_comes_back_if_the_run_removed_it_but_not_if_it_was_moved_since(user):
    file = put(user.home / "docs/file")
    keys = {"at": "03:07", "undo": True, "workdir": file.parent}
    run_job(user, keys | {"command": "rm -r ~/docs"})
    user.heartbeats("undo", "job", "--yes")
    assert file.exists()
    run_job(user, keys | {"command": "rm file; touch other"})
    file.parent.rename(user.home / "moved")
    assert "has gone since" in user.heartbeats("undo", "job", "--yes", code=2)
    assert not file.parent.exists()
