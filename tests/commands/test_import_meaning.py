"""What is imported does what it did: its guards, its instants, and the truth about the rest."""

import itertools
import subprocess
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from reconciler.config.load import load
from reconciler.editing.importing.guards import split_guarded
from reconciler.editing.importing.hand_made import hand_made
from renderers.schtasks.read import read_task
from renderers.schtasks.write import NAMESPACE
from tests.commands.test_import_entries import from_units
from tests.testbed import fake_schtasks
from tests.testbed.old_jobs import crontab, imported

GUARDED = [
    '[ "$(cat a 2>&1 || echo ";")" = "" ] && work',
    "test -e a && [ -e b ] && work && work >/dev/null 2>&1",
    "[[ -e a && -e b ]] && work",
    "[ -e a ] || [ -e b ] && work;",
    "[ ! -e a ] || work",
    "! test -e a || [ -e b ] || work",
    "[ -e a ] || exit 1; work; work",
    "[ -e a ] || exit && work",
    "[ -e a ] && exit 0; work",
    "[ -e a ] && { work; work; }",
    "[ -e a ] && for n in 1 2; do work; done",
    "if [ -e a ]; then work; fi",
    "cd . && [ -e a ] && work",
    "date +%Y | grep -q 1999 || work",
]


@pytest.mark.parametrize("line", GUARDED)
def test_the_test_and_the_work_together_do_what_the_line_did(line, tmp_path):
    def run(text):
        script = f"work() {{ echo >>log; }}; {text}"
        return subprocess.run(["bash", "-c", script], cwd=tmp_path).returncode

    def work_done():
        count = len(log.read_text())
        log.write_text("")
        return count

    only_if, command = split_guarded(line)
    (log := tmp_path / "log").touch()
    for present in itertools.product((False, True), repeat=2):
        for name, is_there in zip("ab", present, strict=True):
            (tmp_path / name).touch() if is_there else (tmp_path / name).unlink(missing_ok=True)
        run(line)
        before = work_done()
        assert run(only_if) == (0 if before else 1)
        assert not before or (run(command), work_done()) == (0, before)


@pytest.mark.parametrize(
    "line",
    [
        *("[ -e a ] && work || other", "[ -e a ] && work; other", "[ -e a ] || other && work"),
        *("work && [ -e a ] && other", "testing && work", "[ -e a ]", "[ -e a ] && work &"),
        *("if [ -e a ]; then work; else other; fi", "[ -e a ] && (work", "[ -e a ] || exit 1"),
    ],
)
def test_a_line_that_does_something_either_way_stays_whole(line):
    assert split_guarded(line) is None


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_off_days_are_quiet_and_a_failing_backup_stays_a_failure(user, shell):
    user.write({}, scheduler="builtin", defaults={"notify_command": "cat >>notices"})
    line = r'30 5 1-7 * * [ "$(date +\%u)" = 1 ] && backup # heartbeat-a'
    crontab(user, f"SHELL={shell}\n{line}\n")
    user.program("date", "cat ~/weekday")
    user.program("backup", "exit 1")
    imported(user)
    user.apply()
    words = []
    for weekday in "712":
        (user.home / "weekday").write_text(weekday)
        words.append((user.run("a").word, (user.home / "notices").exists()))
    assert words == [("OK", False), ("FAIL", True), ("OK", True)]
    assert user.status("a")["state"] == "FAIL"


@pytest.mark.parametrize("test", ["test 1 -eq x", "no-such-program", "kill -9 $$"])
def test_a_test_that_gives_no_answer_is_a_failure(user, test):
    user.apply({"a": {"at": "03:07", "only_if": f"true; {test}", "command": "true"}})
    assert user.run("a").word == "FAIL"
    assert user.run("a", "--force").word == "OK"


@pytest.mark.parametrize(
    "line", ["false; echo hi", "false | echo hi", "test -e . && false | echo hi"]
)
def test_only_the_last_program_of_an_imported_line_counts(user, line):
    user.write({}, scheduler="builtin")
    crontab(user, f"0 3 * * * {line} # heartbeat-a\n")
    imported(user)
    user.apply()
    assert user.run("a").summary == "hi"


def test_cronies_options_for_its_log_and_its_mail_are_no_part_of_a_line(user):
    crontab(user, "-0 3 * * * -n backup # heartbeat-a\n")
    keys = imported(user)["a"]["keys"]
    assert (keys["at"], keys["command"]) == ("03:00", "backup")


def test_a_units_conditions_become_the_test():
    one = "ExecStart=/bin/a\nExecCondition=/bin/test -e 'a b'"
    assert from_units("OnCalendar=daily", one).fields["only_if"] == ("/bin/test", "-e", "a b")
    two = from_units("OnCalendar=daily", f"{one}\nExecCondition=/bin/up").fields["only_if"]
    assert two.endswith("/bin/test -e 'a b' && /bin/up")


def task(*triggers):
    action = "<Actions><Exec><Command>C:\\a.exe</Command></Exec></Actions>"
    return f'<Task xmlns="{NAMESPACE}"><Triggers>{"".join(triggers)}</Triggers>{action}</Task>'


def daily(start, days=1):
    by_day = f"<ScheduleByDay><DaysInterval>{days}</DaysInterval></ScheduleByDay>"
    boundary = f"<StartBoundary>2020-01-01T{start}</StartBoundary>"
    return f"<CalendarTrigger>{boundary}{by_day}</CalendarTrigger>"


def test_a_task_that_is_pinned_to_an_offset_fires_at_the_same_instant(user, tmp_path):
    tasks = fake_schtasks.install(user.bin, tmp_path / "schtasks")
    starts = ["21:00:00Z", "23:00:00+02:00", "16:00:00-05:00", "02:30:00+05:30"]
    for number, start in enumerate(starts):
        tasks.put(f"heartbeat-t{number}", task(daily(start)))
    user.write({}, timezone="Asia/Tokyo")
    assert not any("pinned" in job["said"] for job in imported(user).values())
    for month in (1, 7):
        noon = datetime(2027, month, 1, 12, tzinfo=UTC).timestamp()
        slots = [next(job.schedule.after(noon)) for job in load(user.file).jobs.values()]
        assert slots == [noon + 9 * 3600] * len(starts)


REPEATS = "<Repetition><Interval>PT15M</Interval></Repetition>"


@pytest.mark.parametrize(
    ("triggers", "reason"),
    [
        ([f"<LogonTrigger>{REPEATS}</LogonTrigger>"], "every 15m counted from each logon"),
        ([f"<BootTrigger>{REPEATS}</BootTrigger>"], "every 15m counted from each boot"),
        (["<LogonTrigger/>"], "starts at each logon"),
        ([daily("07:00:00", days=3)], "every 3d counted from its first day"),
        (
            ["<LogonTrigger><Enabled>false</Enabled></LogonTrigger>"],
            "no trigger that is switched on",
        ),
        ([daily("07:00:00"), daily("09:00:00Z")], "different zones"),
    ],
)
def test_a_task_that_is_left_out_gets_the_true_reason(triggers, reason):
    entry = replace(read_task("x", task(*triggers), "me", date(2027, 1, 1)), enabled=True)
    [found] = hand_made("schtasks", {"x": entry}, b"")
    assert reason in found.obstacle


def test_an_untagged_claude_line_is_pointed_out_and_the_advice_works(user):
    lines = ["0 1 * * * ls ~/.claude\n", "0 7 * * * cd x && ~/bin/claude -p 'hi'\n"]
    crontab(user, "".join(lines))
    [job] = imported(user).values()
    assert (job["action"], job["name"]) == ("skip", "line 2")
    assert "`# heartbeat-NAME`" in job["said"]
    crontab(user, "# heartbeat-digest\n".join(lines))
    assert {name: job["action"] for name, job in imported(user).items()} == {"digest": "add"}
