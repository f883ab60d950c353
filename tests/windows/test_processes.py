"""Process trees, locks, open files and sleep on Windows."""

import ctypes
import threading
from contextlib import suppress

import psutil
import pytest

from runner.model.text import duration
from runner.process.awake import kept_awake
from runner.process.programs import find_program, startable
from runner.process.supervision import Launch, supervise
from runner.store.files import replace
from runner.store.folder import locked
from tests.testbed.user import eventually

# The middle process exits, so the last has no parent, no console and a group of its own.
TREE = """\
import os, subprocess, sys, time
level, stay = int(sys.argv[1]), sys.argv[2] == "stay"
if level < 2:
    apart = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
    child = [sys.executable, __file__, str(level + 1), sys.argv[2]]
    subprocess.Popen(child, creationflags=apart)
if level != 1:
    os.mkdir(f"pid-{os.getpid()}")
while level == 0 and sum(name.startswith("pid-") for name in os.listdir()) < 2:
    time.sleep(0.05)
if level == 2 or level == 0 and stay:
    time.sleep(600)
"""


def tree_job(user, ending="stay", **keys):
    (user.work / "tree.py").write_text(TREE)
    return {"at": "03:07", "command": ["python", "tree.py", "0", ending], **keys}


def tree_of(user):
    eventually(lambda: len(list(user.work.glob("pid-*"))) == 2, 120)
    return [int(folder.name[4:]) for folder in user.work.glob("pid-*")]


def alive(pids):
    """Those that are still the tree's: Windows soon gives a number to another process."""
    found = []
    for pid in pids:
        with suppress(psutil.Error):
            if "tree.py" in " ".join(psutil.Process(pid).cmdline()):
                found.append(pid)
    return found


def test_a_timeout_ends_the_whole_tree(user):
    # A busy machine may need longer than the first deadline to grow the tree.
    for seconds in (5, 20, 80):
        user.apply({"a": tree_job(user, timeout=f"{seconds}s")})
        assert f"timed out after {duration(seconds)}" in user.run("a").summary
        if len(grown := list(user.work.glob("pid-*"))) == 2:
            break
        for folder in grown:
            folder.rmdir()
    assert alive(tree_of(user)) == []


def test_a_success_ends_what_it_left_running(user):
    user.apply({"a": tree_job(user, "leave")})
    assert user.run("a").word == "OK"
    assert alive(tree_of(user)) == []
    assert "that it left running" in user.heartbeats("runs", "a", "latest")


def test_a_running_job_holds_its_lock_outlives_an_apply_and_can_be_stopped(user):
    user.apply({"a": tree_job(user)})
    waiting, tree = user.start("run", "a"), tree_of(user)

    assert user.status("a")["state"] == "RUNNING"
    assert "running already" in user.heartbeats("run", "a", code=2)
    user.owe_a_day("a")
    user.fire("a")
    eventually(lambda: any("still going" in line.summary for line in user.lines("a")), 60)
    user.apply({"a": tree_job(user, at="04:08")})
    assert alive(tree) == tree == tree_of(user)

    user.heartbeats("stop", "a")
    assert "stopped by `heartbeats stop`" in waiting.communicate()[0]
    assert (user.line("a").word, alive(tree)) == ("FAIL", [])


def test_a_killed_runner_takes_its_tree_along_and_frees_its_lock(user):
    user.apply({"a": tree_job(user)})
    waiting, folder = user.start("run", "a"), user.folder("a")
    tree = tree_of(user)
    for process in psutil.process_iter(["cmdline"]):
        if (process.info["cmdline"] or [])[-2:] == ["runner", str(folder.path)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    assert "the runner died" in waiting.communicate()[0]
    assert alive(tree) == []
    eventually(lambda: not folder.is_locked())


def test_applies_at_once_take_turns(user):
    files = [user.write({name: user.script("")}, user.work / f"{name}.yaml") for name in "abc"]
    applies = [user.start("apply", "--yes", "-f", file) for file in files]
    said = [apply.communicate() for apply in applies]
    assert [apply.returncode for apply in applies] == [0, 0, 0], said
    assert user.tasks.names() == [f"heartbeat-{name}" for name in (*"abc", "watchdog")]
    assert [job["job"] for job in user.json("status")] == list("abc")


def test_a_lock_is_refused_while_it_is_held(tmp_path):
    with locked(tmp_path / "lock", wait=0) as first, locked(tmp_path / "lock", wait=0.1) as second:
        assert (first, second) == (True, False)
    with locked(tmp_path / "lock", wait=0) as third:
        assert third


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path):
    file, other = tmp_path / "status.txt", tmp_path / "other"
    file.write_bytes(b"old")
    other.touch()
    with open(file, "rb") as reader:
        with pytest.raises(PermissionError):
            other.replace(file)
        threading.Timer(0.5, reader.close).start()
        replace(file, b"new")
    assert file.read_bytes() == b"new"


def test_a_reader_that_never_lets_go_of_the_status_line_stops_no_run(user):
    user.apply({"a": user.script("print('fine')")})
    user.run("a")
    with open(user.folder("a").status, "rb"):
        assert user.heartbeats("run", "a").endswith(" : fine\n")
    assert user.line("a") == user.lines("a")[1]
    assert not list(user.folder("a").path.glob(".status*"))


def test_the_computer_is_kept_awake_for_the_run_only():
    def asks_to_stay_awake():
        set_state = ctypes.windll.kernel32.SetThreadExecutionState
        state = set_state(ctypes.c_uint(0x80000000))
        set_state(state)
        return bool(state & 1)

    ctypes.windll.kernel32.SetThreadExecutionState(ctypes.c_uint(0x80000000))
    with kept_awake():
        assert asks_to_stay_awake()
    assert not asks_to_stay_awake()


def test_a_program_is_found_by_its_ending_and_never_in_the_workdir(user):
    for name in ("tool", "tool.ps1", "tool.cmd"):
        (user.bin / name).touch()
    (user.work / "tool.exe").touch()
    assert find_program("tool", str(user.work), user.env) == str(user.bin / "tool.cmd")
    assert find_program(".\\tool", str(user.work), user.env) == str(user.work / "tool.exe")


@pytest.mark.parametrize("argument", ["a&b", "%PATH%", 'say "hi"', "two\nlines"])
def test_a_batch_file_is_never_given_what_cmd_would_act_on(user, argument):
    (user.bin / "tool.cmd").touch()
    with pytest.raises(OSError, match="batch file"):
        startable(["tool", argument], str(user.work), user.env)


def test_a_batch_file_gets_plain_arguments_and_gives_its_exit_code(user):
    (user.bin / "tool.cmd").write_text("@echo %1 %2\n@exit /b 7\n")
    work, output = str(user.work), []
    arguments = startable(["tool", "one", "two words"], work, user.env)
    ended = supervise(Launch(arguments, work, user.env, 60, 0), output.append, print)
    assert (ended.code, ended.leftovers, output) == (7, 0, [b'one "two words"\r\n'])
