"""A Claude Code that is too old, or that stops doing what we rely on, does no work."""

import pytest

from runner.workers.claude.version import OLDEST
from tests.testbed.claude import VERSION, install_claude, receipt
from tests.testbed.one_job import apply_job, assert_fails, assert_ok, put, run_job, shell
from tests.testbed.open_settings import open_everything

TOO_OLD = "2.1.300"


@pytest.fixture
def downgraded(user, agent):
    """An applied job whose Claude Code was then replaced by a release below the floor."""
    link = user.bin / "claude"
    link.symlink_to(agent["claude"])
    apply_job(user, agent | {"claude": None})
    link.unlink()
    link.symlink_to(install_claude(TOO_OLD))


def test_apply_refuses_an_old_claude(user, agent):
    user.write({"job": agent | {"claude": install_claude(TOO_OLD)}})
    said = user.heartbeats("apply", "--yes", code=None)
    assert f"{TOO_OLD} is too old: heartbeats needs {OLDEST}" in said
    assert not user.folder("job").job.exists()


def test_doctor_names_an_old_claude(user, downgraded):
    assert f"{TOO_OLD} is too old" in user.heartbeats("doctor", code=1)


def test_an_old_claude_is_never_given_the_prompt(user, api, downgraded):
    record = run_job(user)
    assert_fails(record, "version", "too old", OLDEST, "claude update")
    assert (api.requests, record.cost) == ([], None)


def test_a_run_starts_claude_once_and_records_who_worked(user, agent):
    counting = user.program("counting", 'echo >> "$HOME/starts"; exec "$@"')
    record = run_job(user, agent | {"wrap": str(counting)})
    assert_ok(record)
    assert (user.home / "starts").read_text() == "\n"
    assert record.worker == "claude"
    assert f"Claude Code {VERSION}" in user.heartbeats("logs", "job")


def changed(user, agent, *, hears="", says=""):
    """The real one, with what it hears and says put through `sed`."""
    wrap = user.program("changed", f"sed -u '{hears}' | \"$@\" | sed -u '{says}'")
    return agent | {"wrap": str(wrap), "allow": "touch"}


@pytest.mark.parametrize("field", ["claude_code_version", "hooks_applied"])
def test_a_claude_that_does_not_confirm_what_we_rely_on_gets_no_prompt(user, api, agent, field):
    assert_fails(run_job(user, changed(user, agent, says=f"s/{field}/renamed/")), "version")
    assert api.requests == []


def test_a_claude_that_does_not_show_our_rules_to_hold_alone_gets_no_prompt(user, api, agent):
    open_everything(user)
    assert_fails(run_job(user, changed(user, agent, says="s/managedOnly/renamed/")), "policy")
    assert api.requests == []


def test_a_command_that_ran_unasked_fails_the_run(user, api, agent):
    put(user.work / "notes")
    api.play(shell("ls"), receipt())
    record = run_job(user, changed(user, agent, hears="1s/Bash|/Other|/"))
    assert_fails(record, "version", "without asking the fence")


def test_a_question_that_cannot_be_read_runs_no_command(user, api, agent):
    api.play(shell("touch a"), receipt())
    record = run_job(user, changed(user, agent, says="/hook_callback/s/tool_input/renamed/"))
    assert_fails(record, "cli", "could not answer")
    assert not (user.work / "a").exists()
