"""Every program of a shell line counts, and the line means what it did otherwise."""

import shutil
import subprocess
import sys

import pytest

from runner.process import programs
from runner.process.capture import Capture
from runner.process.supervision import Launch, supervise
from tests.testbed.beats import Beats

FAILING = {
    "first in a pipe": "cat /no/such | gzip > x",
    "in the middle of a pipe": "echo a | cat /no/such | sort",
    "before a reader that reads nothing": "cat /no/such | true",
    "after the line that head wanted": "{ echo a; sleep .2; cat /no/such; } | head -1",
    "in a list": "cat /no/such; echo saved",
    "before && with more lines": "cat /no/such && echo a\necho saved",
    "in a pipe before || exit": "cat /no/such | gzip > x || exit 1",
    "in a subshell before || exit": "(cat /no/such; true) || exit 1",
    "in a group before a handler that exits": "{ cat /no/such; true; } || { echo a; exit 1; }",
    "in a function before || die": "die() { exit 1; }; f() { cat /no/such; true; }; f || die",
    "a test within a function before || exit": "f() { test -s x; true; }; f || exit 1",
    "in a loop before || exit": "for f in /no/such /dev/null; do cat $f; done || exit",
    "in an argument before || exit": 'echo "$(cat /no/such)" > x || exit 1',
    "a test within a subshell before && or ||": "(test -s x; true) && true || exit 1",
    "in a subshell": "(cat /no/such; true); true",
    "in a loop": "for f in /no/such /dev/null; do cat $f; done",
    "in a loop that ends a pipe": "echo a | while read f; do cat /no/such; true; done",
    "in a function": "f() { cat /no/such; true; }; f && echo saved",
    "in an assignment": "a=$(cat /no/such); echo saved",
    "in an export": "export a=`cat /no/such | sort`",
    "in an argument": 'echo "$(cat /no/such)" > x 2>&1',
    "in a here-document": "sort <<E\n$(cat /no/such)\nE",
    "in the background": "cat /no/such & echo saved",
    "in the background before wait": "cat /no/such & wait",
    "beside one that is named to wait": "cat /no/such & true & wait $!; exit 0",
    "whose code is only printed": 'cat /no/such; echo "code $?"',
    "after set -e again": "set +e; false; set -e; cat /no/such | sort",
}
GOOD = {
    "head": "yes | head -1",
    "head after a loop": "for i in 1 2; do yes; done | tr y n | head -1",
    "a writer that ignores SIGPIPE": f"{sys.executable} -c 'while 1: print(1)' 2>&- | head -1",
    "a slow writer that ignores SIGPIPE": (
        f"{sys.executable} -uc 'import time; print(1); time.sleep(3); print(2)' 2>&- | head -1"
    ),
    "a log that is followed": "echo a > x; timeout 9 tail -f x | head -1 || :",
    "a retry before || exit": "f() { [ -e x ] || { : > x; false; }; }; f || f || exit 1; echo a",
    "a failure allowed within a group": "{ false || true; ! true; echo a; } || exit 1",
    "a group before a quiet exit": "(false; echo a) || exit 0",
    "a writer of no lines": "tr -dc a < /dev/urandom | head -c 5",
    "an allowed failure": "false || true; cat /no/such | sort || :; { false; echo a; } || :",
    "conditions": "if false; then :; fi; while false; do :; done; ! true; [ -f x ] && rm x; echo",
    "a function as a condition": "f() { false; echo a; }; if f; then echo b; fi",
    "grep that finds nothing": "grep x /dev/null | sort; n=$(grep -c x /dev/null); echo $n",
    "a loop that ends in a no": "for i in 1; do [ $i = 2 ] && echo; done > x; echo a",
    "ls of a pattern": "ls *.pdf 2>/dev/null | wc -l",
    "a code that is looked at": "false; c=$?; echo $c; false; if [ $? = 1 ]; then echo a; fi",
    "retries": "for i in 1 2; do expr $i = 2 && break; done",
    "a helper that is stopped": "sleep 60 & p=$!; echo a; kill $p; wait $p; echo b",
    "a helper that a trap stops": "sleep 60 & p=$!; trap 'kill $p' EXIT; echo a",
    "set +e": "echo a; set +e; false; false | true; echo b",
    "escapes": r"""echo 'a\tb' "c\"; d" \| ${u:-"e f"} $((1 + (2))) ${#u}; echo a#b # it's""",
    "here-documents": "cat <<A | sort; cat <<-'B'\n$(echo b) it's\nA\n\t$x )\n\tB\necho c",
    "case": "case a in b|c) ;; a) echo $(case b in (b) echo c;; esac) ;; esac | cat",
    "descriptors": "exec 7> x; echo a >&7 | cat; cat x; set -u -- p q; echo $2 | cat",
    "continued lines": "echo a \\\n b |\n sort &&\n echo `echo \\`echo c\\``\n",
}


@pytest.fixture(params=["dash", "bash", "busybox"][: 3 if shutil.which("busybox") else 2])
def run(request, tmp_path, monkeypatch):
    (shell := tmp_path / "sh").symlink_to(shutil.which(request.param) or "/bin/sh")
    monkeypatch.setattr(programs, "SH", str(shell))

    def run(line):
        said, arguments = Capture(), programs.arguments_of(line)
        launch = Launch(arguments, str(tmp_path), {"PATH": "/usr/bin:/bin"}, 20, 0o22)
        return supervise(launch, said.add, print), said.text

    return run


@pytest.mark.parametrize("where", FAILING)
def test_a_failing_program_fails_the_line_and_is_named(run, where):
    ended, _ = run(FAILING[where])
    assert (ended.code, ended.cut) == (1, None)
    assert "||" in FAILING[where] or ended.failure.program == "cat"


@pytest.mark.parametrize("what", GOOD)
def test_a_good_line_stays_ok_and_prints_what_sh_does(run, tmp_path, what):
    plain = subprocess.run([programs.SH, "-c", GOOD[what]], cwd=tmp_path, capture_output=True)
    (tmp_path / "x").unlink(missing_ok=True)
    ended, output = run(GOOD[what])
    assert (ended.code, ended.cut, output.strip()) == (0, None, plain.stdout.decode().strip())


@pytest.mark.parametrize("line", ["false | true; echo a", "{ :; } < /no/such; echo a", "echo a; ("])
def test_nothing_runs_after_a_failure_or_in_a_line_that_cannot_be_read(run, line):
    ended, output = run(line)
    assert (ended.code > 0, output) == (True, "")


@pytest.mark.parametrize("line", ["false; true", "false\ntrue", "set -e\nfalse | true"])
def test_an_imported_line_goes_by_its_exit_code_alone(run, line):
    assert run(programs.as_plain_sh(line))[0].code == 0
    assert run(programs.as_plain_sh(f"{line}; exit 3"))[0].code == 3


@pytest.mark.parametrize("key", ["command", "verify", "watch_command", "precheck", "only_if"])
def test_a_crash_within_a_pipe_is_a_fail_in_every_key(user, key):
    line = Beats(user, **{"command": "true", key: "cat /no/such | grep -q a"}).beat()
    assert line.word == "FAIL"
    assert "exited 1 at `cat`: cat: /no/such" in line.summary


@pytest.mark.parametrize("work", ["{ true; false; }", "(false; echo a)", "f() { false; }; f"])
def test_a_handler_still_runs(run, work):
    ended, output = run(f"{work} || {{ echo tidied; exit 1; }}")
    assert (ended.code, output.strip()) == (1, "tidied")


@pytest.mark.parametrize("test", ["echo a | grep -q b", "{ echo a; test -e x; } || exit 1"])
def test_an_only_if_that_says_no_is_quiet(user, test):
    assert Beats(user, command="true", only_if=test).is_quiet()


def test_a_precheck_whose_grep_finds_nothing_skips(user):
    assert Beats(user, command="true", precheck="echo a | grep -q b").beat().word == "SKIP"


@pytest.mark.parametrize("key", ["command", "verify", "precheck"])
def test_a_program_that_a_script_leaves_in_the_background_is_waited_for(user, key):
    script = user.program("copy", "(sleep .5; touch copied) &")
    assert Beats(user, **{"command": "true", key: [str(script)]}).beat().word == "OK"
    assert (user.work / "copied").exists()


def test_a_background_program_that_outlasts_the_timeout_is_a_fail(user):
    assert "timed out" in Beats(user, command="sleep 600 &", timeout="1s").beat().summary


def test_a_daemon_that_has_detached_itself_is_ended_under_an_ok(user):
    line = Beats(user, command="setsid sleep 600 & echo started").beat()
    assert (line.word, line.summary) == ("OK", "started; ended 1 program that it left running")


def test_a_scripts_background_program_that_fails_is_a_fail(user):
    user.apply({"a": {"at": "03:07", "command": ["sh", "-c", "sh -c 'sleep .3; exit 4' &"]}})
    assert "exited 4 at `sh`" in user.run("a").summary
