"""Each mistake is reported once, at its line, with its cause and a fix."""

import contextlib

import pytest

from reconciler.config.problems import InvalidFile
from tests.file.reading import EXAMPLE, config, problem, problems, with_job

IN_A_JOB = [
    # Keys and forms
    ("evry: 1h\nevery: 1h", "Did you mean `every`?"),
    ("cwd: x", "Did you mean `workdir`?"),
    ("secrets: x", "Move it to the top level"),
    ("model:", "`model` has no value"),
    ("model: [a, b]", "is a list, where one value is expected"),
    ("env: [A=1]", "is a list, not a mapping"),
    ("env: {PATH: x}", "Use the job's `path` key"),
    ("env: {HEARTBEAT_JOB: x}", "is reserved"),
    ("budget: 5", "`budget: {run: 5}` or `budget: {day: 5}`"),
    ("budget: none", "`budget: {day: none}`"),
    ("billing: apo", "`plan` or `api`"),
    ("max_turns: 0", "from 1"),
    ("timeout: 0", "no time to run"),
    ("hosts: mac", "Write `macos`"),
    ("overrides: {model: x}", "under a host or a system"),
    ("overrides: {windows: {hosts: x}}", "Move it out of `overrides`"),
    ("workdir: C:\\src", "is a Windows path"),
    ("workdir: $SRC/x", "paths do not expand"),
    # Valid YAML that would not mean what was meant
    ("at: 7.30", "`at: 7.30` is ambiguous: morning or evening Write `07:30` or `19:30`."),
    ("every: 5", "`every: 5` has no unit"),
    ("until: 01/02/2027", "day or month first"),
    ("budget: {run: 0,50}", "cut in two at its comma"),
    ("prompt: Fix issue #12", "cut short at ` #`"),
    ("description: PR #1", "cut short at ` #`"),
    ("prompt: ~", "has no value"),
    ("hosts: none", "write `all`"),
    ("deny: git push, rm", "a list without brackets"),
    ("deny:\n  git push\n  rm", "several lines"),
    ("deny:\n  -rm", "a space after each dash"),
    ("command: cd x\n  make", "several lines"),
    ("command: make \\\n  --quiet", "several lines"),
    ('command: "C:\\new\\tool.exe"', "use single quotes"),
    ('command: ".\\test.ps1"', "use single quotes"),
    ('command: "scripts\\build.ps1"', "use single quotes"),
    ("command: \u201cls\u201d", "curly quotes"),
    ("command: echo\xa0hi", "no-break space"),
    ("command: [git status]", "just the program"),
    ("command: ! test -f x", "YAML tag"),
    ("watch: src/*.{js,ts}", "do not read"),
    # Syntax
    ("cron: */5 * * * *", "Write `cron: '*/5 * * * *'`"),
    ("watch: *.pdf", "single quotes"),
    ("prompt: Note: do it", "has a colon"),
    ("prompt: 'Open", "never closed"),
    ('workdir: "C:\\Users"', "backslash inside double quotes"),
    ("notify: [${A}]", "Quote that item"),
    ("model: *missing", "no anchor"),
    ("model:haiku", "a colon and a space"),
    ("model = haiku", "a colon and a space"),
    ("model:\xa0haiku", "U+00A0"),
    # Contradictions
    ("{every: 1h, cron: 0 9 * * *, prompt: x}", "cannot go together"),
    ("every: 90m\nat: 7am", "not whole days"),
    ("every: 36h\nactive_hours: 9-17", "not whole days"),
    ("every: 1m", "1440 times a day"),
    ("every: 28h\ndays: sun", "never falls on"),
    ("days: mon\ncron: 0 9 * * *", "cron's fifth field"),
    ("days: mon\nonce: 2027-03-14 9am", "cannot go with `once`"),
    ("at: 7am\nactive_hours: 9-17", "is outside `active_hours: 9-17`"),
    ("once: 2027-03-14 7am\nactive_hours: 9-17", "is outside"),
    ("cron: 0 7 * * *\nactive_hours: 9-17", "never runs"),
    ("until: 2027-03-01\nonce: 2027-03-14 7am", "is not after"),
    ("model: x\ncommand: ls", "does not apply to a `command` job"),
    ("budget: {run: 1}\ntmux: a", "does not apply to a `tmux` job"),
    ("tmux: a\ncommand: ls", "cannot go with `command`"),
    ("memory: transcript\ncommand: ls", "`memory: checkpoint`"),
    ("continuation: agent\ncommand: ls", "Add `receipt: required`"),
    ("receipt: required", "an agent always owes one"),
    ("allow: rm\ndeny: rm", "in `deny` on line 4"),
    ("env: {ANTHROPIC_API_KEY: x}", "Add `billing: api`"),
    ("ping: ${URL}", "the file has no `secrets`"),
    ("every: 1m\nhosts: windows", "1440 times a day"),
    ("overrides: {windows: {every: 1m}}", "1440 times a day"),
]
JOB = "{every: 1h, command: ls}"
IN_A_FILE = [
    ("", 1, "is empty"),
    ("# Only a comment\n---\n", 1, "is empty"),
    ("jobs:\n", 1, "write `jobs: {}`"),
    ("timezone: UTC\n", 1, "has no `jobs`"),
    ("- a\n", 1, "not a mapping"),
    ("jobs:\n  - name: a\n", 1, "with no dash"),
    ("jobs: {}\n---\njobs: {}\n", 2, "second document"),
    ("jobs: {}\nmodel: x\n", 2, "under `defaults`"),
    ("jobs:\n  a: {every: 1h}\n", 2, "job a: nothing says what to do"),
    ("jobs:\n  a: {command: ls}\n", 2, "job a: nothing says when to run"),
    ("jobs:\n  a: {at: 7am, prompt: x, command: ls}\n", 2, "cannot go together"),
    (f"jobs:\n  a: {JOB}\n  a: {JOB}\n", 3, "already set on line 2"),
    (f"jobs:\n  a: {JOB}\n  model: x\n", 3, "Indent it further"),
    (f"jobs:\n  no: {JOB}\n", 2, 'Write `"no":`'),
    (f"jobs:\n  My_Job: {JOB}\n", 2, "Name it `my-job`"),
    (f"jobs:\n  watchdog: {JOB}\n", 2, "reserved"),
    (f"jobs:\n\ta: {JOB}\n", 2, "a tab"),
    ("jobs:\n  a:\n    every: 1h\n     command: ls\n", 4, "indentation"),
    ("jobs:\n  a:\n    prompt: |\n    Do it\n", 4, "Indent text further"),
    ("jobs: {}\n\xa0\xa0watchdog: no\n", 2, "ordinary spaces"),
    ("jobs:\xa0\n  a:\n    every: 1h\n", 1, "U+00A0"),
    ("timezone:\xa0UTC  # Ours\n\njobs: {}\n", 1, "U+00A0"),
    ("```yaml\njobs: {}\n```\n", 1, "Markdown"),
    ("jobs: {}\n<<<<<<< HEAD\n", 2, "merge"),
    ("jobs:\n  a: &a\n    <<: *a\n    every: 1h\n    command: ls\n", 3, "no anchor"),
    (b"jobs: {}\n# caf\xe9\n", 2, "Save the file as UTF-8"),
    ("jobs: {}".encode("utf-16-le"), 1, "Save the file as UTF-8"),
    (with_job("deny: none", "defaults: {deny: rm}"), 3, "adds up"),
    (with_job("at: 7am", "defaults: {overrides: {macos: {active_hours: 9-17}}}"), 3, "outside"),
]


@pytest.mark.parametrize(("lines", "advice"), IN_A_JOB)
def test_a_mistake_in_a_job(lines, advice):
    message = problem(f"jobs:\n  a:\n    {lines}" if lines[0] == "{" else with_job(lines))
    assert message.startswith("3: ")
    assert advice in message


@pytest.mark.parametrize(("text", "line", "advice"), IN_A_FILE)
def test_a_mistake_in_the_file(text, line, advice):
    message = problem(text)
    assert message.startswith(f"{line}: ")
    assert advice in message


def test_all_problems_come_together_in_order_and_a_shared_one_once():
    with pytest.raises(InvalidFile) as caught:
        config("""\
            defaults: {every: 2m}
            jobs:
              a: {prompt: x, tiemout: 1h}
              b: {prompt: x, days: [mon, frday]}
        """)
    assert str(caught.value).replace("/project/", "").splitlines() == [
        "heartbeats.yaml:1: jobs a, b: `every: 2m` would prompt an agent 720 times a day",
        "    Write `5m` or more, or add a gate: `watch`, `watch_command`, `only_if` or `precheck`.",
        "heartbeats.yaml:3: `tiemout` is not a key here",
        "    Did you mean `timeout`?",
        "heartbeats.yaml:4: `days: frday` does not name days of the week",
        "    Did you mean `friday`?",
    ]


@pytest.mark.parametrize(
    "lines",
    [
        "notify: s3cret",
        "notify: [a://b, s3cret]",
        "ping: example.com/s3cret",
        "ping:https://example.com/s3cret",
        "env: {A=s3cret}",
        "env: {A: [s3cret]}",
        "env: {A: 's3cret}",
        "env:\n  A: *s3cret",
        "env:\n  A: !s3cret",
        "notify_command: send s3cret #1",
    ],
)
def test_a_message_never_shows_what_may_be_a_token(lines):
    assert "s3cret" not in str(problems(with_job(lines)))


def test_a_message_cannot_drive_the_terminal():
    assert r"`every: \x1b[2J\u202e`" in problem(with_job(r'every: "\e[2J\u202e"'))


def test_a_file_cut_off_anywhere_never_reads_as_no_jobs():
    start = EXAMPLE.index("\njobs:")
    for end in (*range(0, start, 7), *range(start, start + 400)):
        with contextlib.suppress(InvalidFile):
            assert config(EXAMPLE[:end]).jobs
