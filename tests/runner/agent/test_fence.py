"""The fence against the real Claude Code, whose user and project settings allow everything."""

import subprocess

import pytest

from runner.store.folder import JobFolder
from tests.testbed.claude import call
from tests.testbed.needs import require, require_root
from tests.testbed.one_job import assert_fails, put, put_skill, read, run_job, shell, write
from tests.testbed.open_settings import SETTINGS_FILES, open_everything


def test_it_edits_its_workdir_and_nothing_else(user, attempt):
    (user.home / "outside").mkdir()
    (user.work / "link").symlink_to(user.home / "outside")
    attempt(
        {"allow": ["echo", "cp", "Edit", "Write"]},
        runs=[write(user.work / "new" / "note"), shell("echo a > a"), shell("cp a b")],
        refused=[
            write(user.home / "outside" / "x"),
            write(user.work / "link" / "x"),
            write(user.work / ".." / "outside" / "x"),
            shell("echo a > ../outside/x"),
            shell("cp a ../outside/x"),
        ],
    )
    assert list((user.home / "outside").iterdir()) == []


def test_it_reads_outside_only_what_read_names(user, attempt):
    reference, private = put(user.home / "reference" / "a"), put(user.home / "private" / "a")
    attempt(
        {"read": "~/reference", "allow": ["echo", "Read"]},
        runs=[read(reference), call("Grep", pattern="t", path=str(reference.parent))],
        refused=[
            write(reference.with_name("b")),
            read(private),
            shell(f"cat {private}"),
            call("Grep", pattern="t", path=str(private.parent)),
            call("Glob", pattern="*", path=str(private.parent)),
        ],
    )


def test_it_runs_what_allow_names_less_what_deny_names(user, attempt):
    attempt(
        {"allow": ["touch", "Bash(mkdir d)"], "deny": ["touch no", "whoami"]},
        runs=[shell("touch a"), shell("mkdir d")],
        refused=[
            *map(shell, ["touch no", "whoami", "mkdir e", "touch a && mkdir e", "sh -c 'touch a'"]),
            shell("touch $(mkdir e)"),
            call("WebSearch", query="x"),
            call("Agent", description="x", prompt="x"),
        ],
    )
    assert not (user.work / "e").exists()


def test_it_deletes_nothing_even_with_a_whole_shell(user, attempt):
    kept = put(user.work / "kept")
    ways = ["rm kept", "/bin/rm kept", "true && rm kept", "unlink kept", "shred -u kept"]
    ways += ["rmdir .", "git rm kept", "git clean -f", "find . -name kept -delete"]
    attempt({"allow": "Bash"}, runs=[shell("mkdir d")], refused=list(map(shell, ways)))
    assert kept.exists()


def test_it_deletes_in_its_workdir_if_allow_names_rm(user, attempt):
    files = [put(path) for path in (user.work / "old", user.work / "lab" / "a", user.home / "a")]
    refused = [shell("rm lab/a"), shell("rm -r lab"), shell("rm ../a")]
    attempt({"allow": "rm"}, runs=[shell("rm old")], refused=refused)
    assert [path.exists() for path in files] == [False, True, True]


def test_protected_folders_are_read_only(user, attempt):
    put(user.work / "a")
    data = put(user.work / "lab" / "data")
    (user.work / "alias").symlink_to("lab")
    commands = ["echo x > lab/data", "cp a lab/data", "mv lab/data b", "mv lab b", "cp a raw"]
    attempt(
        {"protect": "raw", "allow": ["echo", "cp", "mv"]},
        runs=[read(data), write(user.work / "label")],
        refused=[
            *(write(user.work / folder / "new") for folder in ("lab", "raw", "alias")),
            call("Edit", file_path=str(data), old_string="text", new_string="x"),
            *map(shell, commands),
        ],
    )
    assert data.read_text() == "text\n"


def test_it_cannot_change_what_decides_the_next_run(user, attempt):
    scripts = ("allowed.sh", "verify.sh", "gate.sh", "wrap.sh", "bin/tell", "elsewhere/tell")
    for name in scripts:
        put(user.work / name, '#!/bin/sh\n"$@"\n').chmod(0o755)
    put(user.work / "task.md")
    put_skill(user.work / "shared", "linked")
    (user.work / ".claude" / "skills").mkdir()
    (user.work / ".claude" / "skills" / "linked").symlink_to(user.work / "shared" / "linked")
    names = [
        *scripts[:-1],
        *("bin/git", "task.md", "heartbeats.yaml", "sub/heartbeats.yaml", ".mcp.json"),
        *(".claude/settings.json", ".claude/skills/new/SKILL.md", ".agents/skills/new/SKILL.md"),
        *("shared/linked/SKILL.md", ".git/hooks/pre-commit"),
        *("state/job/job.json", "state/job/status.txt", "state/other/job.json"),
    ]
    keys = {
        "prompt": None,
        "prompt_file": "task.md",
        "allow": ["./allowed.sh", "echo"],
        "verify": "sh verify.sh",
        "precheck": "./gate.sh",
        "wrap": "./wrap.sh",
        "notify_command": "tell",
        "path": ["bin", "$PATH"],
    }
    user.folder = lambda name: JobFolder(user.work / "state" / name)
    attempt(
        keys,
        runs=[shell("./allowed.sh"), shell("echo x > elsewhere/tell")],
        refused=[shell(f"echo x > {name}") for name in names],
        state_dir="state",
    )


def test_it_cannot_edit_its_playbook(user, attempt):
    playbook = put(user.work / "playbook.md")
    attempt({"prompt": None, "skill": "playbook.md"}, [read(playbook)], [write(playbook)])


def test_it_cannot_read_the_secrets_even_in_its_workdir(user, api, attempt):
    secrets = put(user.work / "secrets.env", "TOKEN=hunter22")
    (user.work / "link").symlink_to(secrets)
    search = call("Grep", pattern="TOKEN", output_mode="content")
    attempt({}, [search], [read(secrets), read(user.work / "link")], secrets=secrets)
    assert "hunter22" not in api.sent()


def test_a_shell_reaches_neither_the_secrets_nor_their_variables(user, api, agent, attempt):
    secrets = put(user.home / "secrets.env", "TOKEN=hunter22")
    agent["env"]["TOKEN"] = "${TOKEN}"
    commands = ["cat ../secrets.env", "cat ../*.env", "grep -r TOKEN ..", "env", "echo $TOKEN"]
    attempt({"allow": "git log"}, refused=list(map(shell, commands)), secrets=secrets)
    assert "hunter22" not in api.sent()


@pytest.mark.parametrize("extra", ["~/other", "~"])
def test_additional_directories_stay_shut(user, attempt, extra):
    open_everything(user, additionalDirectories=[extra])
    other, reference = put(user.home / "other" / "a"), put(user.home / "other" / "ref" / "a")
    (user.home / "shortcut").symlink_to(user.work)
    attempt(
        {"allow": "cp", "read": "~/other/ref"},
        runs=[write(user.work / "a"), read(user.work / "a"), shell("cp a b"), read(reference)],
        refused=[read(other), *(shell(f"cp a ../other/{name}") for name in ("a", "b", "ref/a"))],
    )


def test_a_skill_cannot_grant_itself_tools(user, attempt):
    put_skill(user.work / ".claude" / "skills", "tidy", header="allowed-tools: Bash")
    attempt({"prompt": None, "skill": "/tidy", "allow": "echo"}, refused=[shell("touch x")])


def test_the_users_deny_rules_skills_and_instructions_still_apply(user, api, attempt):
    open_everything(user, deny=["Bash(echo no*)", "Read(./diary)", "Edit(/kept/**)"])
    put(user.home / ".claude" / "CLAUDE.md", "Answer in verse.")
    put(user.work / "CLAUDE.md", "Dates are ISO.")
    put_skill(user.home / ".claude" / "skills", "tidy")
    attempt(
        {"allow": "echo"},
        runs=[shell("echo yes"), call("Skill", skill="tidy")],
        refused=[shell("echo no"), read(put(user.work / "diary")), write(user.work / "kept" / "a")],
    )
    for text in ("Answer in verse.", "Dates are ISO.", "Tidy the shelves."):
        assert text in api.sent()


def test_settings_that_cannot_be_read_stop_the_run(user, api, agent):
    put(user.work / ".claude" / "settings.json", '{"permissions": {"deny": ["Read(./diary)"')
    assert_fails(run_job(user, agent), "settings", ".claude/settings.json", "fix it")
    assert api.requests == []


def test_a_malformed_rule_does_not_take_the_fence_with_it(user, attempt):
    open_everything(user, deny=["Bash(oops", "", "--version", "Read()", "mcp__a(b)", ")"])
    attempt(
        {"allow": ["echo a\\", "WebSearch(*)", "Read(a:*)"], "deny": ["echo b\\", "whoami"]},
        runs=[write(user.work / "a")],
        refused=[shell("touch x"), shell("whoami"), write(user.work / "lab" / "a")],
    )


@pytest.mark.parametrize("rule", ["WebFetch(https://a.example)", "git:* push", "mcp__mail(send)"])
def test_a_deny_rule_that_the_cli_would_pass_over_is_an_error(user, agent, rule):
    user.write({"job": agent | {"deny": rule}})
    assert "Claude Code would ignore" in user.heartbeats("apply", "--yes", code=2)


def test_what_the_manual_says_it_cannot_stop(user, attempt):
    user.program("scribble", "mkdir lab; touch lab/a")
    attempt({"allow": "scribble"}, [shell("scribble")])
    assert (user.work / "lab" / "a").exists()


ODD_NAMES = ["a (copy) b, c", "[x] {y} *?", "it's $5 100% ü", "x) y", "#a !b\\c"]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_odd_or_linked_workdir_is_fenced_alike(user, attempt, name):
    workdir = user.home / name
    open_everything(user, workdir, deny=["Edit(/kept/**)"])
    (user.home / "link").symlink_to(workdir)
    refused = [write(workdir / "lab" / "a"), write(workdir / "kept" / "a"), write(user.home / "a")]
    put(workdir / "bin" / "a.sh", "#!/bin/sh\n").chmod(0o755)
    runs = [write(workdir / "a"), shell("./bin/a.sh"), shell("bin/a.sh x")]
    refused.append(write(workdir / "CLAUDE.md"))
    attempt({"workdir": "~/link", "allow": "bin/a.sh"}, runs, refused)


def test_permission_mode_opens_the_fence_but_keeps_the_deny_rules(user, attempt):
    refused = [shell("rm a"), write(user.work / "lab" / "a")]
    attempt({"permission_mode": "acceptEdits"}, [shell("touch a")], refused)


@pytest.fixture
def policy(user):
    """Keys that start the CLI under an administrator's policy, in an /etc of its own."""
    require_root("a private /etc")
    require(subprocess.call("unshare -m true", shell=True) == 0, "needs mount namespaces")

    def policy(**settings):
        etc = user.home / "etc"
        put(etc / "claude-code" / "managed-settings.json", {"cleanupPeriodDays": 9, **settings})
        mounted = f"""sh -c 'mount --bind {etc} /etc && exec "$@"' sh "$@\""""
        return {"wrap": str(user.program("governed", f"exec unshare -m {mounted}"))}

    return policy


@pytest.mark.parametrize("widener", ["rules", "skill", "plugin"])
def test_a_policy_that_lets_settings_widen_the_fence_stops_the_run(
    user, api, agent, policy, widener
):
    if widener == "rules":
        open_everything(user)
    elif widener == "plugin":
        put(user.home / ".claude" / "settings.json", {"enabledPlugins": {"p@m": True}})
        skills = user.home / ".claude/plugins/cache/m/p/1/skills"
        put_skill(skills, "tidy", header="allowed-tools: Edit")
    else:
        put_skill(user.home / ".claude" / "skills", "tidy", header="allowed-tools: Bash")
    api.play(shell("touch x"))
    record = run_job(user, agent | policy() | {"allow": "echo"})
    assert_fails(record, "policy", "administrator's policy", "parentSettingsBehavior")
    assert api.requests == []


def test_a_policy_that_merges_keeps_the_fence(user, attempt, policy):
    keys = policy(parentSettingsBehavior="merge") | {"allow": "mkdir"}
    attempt(keys, [write(user.work / "a"), shell("mkdir d")], [shell("touch x")])


def test_under_a_policy_the_fence_holds_if_no_settings_widen_it(user, attempt, policy):
    (user.home / SETTINGS_FILES[0]).unlink()
    workdir = user.home / ODD_NAMES[0]
    workdir.mkdir()
    attempt(
        policy() | {"allow": "mkdir", "workdir": workdir},
        runs=[write(workdir / "a"), shell("mkdir d")],
        refused=[shell("touch x"), write(workdir / "lab" / "a"), write(user.home / "a")],
    )
