"""`apply` and `doctor` have the scheduler start a check, and believe only its report."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from runner.model.keys import PATH_FIELDS
from runner.store.applied import load_applied, save_applied
from runner.store.home import windows_home
from tests.commands.test_apply import JOB
from tests.testbed import fake_launchctl, fake_schtasks
from tests.testbed.sandbox import under

IMPATIENT = """
from reconciler.planning import proof
proof.REPORT_SECONDS = 2
from reconciler.cli import main; main()
"""
AGENT = {"at": "03:07", "prompt": "Hi"}
SAYS_SOCKET = JOB | {"command": "echo at $SSH_AUTH_SOCK"}


def impatiently(user, *arguments, python=sys.executable):
    command = [python, "-c", IMPATIENT, *arguments]
    done = subprocess.run(command, cwd=user.work, env=user.env, capture_output=True, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def ignore_starts(user, program, verb):
    real = (user.bin / program).rename(user.bin / f"real-{program}")
    user.program(program, f'case " $* " in *" {verb} "*) exit 0;; esac; exec {real} "$@"')
    return lambda: real.rename(user.bin / program)


def a_silent_start_fails_until_it_is_repaired(user, repair):
    for arguments in (["apply", "--yes"], ["apply", "--yes"], ["doctor"]):
        code, said = impatiently(user, *arguments)
        assert (code, "no report came" in said) == (1, True), said
    repair()
    assert "Checked: " in user.apply()
    assert "Checked: " not in user.apply()
    assert (user.changes(), user.json("plan")["unmanaged"], user.lines("a")) == ({}, [], [])


@pytest.mark.parametrize(
    ("scheduler", "fake", "program", "verb"),
    [
        ("launchd", fake_launchctl, "launchctl", "kickstart"),
        ("schtasks", fake_schtasks, "schtasks", "/run"),
    ],
)
def test_a_scheduler_that_takes_the_order_and_starts_nothing(user, scheduler, fake, program, verb):
    fake.install(user.bin, user.home / "fake")
    user.write({"a": JOB}, scheduler=scheduler, watchdog=False)
    a_silent_start_fails_until_it_is_repaired(user, ignore_starts(user, program, verb))


def test_one_start_serves_all_jobs_and_runs_none_that_is_owed(user):
    mac = fake_launchctl.install(user.bin, user.home / "fake")
    user.apply({"a": JOB}, scheduler="launchd", watchdog=False)
    folder = user.folder("a")
    save_applied(folder, load_applied(folder)._replace(owes_from=time.time() - 2 * 86400))
    earlier = len(mac["calls"])
    user.apply(dict.fromkeys("abc", JOB), scheduler="launchd", watchdog=False)
    starts = [call[1] for call in mac["calls"][earlier:] if call[0] == "kickstart"]
    assert starts == [f"gui/{os.getuid()}/heartbeat-_check"]
    assert (user.lines("a"), sorted(mac["jobs"])) == ([], [f"heartbeat-{job}" for job in "abc"])


def test_builtin_says_what_was_not_proved(user):
    user.write({"a": JOB})
    [note] = user.json("apply", "--yes", code=0)["check"]
    assert (note["level"], "starts nothing on demand" in note["text"]) == ("note", True)


@pytest.mark.parametrize("key", sorted({*PATH_FIELDS, "watch"} - {"protect"}))
def test_macos_hides_downloads_whichever_key_names_it(user, key):
    fake_launchctl.install(user.bin, user.home / "fake")
    user.program("claude", "true")
    path = "~/Downloads/*.pdf" if key == "watch" else "~/Downloads/x.md"
    job, top_level = {"at": "03:07"}, {"scheduler": "launchd"}
    if key not in ("prompt_file", "playbook"):
        job = AGENT | ({"agent": "codex"} if key == "codex" else {})
    (top_level if key == "secrets" else job)["skill" if key == "playbook" else key] = path
    user.write({"a": job}, **top_level)
    problems = user.json("plan", code=2)["problems"]
    assert any("which macOS hides" in problem["text"] for problem in problems)


def test_launchds_own_ssh_agent_reaches_a_job(user):
    mac = fake_launchctl.install(user.bin, user.home / "fake")
    user.env["SSH_AUTH_SOCK"] = "/tmp/of-this-shell"
    user.apply({"a": SAYS_SOCKET}, scheduler="launchd")
    mac.configure(environment={"SSH_AUTH_SOCK": "/tmp/of-this-login"})
    assert user.json("run", "a")["summary"] == "at /tmp/of-this-login"
    assert user.run("a").summary == "at /tmp/of-this-shell"


def test_a_lasting_ssh_agent_of_the_shell_wins_while_it_is_there(user):
    mac = fake_launchctl.install(user.bin, user.home / "fake")
    mac.configure(environment={"SSH_AUTH_SOCK": "/tmp/of-this-login"})
    (socket := user.home / "agent.sock").touch()
    user.write({"a": SAYS_SOCKET}, scheduler="launchd")
    user.heartbeats("apply", "--yes", env={"SSH_AUTH_SOCK": str(socket)})
    assert user.json("run", "a")["summary"] == f"at {socket}"
    socket.unlink()
    assert user.json("run", "a")["summary"] == "at /tmp/of-this-login"


def systemctl(*arguments):
    subprocess.run(["systemctl", "--user", *arguments], check=True)


def for_every_service(user, directive):
    file = user.home / ".config/systemd/user/service.d/broken.conf"
    user.write(f"[Service]\n{directive}\n", file)
    return file.unlink


@under("systemd")
class TestSystemd:
    def test_a_service_that_cannot_start_fails_the_apply(self, sandbox_user):
        sandbox_user.write({"a": JOB}, watchdog=False)
        repair = for_every_service(sandbox_user, "WorkingDirectory=/no/such/folder")
        a_silent_start_fails_until_it_is_repaired(sandbox_user, repair)
        assert not list(sandbox_user.home.glob(".config/systemd/user/**/*_check*"))

    def test_each_path_that_only_the_shell_sees_is_named(self, sandbox_user):
        user, hidden = sandbox_user, sandbox_user.work / "hidden"
        for name in ("in/a.pdf", "docs/a", "prompt.md", "list.md", "secrets.env", "run.sh"):
            user.write("A=1\n", hidden / name)
        user.program("claude", "true")
        # /proc/self/cwd is the work folder for the command, and another one for a service.
        there = "/proc/self/cwd/hidden"
        jobs = {
            "a": {"at": "03:07", "prompt_file": f"{there}/prompt.md", "watch": f"{there}/in/*.pdf"},
            "b": {"at": "03:07", "checklist": f"{there}/list.md", "read": f"{there}/docs"},
            "c": JOB | {"command": f"sh {there}/run.sh"},
        }
        user.write(jobs, secrets=f"{there}/secrets.env")
        found = user.json("apply", "--yes", code=1)["check"]
        named = {Path(each["text"].split(", ")[1]).name: each["jobs"] for each in found}
        assert named == {
            "prompt.md": ["a"],
            "in": ["a"],
            "list.md": ["b"],
            "docs": ["b"],
            "run.sh": ["c"],
            "secrets.env": ["a", "b", "c"],
        }
        assert "is hidden from systemd" in " ".join(user.heartbeats("doctor", code=1).split())

    def test_the_entry_of_a_check_that_was_killed_is_removed(self, sandbox_user):
        user, real = sandbox_user, shutil.which("systemctl")
        (user.bin / "systemctl").unlink()
        user.program("systemctl", f'[ "$3" = --no-block ] && kill -9 $PPID; exec {real} "$@"')
        user.write({"a": JOB})
        user.heartbeats("apply", "--yes", code=-9)
        assert list(user.home.glob(".config/systemd/user/*_check*"))
        assert (user.changes(), user.json("plan")["unmanaged"]) == ({}, [])
        user.heartbeats("destroy", "--yes")
        assert not list(user.home.glob(".config/systemd/user/**/heartbeat-*"))

    def test_the_managers_ssh_agent_reaches_a_job(self, sandbox_user):
        sandbox_user.apply({"a": SAYS_SOCKET})
        systemctl("set-environment", "SSH_AUTH_SOCK=/tmp/of-this-login")
        assert sandbox_user.json("run", "a")["summary"] == "at /tmp/of-this-login"


@under("cron")
class TestCron:
    def test_the_check_does_not_wait_for_cron_and_says_so(self, sandbox_user):
        assert "Not proved: cron starts nothing on demand" in sandbox_user.apply({"a": JOB})
        assert b"_check" not in subprocess.check_output(["crontab", "-l"])

    def test_a_python_that_needs_the_shells_variables_fails_the_apply(self, sandbox_user):
        user, copy = sandbox_user, sandbox_user.work / "env"
        shutil.copytree(sys.prefix, copy, symlinks=True, ignore=shutil.ignore_patterns("lib"))
        [packages] = Path(sys.prefix).glob("lib/*/site-packages")
        fussy = f"import os, site; 'LANG' in os.environ and site.addsitedir({str(packages)!r})\n"
        user.write(fussy, copy / packages.relative_to(sys.prefix) / "fussy.pth")
        user.write({"a": JOB})
        code, said = impatiently(user, "apply", "--yes", python=copy / "bin/python")
        assert (code, "gave no report" in said, "No module named runner" in said) == (1, True, True)


class TestRedirectedAppData:
    """A link stands in for the redirection, which also shows only in a path's real name."""

    @pytest.fixture
    def local(self, tmp_path):
        (tmp_path / "AppData/Local/Packages/Claude_1/LocalCache/Local").mkdir(parents=True)
        return tmp_path / "AppData/Local"

    @pytest.fixture
    def in_app(self, tmp_path, local):
        (tmp_path / "view").symlink_to(local / "Packages/Claude_1/LocalCache/Local")
        return tmp_path / "view"

    def test_a_terminal_uses_appdata(self, tmp_path, local):
        assert windows_home(local / "heartbeats", tmp_path) == local / "heartbeats"
        assert os.listdir(local) == ["Packages"]

    def test_the_app_begins_outside_appdata_and_a_terminal_follows(self, tmp_path, local, in_app):
        home = windows_home(in_app / "heartbeats", tmp_path)
        assert home == tmp_path / ".local/state/heartbeats"
        (home / "watchdog").mkdir(parents=True)
        assert windows_home(local / "heartbeats", tmp_path) == home

    def test_state_that_was_redirected_is_kept_under_its_real_name(self, tmp_path, local, in_app):
        (in_app / "heartbeats/watchdog").mkdir(parents=True)
        homes = {windows_home(seen / "heartbeats", tmp_path) for seen in (local, in_app)}
        assert homes == {(in_app / "heartbeats").resolve()}

    def test_state_in_the_real_appdata_stays_there(self, tmp_path, local):
        (local / "heartbeats/watchdog").mkdir(parents=True)
        (tmp_path / ".local/state/heartbeats").mkdir(parents=True)
        assert windows_home(local / "heartbeats", tmp_path) == local / "heartbeats"
