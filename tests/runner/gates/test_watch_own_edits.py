"""The real agent edits the files that it watches."""

import subprocess
import sys

import pytest

from runner.gates import edits, files
from runner.model.actions import FileEdit, FileWrite, ShellLine
from tests.testbed.beats import Beats
from tests.testbed.claude import call, receipt

SED_IN_PLACE = "sed -i ''" if sys.platform == "darwin" else "sed -i"


@pytest.fixture
def notes(user, agent):
    job = Beats(user, **agent, watch="notes", allow=["echo", "sed", "tee", "cp", "mv"])
    job.put("notes/a.md", "one\n")
    return job


def test_the_agents_own_edits_do_not_wake_it_again(notes, api, user):
    first, second = (str(user.work / "notes" / name) for name in ("a.md", "b.md"))
    api.play(
        call("Read", file_path=first),
        call("Edit", file_path=first, old_string="one", new_string="two"),
        call("Write", file_path=second, content="new\n"),
        call("Bash", command="echo more >> notes/b.md"),
        call("Bash", command=f"{SED_IN_PLACE} s/two/three/ notes/a.md"),
        call("Bash", command="echo four | tee notes/c.md && cp notes/c.md notes/d.md"),
        receipt(),
    )
    assert notes.changed() == ["notes/a.md"]
    assert "notes/a.md" in api.sent(0)
    written = {path.name: path.read_text() for path in (user.work / "notes").iterdir()}
    assert written == {"a.md": "three\n", "b.md": "new\nmore\n", "c.md": "four\n", "d.md": "four\n"}
    assert notes.is_quiet()


def test_a_file_that_the_agent_edits_and_then_renames_does_not_wake_it_again(notes, api):
    api.play(call("Bash", command="echo seen >> notes/a.md"), receipt())
    api.turns.insert(1, call("Bash", command="mv notes/a.md notes/done.md") | {"delay": 1})
    assert notes.changed() == ["notes/a.md"]
    assert notes.is_quiet()


def person_appends(api, path, replies_before):
    next_turn = api.next_turn

    def edit_meanwhile(request):
        if api.served == replies_before:
            with open(path, "a") as note:
                note.write("person\n")
        return next_turn(request)

    api.next_turn = edit_meanwhile


@pytest.mark.parametrize("replies_before", [0, 1], ids=["before the agent's", "after the agent's"])
def test_an_edit_by_someone_else_to_the_same_file_is_not_lost(notes, api, user, replies_before):
    api.play(call("Bash", command="echo agent >> notes/a.md"), receipt())
    person_appends(api, user.work / "notes/a.md", replies_before)
    notes.beat()
    assert sorted((user.work / "notes/a.md").read_text().split()) == ["agent", "one", "person"]
    assert notes.changed() == ["notes/a.md"]


@pytest.mark.parametrize(
    ("tool", "arguments", "replies_before"),
    [
        ("Edit", {"old_string": "absent", "new_string": "x"}, 2),
        ("Edit", {"old_string": "one", "new_string": "two"}, 0),
        ("Write", {"content": "rewritten\n"}, 0),
    ],
    ids=["after a failed Edit", "just before an Edit", "just before a Write"],
)
def test_a_persons_edit_beside_the_agents_is_news(
    notes, api, user, tool, arguments, replies_before
):
    path = str(user.work / "notes/a.md")
    api.play(call("Read", file_path=path), call(tool, file_path=path, **arguments), receipt())
    person_appends(api, path, replies_before)
    notes.beat()
    assert notes.changed() == ["notes/a.md"]


def test_the_editors_own_habits_are_foretold(notes, api, user):
    dos, plain, new = (str(user.work / "notes" / name) for name in ("dos.md", "a.md", "new.txt"))
    (user.work / "notes/dos.md").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\ntwo\r\n")
    api.play(
        call("Read", file_path=dos),
        call("Edit", file_path=dos, old_string="two", new_string="2\n3", replace_all=True),
        call("Read", file_path=plain),
        call("Edit", file_path=plain, old_string="one", new_string=""),
        call("Write", file_path=new, content="trailing  \n"),
        receipt(),
    )
    notes.beat()
    assert not any(result.get("is_error") for result in api.tool_results())
    assert notes.is_quiet()


def test_the_inbox_job_of_the_readme_does_not_wake_itself(user, agent, api):
    job = Beats(user, **agent, watch="inbox/**/*.pdf", allow=["mkdir", "mv"])
    job.put("inbox/a.pdf")
    api.play(
        call("Bash", command="mkdir -p library && mv inbox/a.pdf library/"),
        call("Write", file_path=str(user.work / "library/a.md"), content="A note.\n"),
        receipt(),
    )
    assert job.changed() == ["inbox/a.pdf"]
    assert (user.work / "library/a.pdf").exists()
    assert job.is_quiet()


def test_a_file_that_is_moved_in_during_a_run_is_news(notes, api, user):
    outside, next_turn = notes.put("elsewhere.md", "one\n"), api.next_turn

    def move_in(request):
        if outside.exists():
            outside.rename(user.work / "notes/b.md")
        return next_turn(request)

    api.next_turn = move_in
    notes.beat()
    assert notes.changed() == ["notes/b.md"]


class Desk:
    """A folder with one known file, where a real shell does what the agent is said to do."""

    def __init__(self, path):
        self.path = path
        (path / "sub").mkdir()
        (path / "a").write_text("one\n")
        self.known = self.look()
        self.edits = edits.OwnEdits(str(path), self.known)
        self.edits.read_ahead()

    def look(self):
        return files.fingerprints(str(self.path), ["**"], {})

    def run(self, line, meanwhile=":"):
        self.edits.on_action(ShellLine(line), False)
        subprocess.run(["bash", "-ec", f"{meanwhile}\n{line}"], cwd=self.path, check=True)
        self.edits.on_action(ShellLine(line), True)

    def news(self):
        after = self.look()
        return [n for n in files.changed(self.known, after) if not self.edits.claim(n, after[n])]


@pytest.mark.parametrize(
    "line",
    [
        "echo 'x; y' \"z\" >> a 2>/dev/null",
        "printf '%s: %s\\n' a b c d > b",
        "cat >> a <<'END'\nit's > here\nEND\necho more >> a",
        "cat <<END | tee -a a > b\ntext\nEND",
        "cd sub && echo x > b && cat ../a b > c",
        "echo x >> a; mv a sub/; echo y >> sub/a",
        "echo x > b.md; mv *.md sub",
        "cp a b && touch c",
    ],
)
def test_what_a_plain_shell_line_writes_is_proved(tmp_path, line):
    desk = Desk(tmp_path)
    desk.run(line)
    assert files.changed(desk.known, desk.look())
    assert desk.news() == []


def test_an_edit_during_a_slow_append_is_news(tmp_path):
    desk = Desk(tmp_path)
    desk.run("echo agent >> a", meanwhile="echo person >> a")
    assert desk.news() == ["a"]


def test_text_that_only_a_program_knows_is_news(tmp_path):
    desk = Desk(tmp_path)
    desk.run("date >> a; echo $$ > b")
    assert desk.news() == ["a", "b"]


@pytest.mark.parametrize("name", ["a", "arrived"])
def test_a_change_that_the_agent_overwrites_or_carries_off_is_news(tmp_path, name):
    desk = Desk(tmp_path)
    (tmp_path / name).write_text("person\n")
    desk.run(f"echo agent > {name}; mv {name} sub/b")
    assert desk.news() == ["sub/b"]


def test_an_edit_of_a_file_that_was_moved_by_a_wildcard_is_proved(tmp_path):
    desk = Desk(tmp_path)
    desk.run("mv a* sub")
    (tmp_path / "sub/a").write_text("two\n")
    desk.edits.on_action(FileEdit("sub/a", ("one",), "two", found="one\n"), True)
    assert desk.news() == []


def test_a_new_file_like_one_that_the_agent_wrote_and_removed_is_not_its_work(tmp_path):
    desk = Desk(tmp_path)
    desk.edits.on_action(FileWrite("draft", ""), True)
    (tmp_path / "order").touch()
    assert desk.news() == ["order"]
