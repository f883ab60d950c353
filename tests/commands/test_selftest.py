"""`selftest` where it passes, and how it leaves the machine however it ends."""

import os
import pty
import signal
import subprocess
import time

import pytest

from runner.store.applied import load_applied
from runner.store.folder import JobFolder
from tests.testbed.claude import before_sandbox, receipt
from tests.testbed.sandbox import under
from tests.testbed.user import eventually

OWN_JOB = {"at": "03:07", "command": "echo mine"}


def minute_ends_in(seconds):
    """A zone some seconds off UTC, so that `builtin` need not wait for the real minute."""
    return {"TZ": f"UTC+0:00:{int(time.time() + seconds) % 60:02}"}


def everything_of(user):
    kept = (user.work, user.state / "jobs", user.state / "builtin", user.state / "watchdog")
    return {p: p.read_bytes() for folder in kept for p in folder.rglob("*") if p.is_file()}


def entries(user):
    return sorted(path.stem for path in (user.state / "builtin").glob("*"))


def own_folder(user):
    return JobFolder(user.state / "selftest" / "jobs" / "test")


def until(process, words):
    while words not in (line := process.stdout.readline()):
        assert line, process.communicate()


def lines_in(output):
    return [line.split(" : ")[1] for line in output.splitlines() if line.startswith("    OK ")]


@under("systemd", outside=before_sandbox)
def test_under_systemd_claude_answers_twice_and_only_the_users_timers_remain(
    sandbox_user, api, agent
):
    user = sandbox_user
    (user.home / "secrets.env").write_text("TOKEN=dummy-token\n")
    env = api.env | {"CLAUDE_CODE_OAUTH_TOKEN": "${TOKEN}"}
    defaults = {"claude": agent["claude"], "env": env, "notify_command": "touch told"}
    defaults |= {"notify_on": "always", "precheck": "false"}
    user.apply({"mine": OWN_JOB}, defaults=defaults, secrets="~/secrets.env")
    api.play(receipt("on request"), receipt("by itself"))
    before = everything_of(user)

    output = user.heartbeats("selftest", "--yes")

    assert [line.split(" (usage")[0] for line in lines_in(output)] == ["on request", "by itself"]
    assert len(api.requests) == 2
    assert "systemd now has heartbeat-mine, heartbeat-test and heartbeat-watchdog" in output
    assert "systemd now has heartbeat-mine and heartbeat-watchdog" in output
    assert "Passed: systemd starts jobs on time; Claude Code is signed in" in output
    assert "dummy-token" not in output
    units = ["systemctl", "--user", "list-units", "--all", "heartbeat-*"]
    assert b"heartbeat-test" not in subprocess.check_output(units)
    assert everything_of(user) == before
    assert user.changes() == {}


@under("cron")
def test_under_cron_it_needs_no_file_and_no_claude_and_leaves_the_table_as_it_was(sandbox_user):
    table = b"# mine\n7 3 1 1 * true\n"
    subprocess.run(["crontab", "-"], input=table, check=True)

    output = sandbox_user.heartbeats("selftest", "--no-agent", "--yes")

    assert lines_in(output) == ["it works", "it works"]
    assert "cron now has no heartbeat-* entry" in output
    assert "Passed: cron starts jobs on time; sign-in was not tested" in output
    assert subprocess.check_output(["crontab", "-l"]) == table


def test_it_works_twice_in_a_row_with_builtin_beside_the_users_own_job_named_test(user):
    user.apply({"test": OWN_JOB})
    user.run("test")
    (user.state / "builtin" / "heartbeat-watchdog.json").unlink()  # Not the selftest's to repair.
    before = everything_of(user)

    for _ in range(2):
        output = user.heartbeats("selftest", "--no-agent", "--yes", env=minute_ends_in(11))

        assert "+ heartbeat-test-2" in output
        assert lines_in(output) == ["it works", "it works"]
        assert "stands in for `heartbeats start`" in output
        assert everything_of(user) == before
        assert not (user.state / "selftest").exists()


@pytest.mark.parametrize("holder", ["unapplied job", "moved file", "stranger"])
def test_it_never_takes_a_name_that_is_spoken_for(user, holder):
    user.write({"test": OWN_JOB})
    if holder != "unapplied job":
        user.apply()
        user.file.unlink()
    if holder == "stranger":
        user.heartbeats("destroy", "--yes", "-f", user.file)
        (user.state / "builtin" / "heartbeat-test.json").write_text("by hand")

    assert "+ heartbeat-test-2" in user.heartbeats("selftest", "--no-agent", code=1)


def test_with_no_terminal_and_no_yes_it_only_says_what_it_would_create(user):
    output = user.heartbeats("selftest", "--no-agent", code=1)

    assert "every 5 minutes; ENDED after an hour" in output
    assert "add --yes" in output
    assert entries(user) == []


@pytest.mark.parametrize("answer", ["n", "y"])
def test_on_a_terminal_it_asks_and_then_counts_down(user, answer):
    ours, theirs = pty.openpty()
    process = user.start(
        "selftest", "--no-agent", stdin=theirs, stderr=theirs, env={"TERM": "xterm"}
    )
    shown = b""
    while b"Go ahead?" not in shown:
        shown += os.read(ours, 4096)
    assert entries(user) == []
    os.write(ours, f"{answer}\n".encode())
    while (b" s to go" if answer == "y" else b"Nothing was changed") not in shown:
        shown += os.read(ours, 4096)
    if answer == "y":
        process.send_signal(signal.SIGINT)
    process.communicate()
    os.close(ours), os.close(theirs)

    assert process.returncode == (2 if answer == "y" else 1)
    assert entries(user) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_ends_the_run_and_removes_the_entry(user, number):
    user.program(
        "claude", f'[ "$1" = --version ] && exit; echo $$ > {user.home}/pid; exec sleep 100'
    )
    process = user.start("selftest", "--yes")
    pid = eventually(lambda: (user.home / "pid").exists() and (user.home / "pid").read_text(), 60)

    process.send_signal(number)
    until(process, "Removing")
    process.send_signal(number)  # Impatience changes nothing.
    _, errors = process.communicate()

    assert (process.returncode, errors.strip()) == (2, "Interrupted before the test was complete.")
    assert entries(user) == []
    assert user.json("status") == []
    assert not os.path.exists(f"/proc/{pid.strip()}")


def test_a_reader_that_goes_away_leaves_no_entry(user):
    process = user.start("selftest", "--no-agent", "--yes", env=minute_ends_in(11))
    until(process, "2/4")
    process.stdout.close()
    process.wait()
    process.stderr.close()

    assert entries(user) == []


def test_an_abandoned_test_ends_after_an_hour_and_the_next_one_clears_it(user):
    process = user.start("selftest", "--no-agent", "--yes")
    until(process, "3/4")
    assert "Another `heartbeats selftest` is running" in user.heartbeats("selftest", code=2)
    process.kill()
    process.communicate()

    applied = load_applied(own_folder(user))
    slots = applied.job.schedule.after(time.time())
    assert -next(slots) + next(slots) == 300
    user.folder = lambda name: own_folder(user)
    assert user.wake("test", applied.first_applied + 3601)[-1].word == "ENDED"
    assert user.wake("test", applied.first_applied + 7200) == []
    assert "a selftest is running, or was cut off" in user.heartbeats("doctor")

    output = user.heartbeats("selftest", "--no-agent", "--yes", env=minute_ends_in(11))

    assert "+ heartbeat-test\n" in output
    assert entries(user) == []


def test_a_broken_file_is_named_and_does_not_stop_it(user):
    user.write("jobs: [")

    output = user.heartbeats("selftest", "--no-agent", code=1)

    assert "+ heartbeat-test" in output
    assert "heartbeats.yaml has errors, so its settings are not used" in output


def test_it_follows_the_file_that_is_named_and_says_who_pays(user):
    defaults = {"billing": "api", "claude": user.program("other-claude", "exit 1")}
    other = user.write({}, user.home / "other.yaml", defaults=defaults)

    output = user.heartbeats("-f", other, "selftest", code=1)

    assert "on the API's bill" in output
    assert f"starts   {defaults['claude']}" in output
    assert "There is no file" in user.heartbeats("selftest", "-f", "nowhere.yaml", code=2)


def test_awkward_paths_and_values_reach_the_test_job_unchanged(user):
    state = user.home / ("Zoë's long folder: #1, 100% of $HOME " * 3).strip()
    values = {"A": "two words " * 20 + "end", "B": "007", "C": "no", "D": "one\ntwo", "E": "'\""}
    seen = user.home / "seen"
    user.program("claude", f'printf "%s|" "$A" "$B" "$C" "$D" "$E" > {seen}')
    user.write({}, defaults={"env": values})

    user.heartbeats("selftest", "--yes", code=1, env={"XDG_STATE_HOME": str(state)})

    assert seen.read_text() == "|".join(values.values()) + "|"


def test_the_outcome_comes_as_json_too(user):
    outcome = user.json("selftest", "--no-agent", "--yes", code=0, env=minute_ends_in(11))
    assert (outcome["ok"], outcome["scheduler"], outcome["failure"]) == (True, "builtin", None)
    assert [run["summary"] for run in outcome["runs"]] == ["it works"] * 2
