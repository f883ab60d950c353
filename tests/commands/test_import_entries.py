"""`heartbeats import` on entries that people wrote by hand."""

import re
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconciler.config.load import load, parse
from reconciler.editing.importing.hand_made import hand_made
from reconciler.editing.importing.times import schedule_keys
from reconciler.editing.splice import add_job, add_setting
from renderers.cron.times import read_times
from renderers.systemd import units
from runner.model.schedule import Schedule
from tests.testbed import fake_launchctl, fake_schtasks
from tests.testbed.needs import public_samples
from tests.testbed.old_jobs import claude_job, crontab, imported

BACKUP = "0 3 * * * ./backup.sh # heartbeat-backup\n"


def test_a_cron_line_keeps_its_shell_variables_and_percent_signs(user):
    above = 'SHELL=/bin/bash\nPATH=/opt/bin:/bin\nMODE = "a b"\nMAILTO=me@example.org\n'
    line = "# heartbeat-Sync_All\n*/15 9-17 * * 1-5 date +\\%F >> 'my log'\n"
    crontab(user, f"{above}{line}LATER=1\n0 1 * * * foreign\n")
    [job] = imported(user).values()
    assert job["keys"] == {
        "description": "Imported from heartbeat-Sync_All in cron",
        "every": "15m",
        "days": "weekdays",
        "active_hours": "09:00-18:00",
        "catch_up": "false",
        "command": ["/bin/bash", "-c", "date +%F >> 'my log'"],
        "workdir": "~/",
        "env": {"MODE": "a b"},
        "path": "/opt/bin:/bin",
        "timeout": "1d",
    }
    assert job["job"] == "sync-all"
    assert "me@example.org" in job["said"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("@reboot up # heartbeat-x", "no repeating time"),
        ("0 1 * * * a # heartbeat-x\n0 2 * * * b # heartbeat-x", "different commands"),
        ("0 1 * * 1 a # heartbeat-x\n0 2 * * 2 a # heartbeat-x", "one schedule"),
        ("0 1 * * * a # heartbeat-x\n0~9 2 * * * a # heartbeat-x", "`0~9 2 * * *`"),
        ("0 1 * * * date +%F # heartbeat-x", "bare %"),
        ("0 1 * * * python -I -m runner /x # heartbeat-x", "lost its marker"),
    ],
)
def test_what_no_job_would_do_alike_is_left_out_with_the_reason(user, lines, cause):
    crontab(user, f"{lines}\n")
    job = imported(user)["x"]
    assert (job["action"], user.file.exists()) == ("skip", False)
    assert cause in job["said"]


def test_the_files_defaults_do_not_move_or_gate_an_old_job(user):
    defaults = {"active_hours": "9am-5pm", "days": "sat", "precheck": "false", "hosts": "other"}
    before = user.write({}, timezone="Asia/Tokyo", defaults=defaults).read_text()
    crontab(user, BACKUP)
    imported(user)
    job = load(user.file).jobs["backup"]
    assert (job.schedule, job.precheck) == (Schedule(at=(180,)), None)
    assert user.file.read_text().startswith(before.removesuffix(" {}\n"))


def test_the_files_defaults_do_not_change_how_an_old_job_works(user):
    defaults = {"approval": True, "worktree": True, "receipt": "required", "agent": "codex"}
    user.write({}, defaults=defaults)
    crontab(user, BACKUP)
    claude_job(user, "digest")
    imported(user)
    for job in load(user.file).jobs.values():
        assert (job.approval, job.worktree, job.receipt) == (False, None, "optional")
    assert [job.worker for job in load(user.file).jobs.values()].count("claude") == 1


def test_two_old_jobs_of_one_name_both_come_once(user):
    claude_job(user, "backup")
    crontab(user, BACKUP)
    assert set(imported(user)) == {"backup", "backup-cron"}
    assert [job["action"] for job in imported(user).values()] == ["present", "present"]


def test_a_job_of_the_users_own_with_that_name_is_left_alone(user):
    before = user.write({"backup": {"at": "7am", "command": "true"}}).read_bytes()
    crontab(user, BACKUP)
    said = user.heartbeats("import", "--yes")
    assert "runs twice" in said
    assert BACKUP in said
    assert user.file.read_bytes() == before


def test_a_job_that_another_file_imported_and_applied_is_not_imported_again(user):
    user.write({}, scheduler="builtin")
    crontab(user, BACKUP)
    imported(user)
    user.apply()
    [job] = user.json("import", "--yes", "-f", "second.yaml", code=0)["jobs"]
    assert job["action"] == "present"
    assert not (user.work / "second.yaml").exists()


def test_a_credential_goes_into_neither_the_file_nor_the_output(user):
    user.write({}, scheduler="builtin")
    variables = "RESTIC_PASSWORD=hunter2\nDB=pg://me:hunter2@db\nKEY_FILE=/k\nLANG=C\n"
    crontab(user, f"{variables}0 3 * * * echo ${{#RESTIC_PASSWORD}} # heartbeat-backup\n")
    said = user.heartbeats("import", "--yes")
    assert "hunter2" not in said + user.file.read_text()
    assert "RESTIC_PASSWORD and DB will be kept in ~/.config/heartbeats/secrets.env" in said
    assert (user.home / ".config/heartbeats/secrets.env").stat().st_mode & 0o777 == 0o600
    user.apply()
    assert user.run("backup").summary == "7"


@pytest.mark.parametrize("name", ["MYSQL_PWD", "HC_URL", "X"])
def test_a_variable_of_any_name_may_be_a_credential_and_keeps_its_own_value(user, name):
    lines = (f"{name}=hunter{n}\n0 3 * * * true # heartbeat-job-{n}\n" for n in (1, 2))
    crontab(user, "".join(lines))
    assert "hunter" not in user.heartbeats("import", "--yes") + user.file.read_text()
    assert re.findall(r"\$\{(\w+)", user.file.read_text()) == [name, f"{name}_JOB_2"]


def test_a_secret_that_is_there_already_stays_and_any_value_arrives_whole(user):
    user.write({}, scheduler="builtin", secrets=user.write("X=mine", user.home / "secrets.env"))
    value = r"it's \\ ${HOME} #1"
    crontab(user, f"X={value}\n0 3 * * * printenv X > out # heartbeat-a\n")
    user.heartbeats("import", "--yes")
    user.apply()
    user.run("a")
    assert (user.home / "out").read_text() == f"{value}\n"
    assert (user.home / "secrets.env").read_text().startswith("X=mine\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b"secrets: s\n"),
        (b"# Hi\r\n  jobs: {}\r\n", b"# Hi\r\n  secrets: s\r\n  jobs: {}\r\n"),
        (b"{jobs: {}}", b"{secrets: s, jobs: {}}"),
        (b"jobs: {}\nsecrets: mine\n", b"jobs: {}\nsecrets: mine\n"),
    ],
)
def test_the_secrets_key_is_added_without_touching_the_rest(before, after):
    assert add_setting(before, "secrets", "s") == after


@pytest.mark.parametrize(
    ("shell", "arguments", "received"),
    [
        ("sh", "-H 'Authorization: Bearer hunter2' x", "-H|Authorization: Bearer hunter2|x|"),
        ("sh", '--password="hunter2 *" --token=hunter3', "--password=hunter2 *|--token=hunter3|"),
        ("bash", "-u me:hunter2 'a b'", "-u|me:hunter2|a b|"),
    ],
)
def test_a_credential_inside_a_command_moves_to_the_secrets_file(user, shell, arguments, received):
    user.write({}, scheduler="builtin")
    curl = user.program("curl", 'printf "%s|" "$@" >~/received')
    crontab(user, f"SHELL=/bin/{shell}\n0 3 * * * {curl} {arguments} # heartbeat-x\n")
    user.heartbeats("import", "--yes")
    assert "hunter" not in user.file.read_text()
    user.apply()
    user.run("x")
    assert (user.home / "received").read_text() == received


def test_a_credential_that_cannot_be_moved_is_pointed_out(user):
    crontab(user, "0 3 * * * echo $(curl -H 'Authorization: Bearer abc' x) # heartbeat-x\n")
    assert "seems to hold a credential" in imported(user)["x"]["said"]


def from_units(timer, service):
    files = {
        "heartbeat-x.timer": f"[Timer]\n{timer}",
        "heartbeat-x.service": f"[Service]\n{service}",
    }
    entry = units.parse("x", {name: text.encode() for name, text in files.items()}, (), ())
    [found] = hand_made("systemd", {"x": replace(entry, enabled=True)}, b"")
    return found


@pytest.mark.parametrize(
    ("timer", "service", "keys"),
    [
        ("OnBootSec=1min\nOnUnitActiveSec=1h 30min", "", {"every": "1h30m"}),
        ("OnCalendar=Sat,Sun 10:00 Asia/Tokyo", "", {"days": "weekends", "timezone": "Asia/Tokyo"}),
        ("OnCalendar=monthly\nRandomizedDelaySec=300", "", {"cron": "0 0 1 * *", "jitter": "5m"}),
        ("OnCalendar=daily", "Type=oneshot\nTimeoutStartSec=2h", {"timeout": "2h"}),
        ("OnCalendar=daily", "WorkingDirectory=%h/a b", {"workdir": "~/a b"}),
        (
            "OnCalendar=hourly",
            'Environment="A=1 2" B=x;\nExecStart=\nExecStart=/bin/echo $A ${A} "a$B" $$B 5%%',
            {"command": ("/bin/echo", "1", "2", "1 2", "a$B", "$B", "5%"), "every": "1h"},
        ),
    ],
)
def test_systemd_directives_become_keys(timer, service, keys):
    found = from_units(timer, f"ExecStart=/bin/true\n{service}")
    assert keys.items() <= found.fields.items()
    assert not any("Not carried" in note for note in found.notes)


@pytest.mark.parametrize(
    ("timer", "service", "cause"),
    [
        ("OnCalendar=*:*:30", "ExecStart=/bin/true", "OnCalendar=*:*:30"),
        ("OnCalendar=Mon *-*-8..14 9:00", "ExecStart=/bin/true", "one schedule"),
        ("OnCalendar=daily\nUnit=other.service", "", "other.service"),
        ("OnCalendar=daily", "ExecStart=/bin/a\nExecStart=/bin/b", "no single command"),
        ("OnCalendar=daily", "ExecStart=/bin/a ; /bin/b", "no single command"),
        ("OnCalendar=daily", "ExecStart=/bin/rm -r ${DIR}/old", "$DIR"),
        ("OnCalendar=daily", "ExecStart=/bin/a %t", "%t"),
        ("OnCalendar=daily", "ExecStart=/bin/a\nEnvironmentFile=/e", "EnvironmentFile="),
        ("OnCalendar=daily", "ExecStart=/bin/a\n[Unit]\nConditionPathExists=/e", "PathExists="),
    ],
)
def test_a_unit_that_would_be_misread_is_left_out(timer, service, cause):
    assert cause in from_units(timer, service).obstacle


def test_each_directive_with_no_key_is_named():
    found = from_units("OnCalendar=daily", "ExecStart=/bin/true\nNice=19\nExecStopPost=/e")
    assert found.notes[-2:] == [
        "Not carried over: Nice (19).",
        "Not carried over: ExecStopPost (/e).",
    ]


def field(first, last):
    number = st.integers(first, last)
    spans = st.builds(lambda a, b: f"{min(a, b)}-{max(a, b)}", number, number)
    lists = st.lists(number, min_size=1, max_size=5).map(lambda n: ",".join(map(str, n)))
    return st.one_of(st.just("*"), spans, lists)


def or_steps(fields):
    return fields | st.integers(2, 20).map("*/{}".format)


@given(
    or_steps(field(0, 59)),
    or_steps(field(0, 23)),
    field(1, 28),
    field(1, 12),
    field(0, 7),
    st.booleans(),
)
def test_an_imported_schedule_has_the_slots_of_its_cron_line(m, h, day, month, weekday, weekly):
    expression = f"{m} {h} * * {weekday}" if weekly else f"{m} {h} {day} {month} {weekday}"
    data = add_job(b"", "x", schedule_keys(read_times(expression)) | {"command": "true"})
    schedule, old = parse(data, Path("x.yaml")).jobs["x"].schedule, Schedule(cron=expression)
    for when in (date(2027, 1, 1) + timedelta(days) for days in range(0, 400, 3)):
        assert schedule.minutes_on(when) == old.minutes_on(when)


def test_real_property_lists_are_imported_or_explained(user, tmp_path):
    fake_launchctl.install(user.bin, tmp_path / "launchd")
    for path in public_samples().glob("plists/*.plist"):
        user.write(path.read_text(), user.home / f"Library/LaunchAgents/heartbeat-{path.name}")
    jobs = imported(user)
    assert jobs["git-hourly"]["keys"]["cron"] == "53 1-23 * * *"
    assert jobs["nudge-calendar-array"]["keys"]["every"] == "30m"
    assert jobs["git-sync-interval"]["keys"]["every"] == "8m"
    assert "WatchPaths (/a/path)" in jobs["git-sync-interval"]["said"]
    assert "also started at login" in jobs["restic-backup"]["said"]
    assert jobs["restic-backup"]["old_entries"][0]["stop"][0].endswith(".erikw.restic-backup")
    assert "no repeating time" in jobs["syncthing"]["said"]
    assert "--prune" not in user.heartbeats("import")


def test_real_tasks_are_imported_or_explained(user, tmp_path):
    tasks = fake_schtasks.install(user.bin, tmp_path / "schtasks")
    for path in public_samples().glob("tasks/*.xml"):
        content = path.read_bytes()
        text = content.decode("utf-16" if b"\0" in content else "utf-8-sig", "replace")
        tasks.put(f"heartbeat-{path.stem}", text[text.index("<Task") :])
    jobs = imported(user, env={"ProgramFiles": "C:\\Program Files"})
    daily = jobs["utf16-daily"]
    assert daily["keys"]["command"][0].startswith("C:\\Program Files\\Notify")
    assert (daily["keys"]["at"], daily["keys"]["timeout"]) == ("15:10", "10m")
    assert "only with a network (yes)" in daily["said"]
    assert jobs["slim-daily-repeat-template"]["keys"]["every"] == "1m"
    assert jobs["piped-crcrlf-monthly"]["keys"]["cron"] == "0 12 1 * *"
    assert "runs as (SYSTEM)" in jobs["piped-crcrlf-monthly"]["said"]
    assert [jobs[name]["action"] for name in ("slim-event", "utf16-logon")] == ["skip", "skip"]
