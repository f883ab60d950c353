"""What valid files come to."""

import pytest

from reconciler.config.config import Machine
from runner.model.job import Budget, Job
from runner.model.keys import JOB_KEYS
from runner.model.schedule import Schedule
from tests.file.reading import EXAMPLE, PATH, config, job, problem, with_job

WINDOWS = Machine("desk", "windows")
VALUES = [
    ("description: |\n  Two\n  lines", "Two lines"),
    ("every: 90m", 90),
    ("at: [7pm, 07:00]", (420, 1140)),
    ("cron: '@daily'", "0 0 * * *"),
    ("once: 2027-03-14 9am", "2027-03-14T09:00:00"),
    ("days: [sat, Sunday]", (5, 6)),
    ("active_hours: 22:00-06:00", (1320, 360)),
    ("timezone: asia/tokyo", "Asia/Tokyo"),
    ("jitter: 5m", 300),
    ("until: 2w", 14 * 86400),
    ("catch_up: 4h", 14400),
    ("catch_up: no", False),
    ("wake: yes", True),
    ("enabled: False", False),
    ("after: none", None),
    ("approval: yes", True),
    ("only_if: test -d x", "test -d x"),
    ("prompt: Why? See http://a/#b, [c]  # A comment", "Why? See http://a/#b, [c]"),
    ("prompt: One\n  sentence.", "One sentence."),
    ('prompt: "Do:\\nthis"', "Do:\nthis"),
    ("prompt_file: p.md", "/project/p.md"),
    ("skill: /review the queue", "/review the queue"),
    ("checklist: HEARTBEAT.md\nprompt: Be brief.", "/project/HEARTBEAT.md"),
    ("command: echo $A | wc", "echo $A | wc"),
    ("command: restic backup\n  --quiet &&\n  date", "restic backup --quiet && date"),
    ("command: [/my tools/x, 007, '', no]", ("/my tools/x", "007", "", "no")),
    ('command: "C:\\\\new\\\\run.exe"', r"C:\new\run.exe"),
    ("tmux: work:0.1", "work:0.1"),
    ("workdir: ../other", "/other"),
    ("workdir: ~", "/home/me"),
    ("env: {A: 1.10, B: no, C: ''}", {"A": "1.10", "B": "no", "C": ""}),
    ("path: bin:~/bin:$PATH", ("/project/bin", "/home/me/bin", "$PATH")),
    ("wrap: op run --env-file 'a b' --", ("op", "run", "--env-file", "a b", "--")),
    ("claude: claude-beta", "claude-beta"),
    ("claude: bin/claude", "/project/bin/claude"),
    ("watch: [in/**/a?.pdf, ~/x]", ("in/**/a?.pdf", "/home/me/x")),
    ("watch_command: git fetch", "git fetch"),
    ("precheck: [test, -f, x]", ("test", "-f", "x")),
    ("quiet_file: .off", "/project/.off"),
    ("allow: git log", ("git log",)),
    ("deny: [Bash(git push:*), WebFetch]", ("Bash(git push:*)", "WebFetch")),
    ("protect: archive", ("/project/lab", "/project/archive")),
    ("protect: none", ()),
    ("read: $HOME/notes", ("/home/me/notes",)),
    ("permission_mode: acceptedits", "acceptEdits"),
    ("sandbox: yes", True),
    ("network: [PyPI.org, '*.example.com:443']\nsandbox: true", ("pypi.org", "*.example.com:443")),
    ("effort: high", "high"),
    ("fallback_model: haiku", "haiku"),
    ("undo: no", False),
    ("worktree: origin/main", "origin/main"),
    ("refusals: tolerate", "tolerate"),
    ("model: haiku", "haiku"),
    ("max_turns: 7", 7),
    ("timeout: 1h", 3600),
    ("budget: {run: $0.50, day: none, month: 9}", Budget(0.5, None, 9)),
    ("billing: api", "api"),
    ("agent: codex", "codex"),
    ("codex: /opt/codex\nagent: codex", "/opt/codex"),
    ("retries: 0", 0),
    ("pause_after: never", 0),
    ("verify: make test", "make test"),
    ("receipt: required\ncommand: codex", "required"),
    ("notify: ${PHONE}", ("${PHONE}",)),
    ("notify_command: say done", "say done"),
    ("notify_on: Always", "always"),
    ("ping: https://example.com/${ID}", "https://example.com/${ID}"),
    ("memory: transcript", "transcript"),
    ("continuation: agent", "agent"),
    ("keep_runs: 3", 3),
]


@pytest.fixture(autouse=True)
def _home(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")


@pytest.mark.parametrize(("lines", "value"), VALUES)
def test_each_key_reaches_the_job(lines, value):
    key, found = lines.partition(":")[0], job(lines, "secrets: s.env")
    assert getattr(found.schedule if key in Schedule._fields else found, key) == value


def test_no_key_goes_untried():
    tried = {lines.partition(":")[0] for lines, _ in VALUES}
    assert tried | {"hosts", "overrides", "was"} == JOB_KEYS.keys()


def test_a_bare_job_gets_the_defaults():
    expected = Job("a", Schedule(every=60), "/project", prompt="Work.", protect=("/project/lab",))
    assert job() == expected
    assert job("at: 7am").wake


def test_top_level_keys():
    top = "scheduler: cron\nstate_dir: state\nwatchdog: off\nsecrets: ~/s\ntimezone: UTC"
    found = config(with_job("workdir: sub\nskill: books/a.md", top))
    assert (found.path, found.state_dir) == (PATH, PATH.with_name("state"))
    assert (found.scheduler, found.watchdog) == ("cron", False)
    a = found.jobs["a"]
    assert (a.secrets, a.schedule.timezone) == ("/home/me/s", "UTC")
    assert (a.skill, a.playbook) == (None, "/project/sub/books/a.md")


def test_a_job_replaces_adds_to_or_merges_with_the_defaults():
    found = job(
        "allow: b\ndeny: d\nprotect: q\nenv: {B: 2}\nbudget: {day: 3}\ndays: none\nat: 7am",
        "defaults: {allow: a, deny: c, protect: p, env: {A: 1, B: 1}, budget: {run: 1, day: 9},"
        " days: mon, every: 2d, command: ls, model: haiku}",
    )
    assert (found.allow, found.deny, found.model) == (("b",), ("c", "d"), "haiku")
    assert found.protect == ("/project/lab", "/project/p", "/project/q")
    assert (found.env, found.budget) == ({"A": "1", "B": "2"}, Budget(1, 3))
    assert (found.schedule, found.command) == (Schedule(at=(420,)), None)


def test_defaults_for_agents_pass_over_a_command():
    assert job("command: ls", "defaults: {model: x, memory: checkpoint}") == job("command: ls")


@pytest.mark.parametrize(
    ("machine", "own", "model"),
    [
        (Machine("pc", "macos"), "", "default"),
        (Machine("pc", "linux"), "", "default-linux"),
        (Machine("pc", "linux"), "model: job", "job"),
        (Machine("pc", "linux"), "overrides: {nas: {model: a}, linux: {model: b}}", "b"),
        (Machine("nas", "linux"), "overrides: {nas: {model: a}, linux: {model: b}}", "a"),
    ],
)
def test_the_most_particular_layer_wins(machine, own, model):
    defaults = "defaults: {model: default, overrides: {linux: {model: default-linux}}}"
    assert job(own, defaults, machine).model == model


@pytest.mark.parametrize(
    ("hosts", "host", "is_here"),
    [
        ("linux", "pc", True),
        ("[macos, windows]", "pc", False),
        ("macos, PC", "pc.local", True),
        ("pc.local", "PC.example.com", True),
        ("web.test", "web.live", False),
        ("pc", "pc2", False),
        ("all", "pc", True),
    ],
)
def test_hosts_choose_the_machines(hosts, host, is_here):
    found = config(with_job(f"hosts: {hosts}"), Machine(host, "linux"))
    assert ("a" in found.jobs, "a" in found.elsewhere) == (is_here, not is_here)


def test_paths_are_judged_only_where_the_job_runs():
    text = with_job("hosts: windows\nworkdir: D:\\src\nwatch: in\\*.pdf\nread: ../docs")
    assert config(text).elsewhere == {"a": ("windows",)}
    a = config(text, WINDOWS).jobs["a"]
    assert (a.workdir, a.watch, a.read) == (r"D:\src", ("in/*.pdf",), (r"D:\docs",))
    assert "not a full Windows path" in problem(with_job("workdir: /srv"), WINDOWS)


def test_anchors_and_merge_keys_mean_what_they_expand_to():
    shared = config("""
        x-cheap: &cheap {model: haiku, every: 1h}
        x-slow: &slow {every: 1d, timeout: 2h}
        jobs:
          a: &a
            prompt: &words Work.
            <<: [*cheap, *slow]
          b: {<<: *a, model: opus, description: *words}
    """)
    assert shared == config("""
        jobs:
          a: {prompt: Work., model: haiku, every: 1h, timeout: 2h}
          b: {prompt: Work., model: opus, every: 1h, timeout: 2h, description: Work.}
    """)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "  \n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_a_file_means_the_same_however_it_was_saved(mark, encoding, newline):
    clean = (
        EXAMPLE.replace("new talks", "Zoë's 🙂 talks")
        .replace("|\n", "\n")
        .replace("pass:", "pass;")
    )
    saved = (mark + clean.replace("\n", newline).rstrip()).encode(encoding)
    assert config(saved) == config(clean)


def test_a_block_has_plain_newlines_in_a_windows_file():
    assert config(EXAMPLE.replace("\n", "\r\n").encode()) == config(EXAMPLE)
