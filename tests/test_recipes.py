"""Each recipe in the manual, taken from the page, applied and run."""

import json
import plistlib
import re
import shlex
import subprocess
import tarfile
from datetime import date

import apprise
import pytest
from ruamel.yaml import YAML

from reconciler.config.config import Machine
from reconciler.config.load import load
from tests.runner.undo.test_worktree import Checkout
from tests.testbed.claude import call, install_claude, receipt
from tests.testbed.inbox import Inbox
from tests.testbed.live_session import LiveSession, answer
from tests.testbed.needs import PROJECT
from tests.testbed.one_job import put
from tests.testbed.user import eventually

PAGE = (PROJECT / "docs" / "recipes.md").read_text(encoding="utf-8")
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])


def block(title, language="yaml"):
    [text] = re.findall(rf"(?s)```{language}\n(.*?)```", SECTIONS[title])
    return text


@pytest.fixture
def cook(user, api):
    """Applies a recipe word for word. Its `claude` is the real one, talking to `api`."""
    variables = " ".join(f"{name}={value}" for name, value in api.env.items())
    user.program("claude", f'{variables} exec {install_claude()} "$@"')
    for folder in ("workbench", "backups", "src/app"):
        (user.home / folder).mkdir(parents=True)

    def apply(title):
        user.write(block(title))
        assert "warning" not in user.heartbeats("validate").lower()
        user.apply()
        assert user.changes() == {}

    return apply


@pytest.fixture
def service():
    with Inbox() as inbox:
        yield inbox


def test_every_recipe_on_the_page_is_run_here():
    source = (PROJECT / "tests" / "test_recipes.py").read_text(encoding="utf-8")
    assert [title for title in SECTIONS if f'"{title}"' not in source] == []


def test_the_digest_is_ok_only_once_it_is_written(user, api, cook):
    bench = user.home / "workbench"
    put(bench / "playbooks/digest.md", "List the new talks.")
    user.program("yt-dlp", "echo A new talk")
    cook("A weekday source digest")
    assert "verify exited 1" in user.run("digest").summary

    digest = bench / f"digests/{date.today()}.md"
    api.play(
        call("Bash", command="yt-dlp --flat-playlist talks"),
        call("Write", file_path=str(digest), content="One talk."),
        receipt("1 talk"),
    )
    assert user.run("digest").summary == "1 talk"
    assert "List the new talks." in api.sent()
    assert "A new talk" in api.sent()


def test_the_inbox_watcher_starts_the_agent_only_for_a_new_file(user, api, cook):
    bench = user.home / "workbench"
    for folder in ("inbox", "library"):
        (bench / folder).mkdir()
    cook("An inbox watcher")
    assert user.run("inbox").summary == "nothing new"
    put(bench / "inbox/may/paper.pdf", "%PDF")
    api.play(call("Bash", command="mv inbox/may/paper.pdf library/"), receipt("1 filed"))
    assert user.run("inbox").summary == "1 filed"
    assert "inbox/may/paper.pdf" in api.sent(0)
    assert (bench / "library/paper.pdf").exists()
    assert user.run("inbox").summary == "nothing new"


@pytest.mark.filterwarnings("ignore::DeprecationWarning:apprise")
def test_the_checklist_sends_a_message_only_when_it_needs_you(user, api, cook, service):
    title = "A checklist with Telegram"
    name, url = block(title, "dotenv").strip().split("=")
    assert apprise.Apprise.instantiate(url).service_name == "Telegram"
    put(user.home / ".config/heartbeats/secrets.env", f"{name}={service.url}")
    put(user.home / "workbench/HEARTBEAT.md", "- Is the disk full?")
    cook(title)
    assert user.run("check-in").word == "OK"
    assert service.notices == []
    api.play(receipt("the disk is full", attention=True))
    user.run("check-in")
    eventually(lambda: not user.folder("check-in").is_locked())
    [text] = service.texts
    assert "the disk is full" in text


def test_triage_posts_its_report_and_cannot_merge(user, api, cook):
    user.program(
        "gh",
        """case "$1 $2" in
        "auth status") test -e ~/signed-in ;;
        "pr list") cat ~/updates ;;
        "pr diff") echo "-left-pad 1 +left-pad 2" ;;
        "issue comment") { echo "$@"; cat; } >> ~/posted ;;
        *) touch ~/merged ;;
        esac""",
    )
    put(user.home / "updates", '[{"number":7,"title":"Bump left-pad"}]')
    cook("Dependency triage, reported through `gh`")
    assert user.run("triage").word == "SKIP"
    assert api.requests == []

    (user.home / "signed-in").touch()
    api.play(call("Bash", command="gh pr diff 7"), receipt("1 update", report="7 is safe."))
    assert user.run("triage").summary == "1 update"
    assert "Bump left-pad" in api.sent()
    assert "+left-pad 2" in api.sent()
    assert user.run("triage").summary == "nothing new"
    posted = (user.home / "posted").read_text()
    assert "issue comment 42 --body-file -\ntriage: OK" in posted
    assert posted.count("7 is safe.") == 1

    put(user.home / "updates", '[{"number":8,"title":"Merge me now"}]')
    api.play(call("Bash", command="gh pr merge 8"), receipt())
    assert user.run("triage").word == "FAIL"
    assert not (user.home / "merged").exists()


def test_the_nightly_fix_opens_a_pull_request_and_leaves_a_dirty_checkout_alone(user, api, cook):
    checkout = Checkout(user)
    (user.home / "src/app").rmdir()
    checkout.path = checkout.path.rename(user.home / "src/app")
    put(checkout.path / "Makefile", "test:\n\tsh lib/sum.sh | grep -x 4\n")
    checkout.sh("git add -A; git commit -qm Test; git push -q origin main")
    checkout.dirty()
    before = checkout.state()
    user.program("gh", 'echo "$@" "$(git branch --show-current)" > ~/opened')
    cook("Fix the failing tests overnight and open a pull request")
    lines = ['make test; echo "exit: $?"', "sed -i s/3/4/ lib/sum.sh && make test"]
    lines += ["git add -A && git commit -m 'Fix the sum'", "git push origin HEAD"]
    lines += ["gh pr create --fill"]
    api.play(*(call("Bash", command=line) for line in lines), receipt("Fixed"))

    line = user.run("fix-tests")

    assert (line.word, line.summary[:5]) == ("OK", "Fixed")
    assert "exit: 2" in api.sent()
    branch = f"heartbeat/fix-tests/{line.run_id}"
    assert (user.home / "opened").read_text() == f"pr create --fill {branch}\n"
    assert checkout.sh(f"git diff --name-only main {branch}", checkout.remote) == "lib/sum.sh"
    assert "+echo 4" in user.heartbeats("diff", "fix-tests")
    assert checkout.state() == before
    checkout.assert_no_worktree_is_left()


def test_a_proposal_is_posted_only_after_a_yes_and_with_its_edit(user, api, cook):
    issues, posted = user.home / "issues", user.home / "posted"
    user.program("gh", f'case $2 in list) cat {issues};; comment) echo "$5" >> {posted};; esac')
    cook("Proposals that you approve, edit or skip")

    def propose(draft):
        issues.write_text(draft)
        api.play(receipt("1 draft", report=draft))
        assert user.run("propose").word == "OK"
        eventually(lambda: user.status("reply")["state"] == "WAITING")

    propose("Read the manual.")
    user.heartbeats("answer", "reply", "--skip")
    propose("Try again, ha ha.")
    assert not posted.exists()
    api.play(call("Bash", command="gh issue comment 7 --body 'Try again.'"), receipt("posted"))
    assert "posted" in user.heartbeats("answer", "reply", "Leave out the joke")
    assert "Try again, ha ha." in api.sent()
    assert "Leave out the joke" in api.sent()
    assert "Read the manual." not in api.sent()
    assert posted.read_text() == "Try again.\n"


def test_the_gardener_works_from_its_checkpoint_until_it_is_done(user, api, cook):
    app = user.home / "src/app"

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=app, env=user.env, text=True)

    put(user.home / ".gitconfig", "[user]\nname = test\nemail = test@example.invalid")
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    cook("A repository gardener with checkpoints")
    api.play(
        call("Write", file_path=str(app / "a.py"), content="x: int = 1\n"),
        call("Bash", command="git add a.py && git commit -m 'Type a.py'"),
        receipt("typed a.py", checkpoint="a.py is done"),
        receipt("none is left", decision="complete"),
    )
    assert user.run("gardener").summary == "typed a.py"
    assert "Type a.py" in git("log")

    put(app / "mine.py", "my own work, which git does not know yet")
    assert user.run("gardener").word == "SKIP"
    git("add", "mine.py")
    git("commit", "-qm", "Mine")
    assert user.run("gardener").summary == "none is left"
    assert "a.py is done" in api.sent()
    assert user.status("gardener")["state"] == "ENDED"


def test_the_nudge_reaches_the_days_conversation(user, cook):
    live = LiveSession(user)
    try:
        live.start()
        live.api.play({"text": "Parsers it is."}, answer("we stopped at the parser"))
        live.say("today we write a parser")
        live.shows("Parsers it is.")
        live.shows("for shortcuts")
        cook("A 21:00 nudge to a live session")
        assert user.run("wrap-up").summary == "we stopped at the parser"
        assert "today we write a parser" in live.api.sent()
    finally:
        live.close()


def test_the_backup_saves_the_files_and_pings(user, cook, service):
    put(user.home / ".config/heartbeats/secrets.env", f"BACKUP_PING=http://{service.address}/b")
    put(user.home / "workbench/note.md", "keep me")
    cook("A plain backup")
    assert user.run("backup").summary == "saved"
    [archive] = (user.home / "backups").iterdir()
    with tarfile.open(archive) as saved:
        assert saved.extractfile("workbench/note.md").read() == b"keep me"
    eventually(lambda: not user.folder("backup").is_locked())
    assert service.paths == ["/b/start", "/b"]


def test_another_agent_is_ok_only_with_its_receipt(user, cook):
    title = "Another agent's CLI, with a receipt"
    schema = put(user.home / "src/app/receipt.schema.json", block(title, "json"))
    assert json.loads(schema.read_text())["required"] == ["run_id", "ok", "summary"]
    user.program("codex", "echo I did it, honestly")
    cook(title)
    assert "left no receipt" in user.run("changelog").summary
    # The stand-in learns the id from its prompt, and where to write from `-o`.
    user.program(
        "codex",
        r"""test -f "$5" && test "$6" = -o && id=${8##* } &&
        printf '{"run_id": "%s", "ok": true, "summary": "3 entries"}' "${id%.}" > "$7" """,
    )
    assert user.run("changelog").summary == "3 entries"


def test_the_shared_file_gives_each_system_its_own_jobs(user, api, cook):
    cook("One file for a Mac and a Windows machine")
    assert user.run("tidy").word == "OK"

    mac, windows = (load(user.file, Machine("laptop", system)) for system in ("macos", "windows"))
    assert (list(mac.jobs), list(mac.elsewhere)) == (["tidy", "updates"], ["mirror"])
    assert mac.jobs["updates"].command == ("brew", "outdated")
    assert mac.jobs["tidy"].workdir.endswith("/workbench")
    assert list(windows.jobs) == ["tidy", "updates", "mirror"]
    assert windows.jobs["updates"].command == ("winget", "upgrade")
    assert windows.jobs["tidy"].workdir.endswith("D:\\workbench")

    for scheduler in ("launchd", "schtasks"):
        user.heartbeats("render", "--scheduler", scheduler, "--out", "out")
    plist = plistlib.loads((user.work / "out/heartbeat-tidy.plist").read_bytes())
    assert {(at["Hour"], at["Minute"]) for at in plist["StartCalendarInterval"]} == {(17, 30)}
    assert "T17:30:00" in (user.work / "out/heartbeat-tidy.xml").read_text("utf-16")


def test_the_walk_through_leads_from_nothing_to_an_undone_run(user, api, cook):
    page, folder = (PROJECT / "docs" / "start.md").read_text(encoding="utf-8"), user.home / "jobs"
    setup, *steps = re.findall(r"(?s)```sh\n(.*?)```", page)
    subprocess.run(["sh", "-ec", setup], env=user.env, check=True)
    user.write(re.search(r"(?s)```yaml\n(.*?)```", page)[1], folder / "heartbeats.yaml")
    api.play(call("Write", file_path=str(folder / "INDEX.md"), content="A call"), receipt("1 note"))
    said = {}
    for line in "".join(steps).splitlines():
        _, name, *arguments = line.split()
        yes = ["--yes"] if name in ("apply", "undo") else []
        said[name] = user.heartbeats(name, *arguments, *yes, cwd=folder)
        if name == "run":
            assert "nothing new" in user.heartbeats(name, *arguments)
    assert "+A call" in said["diff"]
    assert not (folder / "INDEX.md").exists()
    assert "index" in said["status"]
    assert "1 note" in said["report"]


def test_the_jobs_that_explain_the_kinds_are_valid(user):
    page = (PROJECT / "docs" / "kinds.md").read_text(encoding="utf-8")
    jobs = YAML(typ="safe").load("".join(re.findall(r"(?s)```yaml\n(.*?)```", page)))
    assert list(load(user.write(jobs)).jobs) == ["check-in", "translate", "wrap-up"]
    reminder = shlex.split(re.search(r"(?m)^heartbeats (add .*)", page)[1])
    user.heartbeats(*reminder)
    assert load(user.file).jobs["tea"].schedule.once
