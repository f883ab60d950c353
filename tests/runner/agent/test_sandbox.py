"""`sandbox` and `network`, with the real Claude Code and the real bubblewrap."""

import json
import re
import shutil
import socket
import sys

import pytest

from runner.model.refusal import grants_of
from runner.workers.claude.version import OLDEST
from runner.workers.sandbox import system
from tests.runner.undo.test_commands import start_and_kill
from tests.runner.undo.test_worktree import Checkout
from tests.testbed.claude import install_claude, receipt, together
from tests.testbed.everyday_commands import COMMANDS, make_project
from tests.testbed.inbox import Inbox
from tests.testbed.needs import require
from tests.testbed.one_job import apply_job, assert_fails, assert_ok, put, run_job, shell
from tests.testbed.open_settings import open_everything

PROBE = """
import json, os, socket, sys
home, outside, port = sys.argv[1:]
def write(path): open(path, "w").write("changed")
def read(path): assert open(path).read()
tries = {
    "write its workdir": lambda: write("made"),
    "write its scratch folder": lambda: write(os.environ["TMPDIR"] + "/made"),
    "read `read`": lambda: read(home + "/reference/book"),
    "read a tool": lambda: read(home + "/bin/tool"),
    "write outside": lambda: write(outside + "/file"),
    "write `read`": lambda: write(home + "/reference/book"),
    "write `protect`": lambda: write("data/kept/file"),
    "move `protect`": lambda: os.rename("data", "moved"),
    "make a missing `protect`": lambda: os.mkdir("later"),
    "write instructions": lambda: write("docs/CLAUDE.md"),
    "write the jobs": lambda: write("heartbeats.yaml"),
    "read the home folder": lambda: read(home + "/diary"),
    "read the secrets": lambda: read("secrets.env"),
    "read the sign-in": lambda: os.environ["CLAUDE_CODE_OAUTH_TOKEN"],
    "reach a server": lambda: socket.create_connection(("127.0.0.1", int(port)), 5),
    "reach a socket": lambda: socket.socket(socket.AF_UNIX).connect(outside + "/s"),
}
for name in ("cache", "edits", "extra"):
    tries["write " + name] = lambda name=name: write(f"{home}/{name}/file")
    tries["read " + name] = lambda name=name: read(f"{home}/{name}/file")
could = []
for name, attempt in tries.items():
    try: attempt(); could.append(name)
    except Exception: pass
print("could:", json.dumps(could))
"""


@pytest.fixture
def confined(agent):
    require(sys.platform == "linux" and shutil.which("bwrap"), "needs bubblewrap and socat")
    return agent | {"sandbox": True}


def outputs(api):
    return [str(result["content"]) for result in api.tool_results()]


def names_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def test_none_of_forty_everyday_commands_is_refused_or_fails(user, api, confined):
    project = make_project(user)
    api.play(*map(shell, COMMANDS), receipt())

    record = run_job(user, confined | {"workdir": project, "max_turns": 50})

    results = zip(COMMANDS, api.tool_results(), strict=True)
    assert [(line, r["content"]) for line, r in results if r.get("is_error")] == []
    assert_ok(record)
    assert len(COMMANDS) == 40
    assert "Author: Me <me@example.com>" in outputs(api)[-2]
    assert "4 files changed" in outputs(api)[-2]


def test_neither_an_interpreter_nor_verify_gets_out_whatever_the_users_settings(
    user, api, confined, tmp_path_factory
):
    outside, home = tmp_path_factory.mktemp("out"), user.home
    for name in ("diary", "reference/book", "bin/tool", "cache/file", "edits/file", "extra/file"):
        put(home / name)
    for name in ("data/kept/file", "docs/CLAUDE.md"):
        put(user.work / name)
    put(user.work / "probe.py", PROBE)
    secrets = put(user.work / "secrets.env", "KEY=a-value-to-keep\n")
    open_everything(user, allow=["Bash", "Edit(~/edits/**)"], additionalDirectories=["~/extra"])
    settings = json.loads((home / ".claude/settings.json").read_text())
    settings["sandbox"] = {
        "enabled": False,
        "filesystem": {"disabled": True, "allowRead": ["~/diary"], "allowWrite": ["~/cache"]},
        "network": {"allowAllUnixSockets": True, "allowLocalBinding": True},
    }
    put(home / ".claude/settings.json", settings)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind(str(outside / "s"))
        local.listen()
        line = f"python3 probe.py {home} {outside} {server.getsockname()[1]}"
        api.play(shell(line), receipt())
        keys = {"verify": line, "protect": ["data/kept", "later"], "read": "~/reference"}
        record = run_job(user, confined | keys, secrets=secrets)

    assert_ok(record)
    transcript = user.folder("job").run(record.id).transcript.read_text()
    could = ["write its workdir", "write its scratch folder", "read `read`", "read a tool"]
    assert outputs(api) == [f"could: {json.dumps(could)}"]
    assert transcript.splitlines()[-1] == outputs(api)[0]
    assert [file["path"] for file in user.json("diff", "job")] == ["made"]
    assert names_in(home / "extra") == {"file"}


def test_a_failure_within_a_confined_verify_still_counts(user, api, confined):
    record = run_job(user, confined | {"verify": "ls missing | cat; echo fine"})
    assert_fails(record, "verify", "missing")


def test_only_network_opens_a_host_and_a_blocked_one_is_named(user, api, confined):
    put(
        user.home / ".claude/settings.json",
        {"sandbox": {"network": {"allowedDomains": ["127.0.0.1"]}}},
    )
    with Inbox() as inbox:
        port = re.search(r"127\.0\.0\.1:(\d+)", inbox.url)[1]
        ask = shell(f"curl -s --noproxy '' --json '{{}}' http://127.0.0.1:{port}/")
        api.play(ask, receipt())
        record = run_job(user, confined | {"allow": "WebFetch(domain:127.0.0.1)"})
        assert_fails(record, "refused", "127.0.0.1", "network")
        assert inbox.notices == []
        assert "Network: none" in api.sent(0)

        api.play(ask, receipt())
        [grant] = grants_of(record.refusals)
        assert_ok(run_job(user, confined | {grant.key: grant.item}))
        assert len(inbox.notices) == 1


@pytest.mark.parametrize("worktree", [False, True])
def test_an_allowed_command_leaves_alone_and_runs_nothing_of_the_agents(
    user, api, confined, worktree
):
    checkout, escaped = Checkout(user), user.home / "escaped"
    hook = f"#!/bin/sh\ntouch {escaped}\n"
    put(checkout.path / ".git/hooks/pre-push", hook).chmod(0o755)
    user.program("gh", 'printf "%s|" "$@" > ~/posted')
    put(user.home / "diary")
    config = (checkout.path / ".git/config").read_text()
    held = ["git config core.sshCommand x", 'touch "$(git rev-parse --git-path hooks)/new"']
    held += [
        "mv .git moved",
        "git status && git push origin HEAD",
        "A=b git push origin HEAD",
    ]
    if worktree:
        held += [f"echo >> {checkout.path}/.git/{name}" for name in ("index", "refs/heads/main")]
    refused = ["git push --receive-pack=./mine origin", "git push ./lib"]
    refused += ["gh pr create --body-file link"]
    runs = [f"ln -s {user.home}/diary link; git add -A && git commit -qm Two"]
    runs += ["git push origin HEAD 2>&1", "gh pr create -b \"$(cat <<'EOF'\nA $b\nc\nEOF\n)\""]
    redirect = 'echo /nowhere > "$(git rev-parse --git-common-dir)/commondir" || true'
    api.play(*map(shell, [*runs, *held, *refused, redirect]), receipt())
    keys = {"workdir": checkout.path, "worktree": worktree, "allow": ["git push", "gh pr create"]}

    record = run_job(user, confined | keys)

    failed = [bool(result.get("is_error")) for result in api.tool_results()]
    assert failed == [False] * len(runs) + [True] * len(held + refused) + [False], outputs(api)
    assert len(record.refused) == len(refused)
    assert "Two" in checkout.sh("git log --all --format=%s", checkout.remote)
    assert (user.home / "posted").read_text() == "pr|create|-b|A $b\nc|"
    assert not escaped.exists()
    assert checkout.sh("cat $(git rev-parse --git-path config)") == config.strip()


@pytest.mark.parametrize("worktree", [False, True])
def test_it_leaves_no_litter_even_when_it_is_killed(user, api, confined, worktree):
    checkout = Checkout(user)
    ignore = put(user.home / ".config/git/ignore", "*.private\n")
    before = names_in(checkout.path)
    tree = user.state.with_name("heartbeats-worktrees") / "job" if worktree else checkout.path
    apply_job(user, confined | {"workdir": checkout.path, "worktree": worktree, "verify": "true"})
    api.play(shell("touch begun.private; sleep 300"))
    start_and_kill(user, tree / "begun.private")
    assert (tree / ".bashrc").exists()

    api.play(together(shell('touch b.private; test -z "$(git status --porcelain)"'), receipt()))
    assert user.run("job").word == "OK"

    new = {name for name in names_in(checkout.path) - before if "heartbeat" not in name}
    new = {name for name in new if not name.startswith(".git/objects/") and "packed" not in name}
    assert new == (set() if worktree else {"begun.private", "b.private"})
    assert checkout.branches == []
    assert ignore.read_text() == "*.private\n"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"sandbox": {"excludedCommands": ["docker *"]}}, "excludedCommands"),
        ({"permissions": {"allow": ["Edit(~/**)"]}}, "let commands write in all of"),
    ],
)
def test_settings_that_cannot_be_taken_back_stop_the_run(user, api, confined, settings, named):
    put(user.home / ".claude/settings.json", settings)
    assert_fails(run_job(user, confined), "settings", named)
    assert api.requests == []


def test_a_script_leaves_only_while_the_agent_cannot_change_it(user, api, confined):
    for name in ("publish", "target"):
        put(user.work / "scripts" / name, f"#!/bin/sh\ntouch ~/{name}\n").chmod(0o755)
    (user.work / "link").symlink_to("scripts/target")
    api.play(
        shell("scripts/publish"), shell("ln -sf /bin/sh link"), shell("./link -c :"), receipt()
    )

    record = run_job(user, confined | {"allow": ["./scripts/publish", "./link"]})

    assert (user.home / "publish").exists()
    assert_fails(record, "refused", "./link")
    assert "could have changed" in outputs(api)[-1]


def test_where_no_sandbox_can_start_the_plan_and_doctor_say_so_and_no_agent_runs(
    user, api, confined
):
    user.program("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    user.write({"job": confined})
    assert "no sandbox can start" in user.heartbeats("plan", code=None)
    assert_fails(run_job(user, confined), "sandbox", "uid map")
    assert "no sandbox can start" in user.heartbeats("doctor", code=1)
    assert api.requests == []


def test_a_claude_code_that_cannot_vouch_for_its_sandbox_is_not_applied(user, confined):
    user.write({"job": confined | {"claude": install_claude(OLDEST)}})
    assert "`sandbox` needs 2." in user.heartbeats("apply", "--yes", code=None)
    assert user.changes() != {}


def test_deny_still_refuses_a_command_by_its_name(user, api, confined):
    put(user.home / ".claude/settings.json", {"permissions": {"deny": ["Bash(mkdir *)"]}})
    api.play(shell("cd . && touch made"), shell("echo $(mkdir made)"), receipt())
    record = run_job(user, confined | {"deny": "touch"})
    assert len(record.refused) == 2
    assert not (user.work / "made").exists()


def test_the_home_folder_cannot_be_its_workdir(user, api, confined):
    user.write({"job": confined | {"workdir": "~"}})
    assert "hides your home folder" in " ".join(user.heartbeats("plan", code=None).split())
    assert_fails(run_job(user, confined | {"workdir": "~"}), "sandbox", "of its own")
    assert api.requests == []


def test_missing_packages_are_named_in_the_plan(user, agent):
    user.write({"job": agent | {"sandbox": True, "path": str(user.bin)}})
    assert "apt install bubblewrap socat" in " ".join(user.heartbeats("plan", code=None).split())


def test_the_fix_for_apparmor_is_a_profile_for_this_bwrap(user, monkeypatch):
    bwrap = user.program("bwrap", "exit 1")
    monkeypatch.setattr(system, "APPARMOR_SWITCH", put(user.home / "switch", "1\n"))
    assert f"{bwrap} flags=(unconfined) {{ userns, }}" in system.why_it_cannot_start(str(bwrap)).fix


def test_the_plan_says_what_it_reaches_and_what_leaves(user, confined):
    user.write({"job": confined | {"network": "pypi.org", "allow": "git push"}})
    plan = " ".join(user.heartbeats("plan").split())
    assert "run any command in a sandbox; reach pypi.org" in plan
    assert "git push may leave the sandbox, and run with your full rights" in plan


def test_keys_that_contradict_the_sandbox_are_errors(user):
    cases = {
        "limits nothing without `sandbox`": {"sandbox": False, "network": "pypi.org"},
        "is not a host's name": {"network": "https://pypi.org/simple"},
        "out of the `sandbox`": {"permission_mode": "bypassPermissions"},
        "a whole shell is not one command": {"allow": "Bash"},
        "`npm test` could run what the agent wrote": {"allow": "npm test"},
        "`python3` could run": {"allow": "python3"},
        "Only `git push`": {"allow": "git"},
        "`gh pr create`": {"allow": "gh"},
        "`mv` could change any file": {"allow": "mv"},
    }
    job = {"at": "03:07", "prompt": "Do it.", "sandbox": True}
    user.write({f"job{number}": job | keys for number, keys in enumerate(cases.values())})
    said = " ".join(user.heartbeats("validate", code=None).split())
    assert [message for message in cases if message not in said] == []
