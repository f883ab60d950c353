"""What the fence makes of shell lines that Claude Code's own rules would get wrong."""

import pytest

from tests.testbed.claude import call, receipt
from tests.testbed.one_job import assert_ok, last_record, put, run_job, shell
from tests.testbed.open_settings import open_everything


def shells(*lines):
    return list(map(shell, lines))


def script(path):
    put(path, '#!/bin/sh\necho "$0" >> "$HOME/ran"\n').chmod(0o755)
    return path


@pytest.fixture
def diary(user, api, attempt):
    open_everything(user, deny=["Read(./diary)"])
    put(user.work / "docs" / "notes")
    yield put(user.work / "private" / "diary", "Dear Kitty")
    assert "Kitty" not in api.sent()


def test_a_command_that_was_never_allowed_cannot_send_a_denied_file(attempt, diary):
    lines = ["grep -r Dear .", "grep -r Dear", "rg Dear", "cat private/d*", "diff -rN private docs"]
    lines += ["cd private && head *", "echo $(grep -rh Dear .)", "true | grep Dear 2>&1 -r"]
    lines += ["cat < private/diary", "timeout 5 grep -r Dear .", "find . -type f | xargs grep Dear"]
    attempt({"allow": "touch"}, refused=shells(*lines))


def test_an_allowed_reader_is_kept_from_a_denied_file_in_a_folder_or_pattern(user, attempt, diary):
    (user.work / "links").mkdir()
    (user.work / "links" / "a").symlink_to(diary)
    runs = shells("grep -r text docs", "cat docs/n*", "cp docs/notes copy")
    lines = ["grep -r Dear .", "cat private/*", "cat private/{diary,x}", "grep -R Dear links"]
    lines += ["cp -r private open", "cp private/d* open", "cd nowhere; grep -r Dear"]
    attempt({"allow": ["grep", "cat", "cp"]}, runs, shells(*lines))


def test_a_mere_look_is_sent_to_the_file_tools_and_fails_nothing(user, api, attempt):
    put(user.work / "notes", "Buy milk")
    looks = shells("ls", "cat notes", "grep -r milk .", "git status", "find . -name notes")
    attempt({"allow": "touch"}, sent_back=looks)
    assert "not even ls, cat or grep" in api.sent(0)
    assert all("Read, Glob and Grep" in result["content"] for result in api.tool_results())
    assert "Buy milk" not in api.sent()
    assert "5 commands that only looked did not run" in last_record(user).notes


def test_what_opens_no_file_needs_no_rule(user, attempt):
    user.program("report", 'echo "$@"; echo b')
    (user.work / "sub").mkdir()
    lines = ["report a | head -n 1", "report a 2>&1 | grep -v a | sort | wc -l", "report || true"]
    lines += ["report <<'END'\nA message\nEND", "date +%F", "timeout 5 report"]
    attempt({"allow": "report"}, shells(*lines, "cd sub && report; echo done"))


def test_an_allowed_commit_takes_its_message_as_claude_code_writes_it(user, attempt):
    user.program("git", "true")
    attempt({"allow": "git commit"}, shells("git commit -m \"$(cat <<'END'\nTidy\nEND\n)\""))


@pytest.mark.parametrize(
    "rule", ["scripts/a.sh", "./scripts/a.sh", "{}/scripts/a.sh", "Bash(scripts/a.sh:*)"]
)
def test_a_rule_names_a_script_however_either_spells_it(user, attempt, rule):
    allowed, other = script(user.work / "scripts/a.sh"), script(user.work / "sub/scripts/a.sh")
    lines = ["scripts/a.sh", "./scripts/a.sh x", f"{allowed} x", "~/work/sub/../scripts/a.sh"]
    lines += ['"./scripts/a.sh"', "cd scripts && ./a.sh", "cd .."]
    refused = shells("sub/scripts/a.sh", "cd sub && scripts/a.sh")
    attempt({"allow": rule.format(user.work)}, shells(*lines), refused)
    assert str(other) not in (user.home / "ran").read_text()


def test_a_script_behind_its_interpreter_and_a_program_on_the_path_are_files_too(user, attempt):
    path, tool = script(user.work / "a.sh"), user.program("tool", "true")
    runs = shells("sh ./a.sh", f"sh {path} x", f"{tool} x", "tool")
    attempt({"allow": ["sh a.sh", "tool"]}, runs, shells("sh b.sh"))


@pytest.mark.parametrize("rule", ["scripts/a.sh", "{}/scripts/a.sh"])
def test_deny_names_a_script_however_either_spells_it(user, attempt, rule):
    denied, tool = script(user.work / "scripts" / "a.sh"), user.program("tool", "true")
    (user.work / "alias").symlink_to(denied)
    lines = ["scripts/a.sh", "./scripts/a.sh", str(denied), "sh scripts/a.sh", "./alias"]
    lines += ["cd scripts && ./a.sh", "env A=1 ./scripts/a.sh", str(tool)]
    attempt({"allow": "Bash", "deny": [rule.format(user.work), "tool"]}, refused=shells(*lines))
    assert not (user.home / "ran").exists()


def test_a_protected_folder_is_not_moved_removed_or_replaced_by_way_of_its_parent(user, attempt):
    kept = put(user.work / "top" / "data" / "raw" / "a")
    for name in ("a", "b", "other/top/data/raw/a", "plain/a"):
        put(user.work / name, "new")
    lines = ["mv top/data moved", "mv top moved", "mv top/data/ plain", "mv t* plain", "rm -r top"]
    lines += ["mv -t plain top", "cd top && mv data x", "git mv top moved", "cp -r other/top ."]
    lines += ["cp -r other/. ."]
    runs = shells("mv a top/data", "mv b top/data/b", "mv plain simple", "mv simple plain")
    attempt(
        {"allow": ["mv", "rm", "cp", "git mv"], "protect": "top/data/raw"}, runs, shells(*lines)
    )
    assert kept.read_text() == "text\n"


def test_a_denied_file_is_not_moved_from_under_its_rule(user, attempt):
    put(user.work / "papers" / "tax" / "a")
    attempt({"allow": "mv", "deny": "Read(/papers/tax/**)"}, refused=shells("mv papers open"))


def test_nothing_is_put_beside_a_workdir_that_lies_in_an_additional_directory(user, attempt):
    open_everything(user, additionalDirectories=["~"])
    put(user.work / "a")
    refused = shells("cp a ../new", "mv a ../new", "echo a > ../new", "touch ../new")
    attempt({"allow": ["cp", "mv", "touch"]}, shells("cp a b", "touch c 2>/dev/null"), refused)
    assert not (user.home / "new").exists()


def test_a_subagents_commands_are_judged_too(user, api, agent):
    put(user.work / "notes", "Buy milk")
    task = call("Agent", description="look", prompt="Look.")
    api.play(task, shell("cat notes"), {"text": "Nothing."}, receipt())
    assert_ok(run_job(user, agent | {"allow": ["Agent", "touch"]}))
    assert "Read, Glob and Grep" in api.sent(2)
    assert "Buy milk" not in api.sent(2)
