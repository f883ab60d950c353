"""Which credential the real Claude Code sends to the API."""

import json

import pytest

from runner.workers.claude.invocation import PAID_ROUTES
from tests.testbed.one_job import apply_job, assert_fails, assert_ok, put, run_job

KEY = "sk-ant-dummy-key"
PLAN = {("Bearer dummy-token", None)}
WITH_A_KEY = {
    "apiKeyHelper": f"echo {KEY}",
    "env": {
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "ANTHROPIC_CUSTOM_HEADERS": f"x-api-key: {KEY}",
    },
}


def credentials(api):
    headers = [request["headers"] for request in api.requests]
    return {(sent.get("authorization"), sent.get("x-api-key")) for sent in headers}


def test_a_key_in_the_shell_is_neither_sent_nor_recorded(user, api, agent):
    user.env |= WITH_A_KEY["env"]
    assert_ok(run_job(user, agent))
    assert credentials(api) == PLAN
    assert KEY not in user.folder("job").job.read_text()


def test_a_key_that_a_wrapper_adds_is_not_sent(user, api, agent):
    user.program("vault", f'ANTHROPIC_API_KEY={KEY} ANTHROPIC_AUTH_TOKEN={KEY} exec "$@"')
    assert_ok(run_job(user, agent | {"wrap": "vault"}))
    assert credentials(api) == PLAN


@pytest.mark.parametrize(
    "file",
    [
        ".claude/settings.json",
        ".claude.json",
        "work/.claude/settings.json",
        "work/.claude/settings.local.json",
    ],
)
def test_a_key_in_settings_is_not_sent(user, api, agent, file):
    put(user.home / file, WITH_A_KEY)
    assert_ok(run_job(user, agent))
    assert credentials(api) == PLAN


def test_a_key_in_settings_is_no_fallback_for_a_missing_sign_in(user, api, agent):
    put(user.home / ".claude" / "settings.json", WITH_A_KEY)
    del agent["env"]["CLAUDE_CODE_OAUTH_TOKEN"]
    assert_fails(run_job(user, agent), "sign-in")
    assert api.requests == []


def test_a_stored_console_key_yields_to_the_jobs_token_or_stops_the_run(user, api, agent):
    put(user.home / ".claude.json", {"primaryApiKey": KEY})
    assert_ok(run_job(user, agent))
    del agent["env"]["CLAUDE_CODE_OAUTH_TOKEN"]
    assert_fails(run_job(user, agent), "billing", "a Console key", "`billing: api`")
    assert credentials(api) == PLAN


def test_a_stored_plan_login_is_used(user, api, agent):
    login = {"accessToken": "dummy-login", "scopes": ["user:inference"], "expiresAt": 2**42}
    put(user.home / ".claude" / ".credentials.json", {"claudeAiOauth": login})
    put(user.home / ".claude" / "settings.json", WITH_A_KEY)
    del agent["env"]["CLAUDE_CODE_OAUTH_TOKEN"]
    assert_ok(run_job(user, agent))
    assert credentials(api) == {("Bearer dummy-login", None)}


def test_cloud_providers_are_switched_off(user, agent):
    """Seen in the arguments only: a CLI that missed the switch would call the provider."""
    apply_job(user, agent | {"claude": user.program("recorder", 'printf "%s\\n" "$@" > arguments')})
    user.run("job")
    arguments = (user.work / "arguments").read_text().splitlines()
    variables = json.loads(arguments[arguments.index("--settings") + 1])["env"]
    for provider in ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS"):
        assert variables[f"CLAUDE_CODE_USE_{provider}"] == ""


def test_the_file_refuses_each_paid_route_under_billing_plan(user):
    routes = set(PAID_ROUTES) - {"ANTHROPIC_CUSTOM_HEADERS"}
    variables = dict.fromkeys([*routes, "CLAUDE_CODE_USE_POWERSHELL_TOOL"], "1")
    user.write({"job": {"at": "03:07", "prompt": "Do it.", "env": variables}})
    problems = user.heartbeats("validate", code=2)
    assert problems.count("would be withheld") == len(routes)
    assert "POWERSHELL" not in problems


def test_billing_api_sends_the_jobs_key_and_keeps_it_out_of_the_folder(user, api, agent):
    del agent["env"]["CLAUDE_CODE_OAUTH_TOKEN"]
    agent["env"]["ANTHROPIC_API_KEY"] = "${KEY}"
    secrets = put(user.home / "secrets.env", f"KEY={KEY}")
    assert_ok(run_job(user, agent | {"billing": "api"}, secrets=secrets))
    assert credentials(api) == {(None, KEY)}
    files = (path for path in user.state.rglob("*") if path.is_file())
    assert not any(KEY.encode() in path.read_bytes() for path in files)

    api.play({"status": 401, "error": "authentication_error"})
    assert_fails(run_job(user), "sign-in", "(401)", "ANTHROPIC_API_KEY")


def test_billing_api_may_use_the_key_in_settings(user, api, agent):
    put(user.home / ".claude" / "settings.json", {"env": {"ANTHROPIC_API_KEY": KEY}})
    assert_ok(run_job(user, agent | {"billing": "api"}))
    assert credentials(api) == {(None, KEY)}


def test_the_jobs_env_outranks_the_env_of_settings(user, api, agent):
    theirs = {"CLAUDE_CODE_OAUTH_TOKEN": "another", "ANTHROPIC_BASE_URL": f"{api.url}/elsewhere"}
    put(user.home / ".claude" / "settings.json", {"env": theirs})
    assert_ok(run_job(user, agent))
    assert credentials(api) == PLAN


def test_a_secret_that_settings_would_replace_stops_the_run(user, api, agent):
    put(user.home / ".claude" / "settings.json", {"env": {"CLAUDE_CODE_OAUTH_TOKEN": "another"}})
    agent["env"]["CLAUDE_CODE_OAUTH_TOKEN"] = "${TOKEN}"
    record = run_job(user, agent, secrets=put(user.home / "secrets.env", "TOKEN=dummy-token"))
    assert_fails(record, "settings", "CLAUDE_CODE_OAUTH_TOKEN", "remove it")
    assert api.requests == []
