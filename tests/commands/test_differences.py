"""What a plan shows of an update: items, lines, and never a token."""

import subprocess
import sys
import time

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reconciler.planning.differences import ENTRY_COMMAND, Field, Part, _compare, items_of
from runner.model.keys import JOB_KEYS

JOB = {"at": "03:07", "command": "echo hi"}
AGENT = {"at": "03:07", "prompt": "Hi"}
SCRIPT = "# tidy up\nif true; then\n  echo one\nfi\n"


@pytest.fixture
def update(user):
    """The lines under the job's heading, and its fields in JSON."""
    user.program("claude", "exit 1")

    def shown(before, after):
        user.apply({"a": before})
        user.write({"a": after})
        text = user.heartbeats("plan").partition("~ a  update\n")[2].partition("\n\n")[0]
        (change,) = user.json("plan")["changes"]
        assert change["reason"] == "edited"
        return [line[4:] for line in text.split("\n")], change["fields"]

    return shown


def test_a_list_shows_the_items_added_and_removed_whatever_their_order(update):
    lines, fields = update(
        AGENT | {"allow": ["mv", "cp", "ls"]}, AGENT | {"allow": ["ls", "mv", "wc"]}
    )
    assert lines == ["allow    - cp", "         + wc"]
    assert fields == [
        {
            "field": "allow",
            "part": "key",
            "before": "mv, cp, ls",
            "after": "ls, mv, wc",
            "drift": False,
            "edits": [
                {"change": "removed", "position": 2, "value": "cp"},
                {"change": "added", "position": 3, "value": "wc"},
            ],
        }
    ]


def test_an_argument_is_shown_in_its_place_and_with_the_whole_command(update):
    lines, _ = update(JOB | {"command": ["ls", "a"]}, JOB | {"command": ["ls", "-l", "a"]})
    assert lines == ["command  + 2 | -l", "         now ls -l a"]


def test_the_order_of_path_matters(update):
    lines, _ = update(JOB | {"path": ["/a", "$PATH"]}, JOB | {"path": ["$PATH", "/a"]})
    assert {"-", "+"} == {line[9] for line in lines if " | " in line}


def test_a_script_shows_only_its_changed_lines(update):
    lines, _ = update(JOB | {"command": SCRIPT}, JOB | {"command": SCRIPT.replace("one", "two")})
    assert lines == ["command  - 3 |   echo one", "         + 3 |   echo two"]


def test_a_new_script_keeps_its_lines(user, update):
    user.write({"a": JOB | {"command": SCRIPT}})
    assert "runs\n             | # tidy up\n             | if true" in user.heartbeats("plan")
    lines, _ = update(JOB, JOB | {"verify": "# check\ntrue"})
    assert lines == ["verify   - (none)", "         + | # check", "         + | true"]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("notify_command", "true\ncurl -d token=SECRET https://h.example/SECRET\n"),
        ("notify_command", ["echo", "-H", "Bearer", "SECRET"]),
        ("wrap", ["env", "API_KEY=SECRET"]),
        ("notify", ["json://h.example/SECRET", "json://i.example/SECRET"]),
        ("env", {"PEM": "begin\nSECRET\nend"}),
    ],
)
def test_a_changed_token_is_a_change_and_stays_hidden(update, key, value):
    def holding(token, value=value):
        if isinstance(value, dict):
            return {name: holding(token, each) for name, each in value.items()}
        if isinstance(value, list):
            return [holding(token, each) for each in value]
        return value.replace("SECRET", token)

    lines, fields = update(JOB | {key: holding("hunter2old")}, JOB | {key: holding("hunter2new")})
    assert lines[0].startswith(key)
    assert "hunter2" not in str((lines, fields))


ITEMS = st.lists(st.sampled_from(["a", "b", "c", "", "--- a", "@@ -1 +1 @@", "a\rb"]), max_size=9)


@given(ITEMS, ITEMS, st.sampled_from([tuple, "\n".join]))
def test_the_edits_account_for_the_whole_change(old, new, build):
    for _, *sides, edits, _ in _compare({ENTRY_COMMAND: build(old)}, {ENTRY_COMMAND: build(new)}):
        kept_of_old, kept_of_new = (
            [item for place, item in enumerate(items_of(side)) if (is_new, place) not in edits]
            for is_new, side in enumerate(sides)
        )
        assert kept_of_old == kept_of_new


@given(ITEMS, ITEMS)
@example(["mv", "cp"], ["mv", "rm"])
def test_no_item_that_joins_or_leaves_an_unordered_list_is_left_out(old, new):
    allow = Field(Part.KEY, "allow", JOB_KEYS["allow"])
    for difference in _compare({allow: tuple(old)}, {allow: tuple(new)}):
        shown = {(added, (new if added else old)[place]) for added, place in difference.edits}
        assert shown == {(item in new, item) for item in set(old) ^ set(new)}


def test_a_prompt_of_thousands_of_lines_is_compared_quickly(update):
    before, after = (
        "\n\n".join(f"Step {n}{word if n % 50 == 0 else ''}" for n in range(2500))
        for word in ("", " again")
    )
    started = time.monotonic()
    lines, _ = update(AGENT | {"prompt": before}, AGENT | {"prompt": after})
    assert len(lines) == 100
    assert time.monotonic() - started < 20


def test_deepdiff_is_loaded_only_when_something_differs(user):
    traced = {"PYTHONPROFILEIMPORTTIME": "1"}

    def imports():
        return user.start("plan", env=traced).communicate()[1]

    user.apply({"a": JOB})
    assert "deepdiff" not in imports()
    wake = [sys.executable, "-X", "importtime", "-I", "-m", "runner", user.folder("a").path]
    woken = subprocess.run(wake, env=user.env, capture_output=True, text=True, check=True).stderr
    assert "runner.wake" in woken
    assert "deepdiff" not in woken
    user.write({"a": JOB | {"command": "echo bye"}})
    assert "deepdiff" in imports()
