"""Shell lines in a real PowerShell: version 7 under Wine, and 5.1 on Windows itself."""

import os
import shutil

import pytest

from runner.notices.desktop import desktop_command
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
    "a program on an earlier line": ("python -c 'print(1); exit(7)'\npython -V", 7, "1"),
    "a program in a list": ("python -c 'print(1); exit(7)'; 'saved'", 7, "1"),
    "a program in a pipe": ("'a'; python -c 'exit(7)' | python -c 'pass'", 7, "a"),
    "a code that is looked at": (
        "python -c 'exit(7)'; if ($LASTEXITCODE) { 'no'; exit 0 }",
        0,
        "no",
    ),
    "a condition": ("if (python -c 'exit(7)') { 'yes' } else { 'no' }", 0, "no"),
    "a failure that is caught": ("try { python -c 'exit(7)' } catch { 'caught' }", 0, "caught"),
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


def constrained(user, arguments, **variables):
    *shell, script = arguments
    script = "$ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'; " + script
    work, said, env = str(user.work), Capture(), user.env | variables
    launch = Launch(startable([*shell, script], work, env), work, env, 120, 0)
    return supervise(launch, said.add, said.add), said.last_line


def test_lines_work_and_fail_alike_in_constrained_language_mode(user):
    line = "[string]$ExecutionContext.SessionState.LanguageMode; python -c 'exit(7)' | Out-Null; 2"
    ended, said = constrained(user, arguments_of(line))
    assert (ended.failure, said) == (("python", 7, True), "ConstrainedLanguage")
    ended, said = constrained(user, arguments_of("python -c 'print(1)'"))
    assert (ended.code, said) == (0, "1")


def test_a_notice_is_a_message_box_in_constrained_language_mode(user):
    user.program("msg", "import sys; print(sys.argv[-1])")
    arguments, variables = desktop_command("job", 'a "b" $c')
    ended, said = constrained(user, arguments, **variables)
    assert (ended.code, said.strip()) == (0, "job: a 'b' $c")


def test_a_gui_program_is_waited_for_and_its_failure_counts(user):
    line = "pythonw -c 'import os, time; time.sleep(8); os.mkdir(chr(97)); os._exit(3)'"
    work = str(user.work)
    launch = Launch(startable(arguments_of(line), work, user.env), work, user.env, 120, 0)
    assert supervise(launch, print, print).code == 3
    assert (user.work / "a").exists()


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
