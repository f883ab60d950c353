import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from reconciler.config.problems import InvalidFile
from reconciler.editing.save import save
from reconciler.editing.splice import add_job, remove_job
from reconciler.editing.starter import STARTER
from reconciler.errors import CannotProceed
from tests.file.reading import EXAMPLE, config

FIELDS = {"every": "1h", "command": "date"}
NEW = "  new:\n    every: 1h\n    command: date\n"
A = "  a:\n    at: 7am\n    prompt: Café 🙂.\n"
B = "  b: {every: 1d, command: ls}\n"
BLOCK = "  a:\n    at: 7am\n    prompt: |\n      One.\n      # Two.\n"
LAYOUTS = {
    "plain": (f"jobs:\n{A}", f"jobs:\n{A}{NEW}"),
    "no jobs": ("jobs: {}\n", f"jobs:\n{NEW}"),
    "no jobs, comments": ("jobs: {}  # c\n# end\n", f"jobs:  # c\n{NEW}# end\n"),
    "no jobs, no final newline": ("#\njobs: {}", f"#\njobs:\n{NEW}"[:-1]),
    "no final newline": (f"jobs:\n{A}"[:-1], f"jobs:\n{A}{NEW}"[:-1]),
    "keys after": (f"jobs:\n{A}\n# c\nwatchdog: no\n", f"jobs:\n{A}{NEW}\n# c\nwatchdog: no\n"),
    "spaced": (f"jobs:\n{A}\n{B}", f"jobs:\n{A}\n{B}\n{NEW}"),
    "own comment": (f"jobs:\n{A}    # x\n  # y\n", f"jobs:\n{A}    # x\n{NEW}  # y\n"),
    "block": (f"jobs:\n{BLOCK}\n", f"jobs:\n{BLOCK}{NEW}\n"),
    "block at the very end": (f"jobs:\n{BLOCK}"[:-1], f"jobs:\n{NEW}{BLOCK}"[:-1]),
    "markers": (f"---\njobs:\n{B}...\n", f"---\njobs:\n{B}{NEW}...\n"),
    "four spaces": (
        f"jobs:\n{A}".replace("  ", "    "),
        f"jobs:\n{A}{NEW}".replace("  ", "    "),
    ),
    "alias last": (
        "jobs:\n  a: &a {at: 7am, command: ls}\n  b: *a # c\n",
        f"jobs:\n  a: &a {{at: 7am, command: ls}}\n  b: *a # c\n{NEW}",
    ),
    "merged jobs": (
        f"x-more: &more\n{A}jobs:\n  <<: *more\n",
        f"x-more: &more\n{A}jobs:\n  <<: *more\n{NEW}",
    ),
    "braces": (
        "jobs: {a: {at: 7am, command: ls}}\n",
        "jobs: {a: {at: 7am, command: ls}, new: {every: 1h, command: date}}\n",
    ),
    "comment in braces": ("jobs: { # c\n }", "jobs: { # c\n new: {every: 1h, command: date}}"),
    "all braces": ('{"jobs": {}}\n', '{"jobs": {new: {every: 1h, command: date}}}\n'),
}
SAVED = {
    "utf-8": lambda text: text.encode(),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_adding_and_removing_keep_every_other_byte(layout, saved):
    before, after = map(SAVED[saved], LAYOUTS[layout])
    assert add_job(before, "new", FIELDS) == after
    assert remove_job(after, "new") == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"jobs:\n{NEW}"),
        ("# Mine\n", f"# Mine\njobs:\n{NEW}"),
        ("jobs:\n", f"jobs:\n{NEW}"),
        ("timezone: UTC\n", f"timezone: UTC\njobs:\n{NEW}"),
    ],
)
def test_the_first_job_can_go_in_a_file_that_has_none(before, after):
    assert add_job(before.encode(), "new", FIELDS).decode() == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"jobs:\n  # About a\n{A}    # in a\n{B}", f"jobs:\n  # About a\n{B}"),
        (f"jobs:\n{B}\n{BLOCK}\n{NEW}", f"jobs:\n{B}\n{NEW}"),
        (f"jobs: # c\n{A}watchdog: no\n", "jobs: {} # c\nwatchdog: no\n"),
        (f"jobs:\n  a: {{evry: 5}}\n{B}", f"jobs:\n{B}"),
        ("jobs: {a: {}, b: {}}", "jobs: {b: {}}"),
        (f"jobs:\n  a: {{allow: &x ls, deny: *x}}\n{B}", f"jobs:\n{B}"),
    ],
)
def test_removing_takes_only_the_job(before, after):
    assert remove_job(before.encode(), "a").decode() == after


@pytest.mark.parametrize("data", [EXAMPLE.encode(), STARTER], ids=["example", "starter"])
def test_each_job_of_our_own_files_can_be_removed(data):
    jobs = dict(config(data).jobs)
    for name in list(jobs):
        data = remove_job(data, name)
        del jobs[name]
        assert config(data).jobs == jobs
    assert b"jobs: {}" in data


def test_values_are_written_as_a_person_would():
    fields = {
        "at": ["07:00", "7pm"],
        "prompt": "One: 1\n\n  # two\n",
        "workdir": PurePosixPath("~/my work"),
        "allow": ["git log", "Bash(a, b)"],
        "budget": {"run": 0.5, "day": None},
        "enabled": False,
        "description": "no",
    }
    assert add_job(b"", "no", fields).decode().splitlines() == [
        "jobs:",
        "  'no':",
        "    at: ['07:00', 7pm]",
        "    prompt: |",
        "      One: 1",
        "",
        "        # two",
        "    workdir: ~/my work",
        "    allow: [git log, 'Bash(a, b)']",
        "    budget:",
        "      run: 0.5",
        "      day: none",
        "    enabled: false",
        "    description: 'no'",
    ]


PIECES = st.sampled_from(
    [
        *" \n\r\t#:'\"\\-?,[]{}&*!|>%@`~\x1b\x85\xa0\u2028\ufeffé🙂a1",
        "null",
        "none",
        "---",
        "\n  b:",
    ]
)
TEXT = st.lists(PIECES, min_size=1, max_size=8).map("".join).filter(str.strip)


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(TEXT, st.sampled_from(list(LAYOUTS.values())))
def test_any_text_stays_text(text, layout):
    before = layout[0].encode()
    fields = {"every": "1h", "verify": ["echo", text], "env": {"A": text}, "prompt": text}
    after = add_job(before, "new", fields)
    job = config(after).jobs["new"]
    assert (job.prompt, job.verify, job.env) == (text, ("echo", text), {"A": text})
    assert YAML(typ="base", pure=True).load(after)["jobs"]["new"] == fields
    assert remove_job(after, "new") == before


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("a", FIELDS, "There is a job `a` already (heartbeats.yaml:2)"),
        ("My Job", FIELDS, "Name it `my-job`"),
        ("new", {"every": "5", "command": "ls"}, "Cannot add `new`:\n`every: 5` has no unit"),
        ("new", {"every": "1h"}, "nothing says what to do"),
        ("new", {"every": "1h", "prompt": "caf\udce9"}, "`prompt` holds bytes that are not text"),
    ],
)
def test_a_bad_job_is_not_added(name, fields, message):
    with pytest.raises(CannotProceed) as caught:
        add_job(f"jobs:\n{A}".encode(), name, fields)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "line"),
    [(f"jobs:\n{A}watchdog: maybe\n", 5), ("jobs: [a]\n", 1), ("- a\n", 1), ("jobs: {\n", 1)],
)
def test_a_broken_file_is_reported_at_its_own_lines(text, line):
    with pytest.raises(InvalidFile) as caught:
        add_job(text.encode(), "new", FIELDS)
    assert [problem.line for problem in caught.value.problems] == [line]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jobs:\n  daily: &x {at: 7am}\n  b: *x\n", "anchor `&x`, which heartbeats.yaml:3 uses"),
        ("x-a: &x 1\njobs:\n  daily: {at: &x 7am}\n  b: {at: *x}\n", "anchor `&x`"),
        ("jobs:\n  dialy: {}\n", "Did you mean `dialy`?"),
        ("x-a: &x\n  daily: {}\njobs: *x\n", "Edit the file by hand"),
    ],
)
def test_a_removal_that_would_change_more_is_refused(text, message):
    with pytest.raises(CannotProceed) as caught:
        remove_job(text.encode(), "daily")
    assert message in str(caught.value)


def test_a_job_that_another_follows_is_removed_only_with_it(user):
    user.write({"a": {"every": "1h", "command": "true"}, "b": {"after": "a", "command": "true"}})
    before = user.file.read_bytes()
    assert "`b` follows it" in user.heartbeats("remove", "a", code=2)
    assert user.file.read_bytes() == before
    user.heartbeats("remove", "a", "b")
    assert user.changes() == {}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "heartbeats.yaml"
    path.write_bytes(b"old")
    return path


def test_saving_keeps_the_mode_and_a_link(file):
    file.chmod(0o640)
    link = file.with_name("link")
    link.symlink_to(file.name)
    save(link, b"new\r\n", b"old")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"new\r\n", 0o640)
    assert link.is_symlink()
    assert sorted(os.listdir(file.parent)) == ["heartbeats.yaml", "link"]


def test_saving_creates_a_file_only_where_none_was_expected(file):
    file.unlink()
    with pytest.raises(CannotProceed, match="has changed"):
        save(file, b"new", b"old")
    save(file, b"new", b"")
    assert file.read_bytes() == b"new"


def disk_full(descriptor):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("cause", ["has changed", "read-only", "No space left"])
def test_a_refused_save_leaves_everything_as_it_was(file, cause, monkeypatch):
    if cause == "read-only":
        file.chmod(0o444)
    if cause == "No space left":
        monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(CannotProceed, match=cause):
        save(file, b"new", b"older" if cause == "has changed" else b"old")
    assert file.read_bytes() == b"old"
    assert os.listdir(file.parent) == [file.name]


def test_of_many_saves_at_once_exactly_one_wins(file):
    def attempt(number):
        try:
            save(file, b"%d" % number, b"old")
        except CannotProceed:
            return None
        return b"%d" % number

    with ThreadPoolExecutor(10) as pool:
        assert list(filter(None, pool.map(attempt, range(10)))) == [file.read_bytes()]
