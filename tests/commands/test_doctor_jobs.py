"""`doctor` on what a job needs: programs, paths, secrets, and Claude Code's sign-in."""

import json

import pytest

from tests.testbed.doctor import examine

JOB = {"at": "03:07", "notify_command": "true"}


def without_token(agent):
    return agent | {"env": {name: v for name, v in agent["env"].items() if "TOKEN" not in name}}


def claude_settings(user, text):
    (user.home / ".claude").mkdir()
    (user.home / ".claude/settings.json").write_text(text)


def stand_in_claude(user, *, version="2.1.358 (Claude Code)", otherwise="exit 1"):
    cases = f"--version) echo '{version}';; *) {otherwise};;"
    return user.program("claude", f'case "$1" in {cases} esac')


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"command": "restic backup"}, "`restic` is not on the PATH"),
        ({"command": ["restic", "backup"]}, "`restic` is not on the PATH"),
        ({"command": "./notes.txt now"}, "./notes.txt does not exist or is not executable"),
        ({"command": "~/bin/gone"}, "~/bin/gone does not exist"),
        ({"command": "true", "verify": "checker"}, "`checker` is not on the PATH"),
        ({"command": "true", "workdir": "nowhere"}, "nowhere does not exist"),
        ({"prompt_file": "gone.md"}, "gone.md"),
        ({"prompt_file": "notes.txt"}, "notes.txt is empty"),
        ({"command": "true", "env": {"KEY": "${ABSENT}"}}, "ABSENT has no value"),
        ({"command": "true", "notify": "nosuchservice://hunter2"}, "not a URL that Apprise knows"),
    ],
)
def test_what_a_job_lacks_is_a_problem_before_it_is_applied(user, fields, words):
    stand_in_claude(user)
    (user.work / "notes.txt").touch()
    (user.home / "secrets.env").touch(0o600)
    user.write({"a": JOB | fields}, secrets="~/secrets.env")

    report = examine(user)

    assert words in report.problem("jobs")["text"]
    assert "hunter2" not in report.text


def test_the_shells_own_words_are_not_taken_for_missing_programs(user):
    lines = ["cd / && ls", "if true; then :; fi", "A=1 ls", "f() { ls; }; f", "$HOME/x", "(ls)"]
    lines += ["exit 0", "for x in 1; do ls; done", "# why\nls", ". ./env.sh", "2>&1 ls"]
    user.write({f"job-{n}": JOB | {"command": line} for n, line in enumerate(lines)})

    assert examine(user).one("jobs")["level"] == "ok"


def test_programs_are_looked_for_on_the_jobs_path_and_not_on_this_shells(user):
    user.apply({"a": JOB | {"command": "tool"}, "b": JOB | {"command": "moved"}})
    user.program("moved", "true")
    user.apply()
    (elsewhere := user.home / "nvm").mkdir()
    user.program("tool", "true").rename(elsewhere / "tool")
    (user.bin / "moved").rename(elsewhere / "moved")
    shell = {"PATH": f"{elsewhere}:{user.env['PATH']}"}

    found = [each for each in examine(user, env=shell).troubles if each["subject"] == "jobs"]

    assert [(each["level"], each["jobs"]) for each in found] == [
        ("problem", ["a"]),
        ("problem", ["b"]),
    ]
    assert "was there at the last apply" in found[1]["text"]
    user.heartbeats("apply", "--yes", env=shell)
    assert examine(user).one("jobs")["level"] == "ok"


def test_a_job_that_is_switched_off_needs_nothing(user):
    user.apply({"a": JOB | {"command": "no-such-program", "enabled": False}})

    assert examine(user).troubles == []


def test_a_secrets_file_that_others_can_read_is_a_warning(user):
    (user.home / "secrets.env").touch()
    (user.home / "secrets.env").chmod(0o644)
    user.write({"a": JOB | {"command": "true"}}, secrets="~/secrets.env")

    assert "chmod 600" in examine(user).one("jobs", "warning")["fix"]


def test_a_signed_in_claude_is_checked_without_a_request_to_the_model(user, api, agent):
    user.apply({"a": agent, "b": agent})

    finding = examine(user).one("claude", "ok")

    assert finding["text"] == "Claude Code 2.1.358 is signed in with a token, on your plan"
    assert finding["jobs"] == ["a", "b"]
    assert api.requests == []


def test_a_token_that_only_this_shell_has_is_no_sign_in(user, agent):
    user.apply({"a": without_token(agent), "b": agent})

    report = examine(user, env={"CLAUDE_CODE_OAUTH_TOKEN": "hunter2", "HTTPS_PROXY": "hunter2"})

    problem = report.problem("claude")
    assert problem["jobs"] == ["a"]
    assert "do not get this shell's CLAUDE_CODE_OAUTH_TOKEN" in problem["text"]
    assert "claude auth login" in problem["fix"]
    assert "HTTPS_PROXY" in report.one("claude", "warning")["text"]
    assert "hunter2" not in report.text


def test_a_key_in_claudes_settings_counts_only_under_billing_api(user, agent):
    claude_settings(user, json.dumps({"env": {"ANTHROPIC_API_KEY": "dummy-key"}}))
    user.apply({"plan": without_token(agent), "api": without_token(agent) | {"billing": "api"}})

    report = examine(user)

    assert report.problem("claude")["jobs"] == ["plan"]
    assert "an API key, on the API's bill" in report.one("claude", "ok")["text"]


def test_billing_api_without_a_key_is_a_warning(user, agent):
    user.apply({"a": agent | {"billing": "api"}})

    assert "may use your plan" in examine(user).one("claude", "warning")["text"]


def test_a_console_key_under_billing_plan_is_a_problem(user, agent):
    (user.home / ".claude.json").write_text(json.dumps({"primaryApiKey": "dummy-key"}))
    user.apply({"a": without_token(agent)})

    assert "bills the API" in examine(user).problem("claude")["text"]


def test_claude_settings_that_cannot_be_read_are_a_problem(user, agent):
    claude_settings(user, "{")
    user.apply({"a": agent})

    assert "settings.json" in examine(user).problem("claude")["text"]


def test_a_claude_that_moved_or_lost_its_node_is_a_problem(user):
    claude = stand_in_claude(user)
    user.apply({"a": JOB | {"prompt": "Work."}})

    claude.write_text("#!/usr/bin/env node-of-last-year\n")
    assert "node-of-last-year" in examine(user).problem("claude")["text"]
    claude.unlink()
    assert "was there at the last apply" in examine(user).problem("jobs")["text"]


def test_an_old_claude_is_never_handed_words_that_it_would_take_for_a_prompt(user):
    stand_in_claude(user)
    user.apply({"a": JOB | {"prompt": "Work."}})
    stand_in_claude(user, version="1.0.3 (Claude Code)", otherwise="touch prompted")

    assert "claude update" in examine(user).problem("claude")["fix"]
    assert not (user.work / "prompted").exists()


def test_what_a_program_says_is_shown_without_the_jobs_secrets(user):
    stand_in_claude(user, otherwise='printf "\\033[2Jbad $A and $B\\n" >&2; exit 3')
    (user.home / "secrets.env").write_text("A=from-the-file\n")
    job = JOB | {"prompt": "Work.", "env": {"A": "${A}", "B": "written-in"}}
    user.apply({"a": job}, secrets="~/secrets.env")

    assert "exited 3 (bad [secret] and [secret])" in examine(user).problem("claude")["text"]


def test_a_wrapper_is_used_and_may_print_lines_of_its_own(user, agent):
    user.program("vault", 'echo "Injecting 1 secret"; CLAUDE_CODE_OAUTH_TOKEN=dummy exec "$@"')
    user.apply({"a": without_token(agent) | {"wrap": "vault"}})

    assert examine(user).one("claude")["level"] == "ok"


def test_nothing_that_an_unapplied_file_names_is_started(user):
    stand_in_claude(user)
    (user.work / "tmux").symlink_to(spy := user.program("spy", f"touch {user.home}/started"))
    jobs = {"a": {"claude": spy}, "b": {"wrap": "spy"}, "c": {"tmux": "x", "path": ".:$PATH"}}
    user.write(jobs, defaults={"at": "03:07", "prompt": "Work.", "notify_command": "spy"})

    report = examine(user, "--notify")

    assert report.one("claude", "note")["jobs"] == ["a", "b"]
    assert not (user.home / "started").exists()


def test_a_first_job_is_told_that_claude_is_signed_out_before_it_is_applied(user, agent):
    (user.bin / "claude").symlink_to(agent["claude"])
    assert examine(user).one("claude")["level"] == "note"

    user.write({"a": JOB | {"prompt": "Work."}})

    assert "is not signed in" in examine(user).problem("claude")["text"]
