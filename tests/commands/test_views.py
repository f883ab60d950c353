"""What the plan and the status table look like."""

import contextlib
import os
import pty
import re

import pytest

from runner.model.credentials import masked

FILE = """\
timezone: Europe/Berlin
jobs:
  inbox:
    every: 15m
    active_hours: 08:00-22:00
    watch: inbox/**/*.pdf
    prompt: File each new PDF under library/ and write a one-paragraph note.
    allow: mv
    budget: {run: 0.50, day: 3}
  backup:
    at: 02:30
    command: echo saved
"""
JOB = {"at": "03:07", "command": "echo hi"}
HOSTILE = "a\x1b]0;title\x07\x1b[2J\rOK\u202e\x9b b"


@pytest.fixture
def user(user):
    user.program("claude", "exit 1")
    user.program("notify-send", "exit 0")
    (user.work / "inbox").mkdir()
    user.env["COLUMNS"] = "80"
    return user


def timeless(text):
    """Without the lines that depend on the day and the folder."""
    return re.sub(r"(?m)^(File .*|    next .*)\n", "", text)


def on_terminal(user, *arguments, **options):
    screen, terminal = pty.openpty()
    user.start(*arguments, stdout=terminal, **options).wait()
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    return shown.decode()


def test_a_new_job_is_shown_with_its_schedule_powers_and_cost(user):
    user.write(FILE)
    assert (
        timeless(user.heartbeats("plan"))
        == """\
Scheduler  builtin

+ inbox  create
    when     every 15 minutes from 08:00 to 22:00 (Europe/Berlin)
    does     tells Claude Code "File each new PDF under library/ and write a
             one-paragraph note."
    in       ~/work
    only if  inbox/**/*.pdf changed
    may      edit its workdir; run mv
    may not  delete files
    sandbox  none: its commands run with your full rights
    undo     covers its workdir, but not packages, caches and .git
    cost     up to 1,736 runs a month, at most $93.00 ($0.50 a run, $3.00 a day)

+ backup  create
    when     at 02:30 every day (Europe/Berlin)
    does     runs `echo saved`
    in       ~/work
    cost     up to 31 runs a month; no agent

+ watchdog  create
    when     at login and every half hour
    does     starts jobs that missed a slot and reports runs that died; no agent

Plan: 3 to create, 0 to update, 0 to delete.
Together, this file's agents can use at most $93.00 a month.
"""
    )


def test_an_update_is_shown_field_by_field_with_what_follows_from_it(user):
    user.apply(FILE)
    edited = FILE.replace("day: 3", "day: 1").replace("File each", "Move each")
    user.write(edited.replace("allow: mv", "allow: [mv, rm]").partition("  backup")[0])
    assert (
        timeless(user.heartbeats("plan"))
        == """\
Scheduler  builtin

- backup  delete; its history stays
    was      at 02:30 every day (Europe/Berlin)

~ inbox  update
    prompt      - File each new PDF under library/ and write a one-paragraph
                  note.
                + Move each new PDF under library/ and write a one-paragraph
                  note.
    allow       + rm
    budget.day  $3.00 -> $1.00
    cost        up to 1,736 runs a month, at most $31.00 ($0.50 a run, $1.00 a
                day)
    !           MAY DELETE FILES: `allow` names rm

Plan: 0 to create, 1 to update, 1 to delete.
Together, this file's agents can use at most $31.00 a month.
A guard is lifted for inbox: see the ! lines.
"""
    )


@pytest.mark.parametrize(
    ("keys", "caution"),
    [
        ({"permission_mode": "bypassPermissions"}, "NO FENCE"),
        ({"allow": "Bash"}, "MAY RUN ANY COMMAND"),
        ({"billing": "api"}, "BILLS THE API"),
        ({"workdir": "~"}, "MAY EDIT YOUR WHOLE HOME FOLDER"),
    ],
)
def test_what_lifts_a_guard_is_shown_loudly(user, keys, caution):
    user.write({"a": {"at": "7am", "prompt": "Hi"} | keys})
    assert f"    !        {caution}" in user.heartbeats("plan")


def test_a_problem_that_jobs_share_is_said_once(user):
    user.write({name: JOB | {"command": ["nope"]} for name in "abc"})
    assert "Problem: a, b and c: `nope` is not on the PATH" in user.heartbeats("plan", code=2)


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"command": "nope --all"}, "`nope` is not on the PATH"),
        ({"verify": "./check.sh"}, "./check.sh does not exist"),
        ({"watch": "scans/*.pdf"}, "the watched folder"),
    ],
)
def test_what_the_first_run_would_miss_is_a_warning(user, keys, warning):
    user.write({"a": JOB | keys, "b": JOB | {"command": "cd inbox; X=1 ls"}})
    assert f"\n\nWarning: a: {warning}" in user.heartbeats("plan")
    assert len(user.json("plan")["warnings"]) == 1


def test_all_that_will_run_is_shown_but_no_token(user):
    keys = {
        "wrap": "nice -n 5",
        "path": ["~/tools", "$PATH"],
        "env": {"BASH_ENV": "./evil.sh", "DEBUG": "1", "DB": "hunter2", "API": "https://h/hunter2"},
        "notify_command": "curl -d token=hunter2hunter2 https://me:hunter2@h.example/hunter2",
        "ping": "https://ping.example/hunter2",
    }
    user.write({"a": JOB | keys})
    created = user.heartbeats("plan", env={"COLUMNS": "0"})
    user.apply({"a": JOB})
    user.write({"a": JOB | keys})
    for shown in (created, user.heartbeats("plan", "--json")):
        assert "hunter2" not in shown
        for text in (
            "nice -n 5",
            "tools",
            "./evil.sh",
            "curl -d token=[hidden] https://h.example/",
        ):
            assert text in shown


@pytest.mark.parametrize("tail", [";evil", "&evil", "|evil", "$(evil)", "`evil`", ">evil"])
def test_hiding_a_token_never_hides_a_command(tail):
    for token in ("https://h.example/t0k?a=t0k&b=t0k", "Bearer t0k", "https://me:t0k@h.example"):
        assert masked(f"curl {token}{tail}").endswith(tail)
        assert "t0k" not in masked(f"curl {token}{tail}")


def test_a_protected_folder_is_named_and_lab_only_where_there_is_one(user):
    user.write({"a": {"at": "7am", "prompt": "Hi", "protect": "archive"}})
    assert "may not  delete files, nor edit archive\n" in user.heartbeats("plan")
    (user.work / "lab").mkdir()
    assert re.search("nor edit (lab and archive|archive and lab)", user.heartbeats("plan"))


def test_apply_says_when_a_failure_would_first_reach_nobody(user):
    told = JOB | {"notify_command": "cat"}
    assert "no desktop" not in user.apply({"a": JOB})
    (user.bin / "notify-send").unlink()
    assert "no desktop" not in user.apply({"a": told})
    assert "no desktop" in user.apply({"a": told, "b": JOB})
    assert "no desktop" not in user.apply({"a": told, "b": JOB, "c": JOB})
    assert "no desktop" not in user.apply({"a": told})
    assert "no desktop" in user.apply({"a": JOB})


def test_apply_gives_the_schedulers_advice_only_with_its_first_job(user):
    assert user.apply({"a": JOB}).count("Jobs fire only") == 1
    assert "Jobs fire only" not in user.apply({"a": JOB, "b": JOB})
    assert "Jobs fire only" not in user.apply({"c": JOB | {"command": "echo other"}})
    user.heartbeats("destroy", "--yes")
    assert "Jobs fire only" in user.apply()


def test_errors_are_folded_between_words(user):
    user.write({"Not A Name": JOB})
    assert max(map(len, user.heartbeats("validate", code=2).splitlines()[1:])) <= 80


def test_verbose_adds_the_native_text(user):
    user.write({"a": JOB})
    assert '|   "enabled": true' in user.heartbeats("plan", "-v")


def test_the_status_table_explains_each_state(user):
    failing = JOB | {"command": "echo no disk; exit 3"}
    user.apply({"good": JOB, "bad": failing, "held": JOB, "new": JOB})
    assert user.heartbeats("status").count(" NEW ") == 4
    for job in ("good", "bad"):
        user.run(job)
    user.heartbeats("pause", "held")
    shown = user.heartbeats("status", code=1, cwd=user.home)
    assert re.sub(r"(yesterday|today|tomorrow|\d{4}-\S+) \d\d:\d\d *", "TIME ", shown) == (
        "JOB   STATE   LAST RUN     NEXT\n"
        "bad   FAIL    TIME TIME \n"
        "  the command exited 3: no disk; see `heartbeats logs bad`\n"
        "good  OK      TIME TIME \n"
        "  hi\n"
        "held  PAUSED  -            -\n"
        "  paused by hand at TIME ; `heartbeats resume held` releases it\n"
        "new   NEW     -            TIME \n"
        "\nNothing fires until you run `heartbeats start`.\n"
    )


def test_the_table_says_whose_clock_it_shows_when_a_job_has_another(user):
    user.env["TZ"] = "UTC"
    user.apply(FILE)
    assert "Times are on this machine's clock (UTC).\n" in user.heartbeats("status")


@pytest.mark.parametrize("command", ["plan", "status"])
def test_colour_is_for_terminals_only(user, command):
    user.apply({"a": JOB})
    user.run("a")
    user.write({"b": JOB})
    assert "\x1b[3" in on_terminal(user, command)
    assert "\x1b" not in on_terminal(user, command, env={"NO_COLOR": "1"})
    assert "\x1b" not in user.heartbeats(command)


def test_a_path_or_a_jobs_output_cannot_steer_the_terminal(user):
    user.work = user.work / HOSTILE
    user.write({"a": JOB | {"command": "pwd"}}, user.work / "heartbeats.yaml")
    shown = [user.apply()]
    for command in ("run a", "status", "status a", "runs a", "runs a latest", "logs a"):
        shown.append(user.heartbeats(*command.split()))
    assert not set("".join(shown)) & set("\x1b\x07\r\u202e\x9b")


@pytest.mark.parametrize("locale", ["C", "POSIX", "C.UTF-8"])
def test_any_locale_shows_the_same_text(user, locale):
    user.env = user.env | {"LANG": locale, "LC_ALL": locale}
    user.apply({"a": JOB | {"command": "echo café ✓"}})
    assert user.heartbeats("run", "a").endswith(": café ✓\n")
