"""`doctor` on files, schedulers, entries, runs and notices."""

import json
import subprocess
import time

import pytest

from runner.store.applied import load_applied, save_applied
from tests.testbed import fake_launchctl
from tests.testbed.doctor import examine
from tests.testbed.sandbox import under
from tests.testbed.user import eventually

JOB = {"at": "03:07", "command": "echo done", "notify_command": "cat >> told"}


@pytest.fixture
def launchd(user):
    return fake_launchctl.install(user.bin, user.home / "launchd")


def reapply(user, name, **fields):
    save_applied(user.folder(name), load_applied(user.folder(name))._replace(**fields))


def test_with_no_file_it_checks_the_machine_and_writes_nothing(user):
    report = examine(user)

    assert report.troubles == []
    assert "heartbeats init" in report.one("file")["fix"]
    assert report.one("python")["level"] == "ok"
    assert "no job needs it" in report.one("claude")["text"]
    assert "cron is not used: there is no `crontab`" in report.text
    assert not user.state.exists()


def test_a_broken_file_is_a_problem_and_its_applied_jobs_are_still_checked(user, launchd):
    user.apply({"a": JOB})
    user.write("jobs:\n  a:\n    every: often\n    notify: [hunter2-token]\n    command: x\n")
    (user.home / "Library/LaunchAgents/heartbeat-a.plist").unlink()

    report = examine(user)

    assert "2 errors, on lines 3 and 4" in report.problem("file")["text"]
    assert report.problem("entries")["jobs"] == ["a"]
    assert "hunter2" not in report.text


def test_a_file_that_is_gone_is_a_warning_and_one_never_known_is_an_error(user, launchd):
    user.apply({"a": JOB})
    user.file.unlink()

    for options in ((), ("-f", user.file)):
        [warning] = examine(user, *options).troubles
        assert "is gone, and its jobs still run" in warning["text"]
    assert "There is no file" in user.heartbeats("doctor", "-f", "other.yaml", code=2)


def test_every_files_jobs_are_checked_unless_one_file_is_named(user, launchd):
    user.apply({"a": JOB})
    other = user.write({"b": JOB | {"command": "no-such-program"}}, user.home / "other.yaml")
    user.heartbeats("apply", "--yes", "-f", other)

    assert examine(user).problem("jobs")["jobs"] == ["b"]
    assert examine(user, "-f", user.file).troubles == []


def test_a_name_that_another_file_holds_is_a_problem(user, launchd):
    user.heartbeats("apply", "--yes", "-f", user.write({"a": JOB}, user.home / "other.yaml"))
    user.write({"a": JOB})

    assert "other.yaml has made an entry of this name" in examine(user).problem("file")["text"]


def test_an_edit_is_not_drift_and_is_checked_as_written(user, launchd):
    user.apply({"a": JOB})
    user.write({"a": JOB | {"at": "04:00", "workdir": "nowhere"}})

    report = examine(user)

    assert "changes that are not applied" in report.text
    assert report.one("entries")["level"] == "ok"
    assert report.problem("jobs")["text"].startswith("as the file now has it, the workdir")


def test_builtin_jobs_are_a_problem_until_start_is_running(user):
    user.apply({"a": JOB})
    assert "run `heartbeats start`" in examine(user).problem("scheduler")["fix"]

    alarm = user.start("start")
    try:
        alarm.stdout.readline()
        assert examine(user).troubles == []
    finally:
        alarm.terminate()
        alarm.communicate()


def test_a_scheduler_that_stopped_answering_hides_no_other_finding(user, launchd):
    user.apply({"a": JOB | {"command": "no-such-program"}})
    launchd.configure(desktop=False)

    report = examine(user)

    assert "launchd cannot be used" in report.problem("scheduler")["text"]
    assert report.problem("jobs")
    assert not [each for each in report.findings if each["subject"] in ("entries", "watchdog")]


@under("systemd")
def test_under_systemd_it_finds_each_kind_of_drift_and_apply_cures_it(sandbox_user):
    user = sandbox_user
    user.apply({"stopped": JOB, "edited": JOB, "fine": JOB})
    assert examine(user).troubles == []
    for timer in ("heartbeat-stopped.timer", "heartbeat-watchdog.timer"):
        subprocess.run(["systemctl", "--user", "disable", "--now", "-q", timer], check=True)
    with (user.home / ".config/systemd/user/heartbeat-edited.service").open("a") as unit:
        unit.write("Environment=TOKEN=hunter2\n")

    report = examine(user)

    assert [(each["subject"], each["jobs"]) for each in report.troubles] == [
        ("entries", ["edited"]),
        ("entries", ["stopped"]),
        ("watchdog", []),
    ]
    assert "Environment" in report.text
    assert "hunter2" not in report.text
    user.apply()
    assert examine(user).troubles == []


@under("cron")
def test_under_cron_a_wiped_table_and_a_late_job_are_found(sandbox_user):
    user = sandbox_user
    user.apply({"a": JOB | {"at": time.strftime("%H:%M", time.localtime(time.time() - 3600))}})
    assert examine(user).troubles == []
    subprocess.run(["crontab", "-r"], check=True)
    reapply(user, "a", owes_from=time.time() - 7200)

    report = examine(user)

    assert report.problem("entries")["text"] == "the entry is missing from cron"
    assert report.problem("watchdog")["text"] == "the entry is missing from cron"
    assert "has not run" in report.problem("runs")["text"]
    assert "cron's log" in report.problem("runs")["fix"]


def test_a_watchdog_that_is_switched_off_is_only_noted(user, launchd):
    user.apply({"a": JOB}, watchdog=False)

    assert examine(user).one("watchdog")["level"] == "note"


def test_an_interpreter_that_has_gone_is_a_problem(user, launchd):
    user.apply({"a": JOB})
    reapply(user, "a", start=(str(user.home / "old-venv/bin/python"),))

    assert "old-venv/bin/python" in examine(user).problem("python")["text"]


def test_a_failed_run_is_a_problem_until_a_good_one(user, launchd):
    user.apply({"a": JOB | {"command": "test -e ready"}})
    user.run("a")
    assert "the command exited 1" in examine(user).problem("runs")["text"]

    (user.work / "ready").touch()
    user.run("a")
    assert examine(user).troubles == []


def test_a_job_that_paused_itself_is_a_problem_and_one_paused_by_hand_is_not(user, launchd):
    user.apply({"a": JOB | {"command": "false", "pause_after": 1}, "b": JOB})
    user.wake("a", time.time() + 86400)
    user.heartbeats("pause", "b")

    problem = examine(user).problem("runs")

    assert problem["jobs"] == ["a"]
    assert "heartbeats resume a" in problem["fix"]


def test_a_damaged_state_file_is_named(user, launchd):
    name = "jobs/a/job.json"
    user.apply({"a": JOB})
    (user.state / name).write_text("{")

    named = [each for each in examine(user).troubles if f"{name} is damaged" in each["text"]]

    assert [each["level"] for each in named] == ["problem"]
    assert "apply" in named[0]["fix"]


def test_a_run_that_you_declined_is_no_trouble(user):
    user.apply({"a": JOB | {"approval": True}})
    user.run("a")
    user.heartbeats("answer", "a", "--skip")

    assert examine(user).one("runs")["level"] == "ok"


def test_a_notice_that_did_not_arrive_is_a_problem(user, launchd):
    broken = "echo no route >&2; exit 1"
    user.apply({"a": JOB | {"notify_command": broken, "notify_on": "always"}})
    user.run("a")

    assert "not delivered yet (notify_command: no route)" in examine(user).text


def test_a_test_notice_goes_once_to_each_channel_and_only_when_asked(user, launchd, api):
    heard = []
    api.record = heard.append
    url = api.url.replace("http", "json") + "/hunter2"
    (user.home / "secrets.env").write_text(f"PHONE={url}\n")
    (user.home / "secrets.env").chmod(0o600)
    user.apply({"a": JOB, "b": JOB | {"notify": "${PHONE}"}}, secrets="~/secrets.env")
    examine(user)
    assert not heard and not (user.work / "told").exists()

    report = examine(user, "--notify")

    assert (user.work / "told").read_text() == "A test notice from heartbeats.\n"
    assert "A test notice" in json.dumps(eventually(lambda: heard))
    # That server has no such page, so the notice counts as refused.
    assert report.problem("notices")["jobs"] == ["b"]
    assert "${PHONE}" in report.text
    assert "hunter2" not in report.text


def test_the_report_fits_80_columns_and_gives_each_fix(user):
    user.apply({f"job-{number}": JOB | {"command": "no-such-program"} for number in range(9)})

    output = user.heartbeats("doctor", code=1, env={"COLUMNS": "80"})

    assert max(map(len, output.splitlines())) <= 80
    assert output.count("and 4 more") == 2
    assert "fix: install it, or add its folder to `path`" in output
    assert output.endswith("\n2 problems.\n")
