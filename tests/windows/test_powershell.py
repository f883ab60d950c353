"""Shell lines in a real PowerShell: version 7 under Wine, and 5.1 on Windows itself."""

import os
import shutil

import pytest

from runner.process.capture import Capture
from runner.process.programs import arguments_of, startable
from runner.process.supervision import Launch, supervise
from tests.testbed.user import eventually


@pytest.fixture
def user(user):
    user.env["PATH"] += ";" + os.path.dirname(shutil.which("powershell"))
    return user


LINES = {
    "quotes": ("""Write-Output "a `"b`" 'c' %OS% & d\\" # note""", 0, """a "b" 'c' %OS% & d\\"""),
    "several lines": ("$word = 'Grüße'\n\"$word 日本 🌱\"", 0, "Grüße 日本 🌱"),
    "a program's text": ("'é日本' | python -c 'print(input() * 2)'", 0, "é日本é日本"),
    "text read from a program": ("(python -c 'print(chr(26085))').Length", 0, "1"),
    "a warning": ("python -c 'import os; os.write(2, bytes([104, 109]))'", 0, "hm"),
    "a long line": ("'word ' * 60 + 'end'", 0, "word " * 60 + "end"),
    "a program's exit code": ("python -c 'print(1); exit(7)'", 7, "1"),
    "exit": ("'bye'; exit 5", 5, "bye"),
    "a failing cmdlet": ("Get-Item gone; 'carried on'", 1, "gone' because it does not exist."),
    "a missing program": ("no-such-program; 'carried on'", 1, "and try again."),
    "throw": ("throw 'kaputt é'", 1, "kaputt é"),
}


@pytest.mark.parametrize("name", LINES)
def test_a_line_gives_its_exit_code_and_last_words(user, name):
    line, code, ending = LINES[name]
    work, said = str(user.work), Capture()
    launch = Launch(startable(arguments_of(line), work, user.env), work, user.env, 120, 0)
    ended = supervise(launch, said.add, said.add)
    assert (ended.code, ended.cut) == (code, None), said.text
    assert said.last_line.endswith(ending), said.text


def test_a_line_that_cannot_be_parsed_fails(user):
    user.apply({"a": {"at": "03:07", "command": "if (", "notify_command": ["python", "-V"]}})
    assert user.run("a").word == "FAIL"


def test_the_starter_job_ends_in_ok(user):
    user.heartbeats("init")
    user.apply()
    assert user.heartbeats("run", "hello").endswith(" : Hello from heartbeats\n")


def test_gates_verify_and_notices_are_powershell_too(user):
    job = {
        "at": "03:07",
        "precheck": "Get-Item heartbeats.yaml",
        "command": "New-Item made.txt | Out-Null; '1 Notiz für 日本'",
        "verify": "Get-Item made.txt",
        "notify_on": "result",
        "notify_command": "Set-Content told.txt $env:HEARTBEAT_MESSAGE -Encoding UTF8",
    }
    user.apply({"a": job})
    assert user.heartbeats("run", "a").endswith(" : 1 Notiz für 日本\n")
    eventually(lambda: not user.folder("a").is_locked(), 60)
    assert "1 Notiz für 日本" in (user.work / "told.txt").read_text(encoding="utf-8")
