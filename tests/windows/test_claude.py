"""What Claude Code is given on Windows. A stand-in .exe notes it, and reports success."""

import json

import pytest

from tests.testbed.claude import ANSWERS

STAND_IN = (
    f"answers = {ANSWERS!r}"
    + r"""
import json, os, re, sys
if "--version" in sys.argv:
    sys.exit()
print(*answers, sep="\n", flush=True)
prompt = [json.loads(sys.stdin.buffer.readline()) for _ in range(3)][-1]["message"]["content"]
with open("given.json", "w") as out:
    json.dump({"arguments": sys.argv[1:], "prompt": prompt}, out)
receipt = {"run_id": re.search(r"Run id: (\S+)", prompt)[1], "ok": True, "summary": "Grüße 日本"}
for event in (
    {"type": "system", "subtype": "init", "apiKeySource": "none", "session_id": "s"},
    {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 0.25,
     "structured_output": receipt},
):
    sys.stdout.buffer.write(json.dumps(event, ensure_ascii=False).encode() + b"\n")
"""
)
PROMPT = 'Say "100%" & %PATH% ^ 日本\non a second line.'
AWKWARD = 'echo "a&b" %PATH% ^| é日本\\'
PACKAGE = ("node_modules", "@anthropic-ai", "claude-code")


def native(user):
    user.program("claude", STAND_IN)


def shims(user):
    """npm's three. None of them may be started."""
    for name in ("claude", "claude.ps1", "claude.cmd"):
        (user.bin / name).write_text("@exit /b 9\n")


def npm(user):
    shims(user)
    user.program(user.bin.joinpath(*PACKAGE, "bin", "claude"), STAND_IN)


def older_npm(user):
    shims(user)
    user.bin.joinpath(*PACKAGE).mkdir(parents=True)
    user.bin.joinpath(*PACKAGE, "cli.js").touch()
    user.program("node", f"import sys; assert sys.argv.pop(1).endswith('cli.js')\n{STAND_IN}")


def given(user, **keys):
    user.apply({"a": {"at": "03:07", "prompt": PROMPT, **keys}})
    assert user.heartbeats("run", "a").endswith(" : Grüße 日本 (usage about $0.25)\n")
    noted = json.loads((user.work / "given.json").read_text())
    flags = {}
    for word in noted["arguments"]:
        if word.startswith("-"):
            values = flags[word] = []
        else:
            values.append(word)
    return noted["prompt"], flags


@pytest.mark.parametrize("install", [native, npm, older_npm])
def test_the_prompt_and_arguments_arrive_intact(user, install):
    install(user)
    prompt, flags = given(user, deny=[AWKWARD])
    assert PROMPT in prompt
    assert f"PowerShell({AWKWARD})" in flags["--disallowedTools"]
    assert json.loads(*flags["--settings"])["disableAllHooks"] is True
    assert "run_id" in json.loads(*flags["--json-schema"])["required"]


def test_a_shim_that_leads_nowhere_known_is_not_started(user):
    shims(user)
    user.apply({"a": {"at": "03:07", "prompt": PROMPT}})
    said = user.heartbeats("run", "a", code=1)
    assert "batch file" in said
    assert "name the .exe" in said


def test_rules_cover_both_shells_and_spell_paths_as_claude_does(user):
    native(user)
    (user.home / "notes [old]").mkdir()
    _, flags = given(user, allow=["git log"], deny=["git push"], read=["~\\notes [old]"])
    allowed = json.loads(*flags["--managed-settings"])["permissions"]["allow"]
    refused = flags["--disallowedTools"]
    home = "//" + "/".join([user.home.drive[0].lower(), *user.home.parts[1:]])

    for shell in ("Bash", "PowerShell"):
        assert shell in flags["--tools"][0].split(",")
        assert f"{shell}(git log *)" in allowed
        assert {f"{shell}({way} *)" for way in ("git push", "rm", "Remove-Item")} <= {*refused}
    assert f"Read({home}/notes \\[old\\]/**)" in allowed
    assert f"Edit({home}/work/lab/**)" in refused
    assert f"Edit({home}/work/heartbeats.yaml)" in refused
    assert f"Edit({home}/AppData/Local/heartbeats/**)" in refused
    assert not [rule for rule in refused if rule.startswith("Edit") and ":" in rule]
