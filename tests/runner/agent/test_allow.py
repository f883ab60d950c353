"""What `heartbeats allow` and the hints propose is what the real Claude Code then lets through."""

import json
import re
import shutil
import sys

import pytest

from tests.testbed.claude import call, receipt
from tests.testbed.everyday_commands import COMMANDS, make_project
from tests.testbed.inbox import Inbox
from tests.testbed.needs import require
from tests.testbed.one_job import assert_fails, assert_ok, put, read, run_job, shell, write

MORE_COMMANDS = [
    'npm test; echo "exit: $?"',
    'V=$(git rev-parse HEAD); echo "$V"',
    "for n in 1 2; do npm run lint; done",
    "CI=1 npm run build > build.log 2>&1",
    "export MODE=fast && npm ci",
    "python3 <<'EOF'\nprint(1)\nEOF",
    "mkdir -p out/{a,b}",
    "cat ~/notes/a.txt | wc -l",
    "grep -rn text ~/reference",
    "sort < ~/notes/b.txt",
    "cd ~/elsewhere && ls",
    "npm audit > ~/audit.log",
    "cd scripts && sh check.sh",
    "find . -name '*.log' | xargs rm",
    "curl -s 'http://127.0.0.1/?a=1&b=2' | tee page.html",
    "[ -f data.csv ] && uv run pytest -q",
]


@pytest.fixture
def keys(user, agent):
    for name in ("npm", "uv", "curl"):
        user.program(name, "echo ran")
    for name in ("notes/a.txt", "notes/b.txt", "reference/c.txt", "elsewhere/d.txt"):
        put(user.home / name)
    # Each line starts in the workdir, whichever of those before it ran.
    env = agent["env"] | {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}
    limits = {"max_turns": 100, "budget": {"run": 50, "day": 200}}
    return agent | limits | {"workdir": str(make_project(user)), "env": env}


def refusals_of(user, api, keys, *turns):
    api.play(*turns, receipt())
    return run_job(user, keys).refusals


def allow_and_run(user, api, *turns):
    user.heartbeats("allow", "job", "--yes", code=None)
    user.apply()
    api.play(*turns, receipt())
    return run_job(user)


# Lines that share a run share their grants, so like ones are kept apart.
@pytest.mark.parametrize("share", range(4))
def test_one_allow_lets_an_everyday_command_run_or_says_that_only_the_sandbox_can(
    user, api, keys, share
):
    turns = list(map(shell, [*COMMANDS, *MORE_COMMANDS][share::4]))
    refusals = refusals_of(user, api, keys, *turns)
    assert {each.obstacle for each in refusals} <= {"unlisted", "needs_sandbox"}, refusals
    lifted = [turn for turn, each in zip(turns, refusals, strict=True) if each.grants]
    assert len(lifted) > len(turns) / 2
    record = allow_and_run(user, api, *lifted)
    assert (record.word, record.notes) == ("OK", ()), record.refused


def test_a_hint_names_the_narrowest_item_and_its_risk(user, api, keys):
    expected = {
        "git status --short": [("allow", "git status", None)],
        "git -C . add x": [("allow", "git -C . add", None)],
        "H=$(git rev-parse HEAD); echo $H": [
            ("allow", "git rev-parse", None),
            ("allow", "Bash(H=$(git rev-parse HEAD); echo $H)", None),
        ],
        "timeout 9 npm run build --if-present": [("allow", "npm run build", "runs_its_code")],
        "python3 -c 'print(1)'": [("allow", "python3 -c", "runs_anything")],
        "git checkout -- .": [("allow", "git checkout", "deletes")],
        "rm data.csv": [("allow", "rm", "deletes")],
        "cat ~/notes/a.txt": [("allow", "cat", None), ("read", "~/notes/a.txt", None)],
        "bash -c 'touch x'": [],
        "echo touch x | sh": [],
        "sudo touch x": [],
        "cat $HOME/notes/a.txt": [],
    }
    refusals = refusals_of(user, api, keys, *map(shell, expected))
    assert {each.subject: list(each.grants) for each in refusals} == expected
    said = user.heartbeats("allow", "job", code=1)
    assert "with `python3 -c`, the agent can RUN ANYTHING" in said
    assert "with `git checkout`, `rm`, the agent can DELETE" in said
    assert "only `sandbox: true` can" in said


def test_the_path_is_blamed_when_the_command_is_allowed(user, api, keys):
    api.play(shell("cat ~/notes/a.txt"), receipt())
    record = run_job(user, keys | {"allow": "cat"})
    assert_fails(record, "refused", "add `~/notes/a.txt` to `read` with `heartbeats allow job`")
    assert (
        "add `~/notes/a.txt` to `read`"
        in user.heartbeats("runs", "job", "latest").split("\n", 1)[1]
    )


def test_tools_and_their_paths_are_allowed_one_by_one(user, api, keys):
    put(user.home / "project/CLAUDE.md")
    turns = [
        read(user.home / "notes/a.txt"),
        call("Glob", pattern=f"{user.home}/reference/**/*.txt"),
        write(user.home / "made.txt"),
        read(user.home / "project/CLAUDE.md"),
        write(user.home / "project/CLAUDE.md"),
    ]
    assert [each.grants for each in refusals_of(user, api, keys, *turns)] == [
        (("read", "~/notes/a.txt", None),),
        (("read", "~/reference", None),),
        (("allow", "Edit(~/made.txt)", "writes_outside"),),
        (("allow", "Edit(CLAUDE.md)", "instructs"),),
    ]
    assert_ok(allow_and_run(user, api, *turns))
    assert (user.home / "made.txt").read_text() == "changed"


def test_what_is_ruled_out_is_named_and_never_proposed(user, api, keys):
    put(user.home / ".ssh/id_test")
    turns = [
        shell("npm test && git push"),
        shell("echo x > src/calc.py"),
        shell("mv src old"),
        write(user.home / "project/src/new.py"),
        shell("cat data.csv"),
        read(user.home / ".ssh/id_test"),
        shell("ls ~"),
        call("WebSearch", query="news"),
        call("Invented"),
    ]
    rules = {"deny": ["git push", "Read(/data.csv)", "WebSearch"], "protect": "src"}
    refusals = refusals_of(user, api, keys | rules, *turns)
    assert sorted((each.obstacle, each.culprit) for each in refusals) == [
        ("closed", str(user.home / ".ssh/id_test")),
        ("deny", "WebSearch"),
        ("deny", "data.csv"),
        ("deny", "git push"),
        ("outside", str(user.home)),
        ("protect", "src"),
        ("protect", "src/calc.py"),
        ("protect", "src/new.py"),
        ("unknown", ""),
    ]
    before = user.file.read_bytes()
    assert "`deny` rules out `git push`" in user.heartbeats("allow", "job", "--yes", code=1)
    assert user.file.read_bytes() == before


def test_a_script_that_the_agent_wrote_is_not_proposed(user, api, keys):
    turns = write(user.home / "project/mine.py"), shell("python3 mine.py")
    assert [each.obstacle for each in refusals_of(user, api, keys, *turns)] == ["needs_sandbox"]


def test_a_secret_never_reaches_a_grant(user, api, keys):
    secrets = put(user.home / "secrets.env", "KEY=hunter2-hunter2\n")
    secrets.chmod(0o600)
    api.play(shell("KEY=hunter2-hunter2 npm test"), receipt())
    keys["env"]["KEY"] = "${KEY}"
    record = run_job(user, keys, secrets=str(secrets))
    assert [each.grants for each in record.refusals] == [()]
    assert "hunter2" not in json.dumps(record.as_shown())


def test_the_edit_needs_a_yes_applies_nothing_and_is_made_once(user, api, keys):
    refusals_of(user, api, keys, shell("touch x"))
    before = user.file.read_text()
    assert "+     allow: [touch]" in user.heartbeats("allow", "job", code=1)
    assert not user.json("allow", "job", code=1)["saved"]
    assert user.file.read_text() == before
    assert "Run `heartbeats apply`" in user.heartbeats("allow", "job", "--yes")
    assert user.changes() == {"job": "update"}
    assert "allows those already" in user.heartbeats("allow", "job", "--yes")
    assert user.file.read_text() == before + "    allow: [touch]\n"
    user.apply()
    assert refusals_of(user, api, None, shell("touch x")) == ()
    assert "Nothing was refused" in user.heartbeats("allow", "job")


def test_in_a_sandbox_a_host_is_proposed_and_no_command_is_let_out(user, api, agent):
    require(sys.platform == "linux" and shutil.which("bwrap"), "needs bubblewrap and socat")
    with Inbox() as inbox:
        port = re.search(r"127\.0\.0\.1:(\d+)", inbox.url)[1]
        ask = shell(f"curl -s --noproxy '' --json '{{}}' http://127.0.0.1:{port}/")
        keys = agent | {"sandbox": True, "allow": "git push", "deny": "touch"}
        turns = ask, shell("touch x"), shell("A=1 git push; touch y"), shell("git push --mirror")
        refusals = refusals_of(user, api, keys, *turns)
        assert [(each.obstacle, each.grants) for each in refusals] == [
            ("unlisted", (("network", f"127.0.0.1:{port}", None),)),
            *(("deny", ()), ("deny", ()), ("unknown", ())),
        ]
        assert inbox.notices == []
        assert_ok(allow_and_run(user, api, ask))
        assert len(inbox.notices) == 1
