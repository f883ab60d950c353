"""No run outlasts its deadline, leaves a process behind, or grows with what it prints."""

import signal
import sys
import time

import pytest

from runner.store.controls import Request, save_request
from runner.store.records import load_record
from tests.testbed.runners import (
    DETACHED_CHILDREN,
    end_job_processes,
    far_from_now,
    job_processes,
    next_slots,
    request_run,
    stand_in_claude,
    start_runner,
    wait_until_started,
)
from tests.testbed.user import eventually

GIGABYTE = 10**9
WITHOUT_ADOPTION = "import runner.process.posix as p; p._adopt_orphans = lambda on: False"
"""As on macOS, where a process cannot adopt its descendants' orphans."""
both_ways = pytest.mark.parametrize("setup", ["", WITHOUT_ADOPTION], ids=["adopting", "by mark"])


@pytest.fixture(autouse=True)
def nothing_outlives_a_failed_test(user):
    yield
    end_job_processes(user)


def finish(user, runner):
    runner.wait(200)
    return load_record(user.folder("job").run(user.line("job").run_id))


def run(user, job, **options):
    user.apply({"job": {"at": far_from_now(), **job}})
    return finish(user, request_run(user, "job", **options))


@both_ways
def test_a_timeout_ends_the_whole_tree(user, setup):
    record = run(user, {"command": DETACHED_CHILDREN + "sleep 600", "timeout": "3s"}, setup=setup)
    assert (record.word, record.cause) == ("FAIL", "timeout")
    assert "timed out after 3s; raise `timeout`" in record.summary
    assert (user.work / "started").exists()
    assert job_processes(user) == []


@both_ways
def test_what_a_successful_run_leaves_running_is_ended_and_mentioned(user, setup):
    daemons = "setsid sleep 600 & (setsid sh -c 'sleep 600 &' &); echo fine"
    record = run(user, {"command": daemons}, setup=setup)
    assert (record.word, record.summary) == ("OK", f"fine; {record.notes[0]}")
    assert "programs that it left running" in record.notes[0]
    assert job_processes(user) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux adopts orphans")
def test_a_daemon_that_drops_its_variables_is_ended_too(user):
    daemon = "(setsid env -i /bin/sh -c ': >started; exec /bin/sleep 600' &)"
    record = run(user, {"command": f"{daemon}; until [ -e started ]; do sleep 0.05; done"})
    assert record.word == "OK"
    assert job_processes(user) == []


def test_a_script_sees_its_own_daemon_exit(user):
    script = "(sleep 0.2 & echo $! >pid); while kill -0 $(cat pid); do sleep 0.1; done; echo gone"
    assert run(user, {"command": script, "timeout": "30s"}).summary == "gone"


def test_a_program_gets_term_first_and_its_clean_exit_is_still_a_timeout(user):
    script = "trap 'sleep 0.2 && touch tidied; exit 0' TERM; sleep 600; touch went-on"
    assert run(user, {"command": script, "timeout": "2s"}).cause == "timeout"
    assert (user.work / "tidied").exists()
    assert not (user.work / "went-on").exists()


def test_another_job_that_drew_the_same_run_id_is_left_alone(user):
    waits = "touch started; until [ -e go ]; do sleep 0.05; done; echo survived"
    user.apply(
        {
            "job": {"at": far_from_now(), "command": "true"},
            "other": {"at": far_from_now(), "command": waits},
        }
    )
    for name in ("job", "other"):
        save_request(user.folder(name), Request("20300101-070000-0001", time.time()))
    other = start_runner(user, user.folder("other").path)
    wait_until_started(user)
    start_runner(user, user.folder("job").path, setup=WITHOUT_ADOPTION).wait()
    (user.work / "go").touch()
    other.wait()
    assert user.line("other").summary == "survived"


def test_verify_has_a_deadline(user):
    record = run(user, {"command": "true", "verify": "sleep 600", "timeout": "2s"})
    assert record.word == "FAIL"
    assert record.summary.startswith("verify timed out after 2s")
    assert job_processes(user) == []


def test_a_command_that_reads_its_input_does_not_wait_for_it(user):
    assert run(user, {"command": "cat; echo no input"}).summary == "no input"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_runner_that_is_told_to_quit_takes_its_tree_along(user, number):
    user.apply(
        {"job": {"at": far_from_now(), "command": "setsid sleep 600 & touch started; sleep 600"}}
    )
    runner = request_run(user, "job")
    wait_until_started(user)
    runner.send_signal(number)
    assert finish(user, runner).cause == "interrupted"
    assert job_processes(user) == []


def test_an_agent_that_prints_nothing_is_given_up_on_long_before_the_timeout(user, monkeypatch):
    monkeypatch.setattr("runner.workers.claude.agent.FIRST_OUTPUT_SECONDS", 1)
    user.apply({"job": stand_in_claude(user, "echo try >>tries; sleep 600") | {"retries": 1}})
    [line] = user.wake("job", *next_slots(user, "job", 1))
    assert line.word == "FAIL"
    assert "printed nothing in its first 1s" in line.summary
    assert (user.work / "tries").read_text() == "try\ntry\n"
    assert job_processes(user) == []


def test_an_agent_that_hangs_mid_run_times_out(user):
    record = run(user, stand_in_claude(user, 'echo "$init"; sleep 600') | {"timeout": "2s"})
    assert record.summary.startswith("the agent timed out after 2s with no reply from the model")
    assert job_processes(user) == []


def test_an_agent_that_lingers_after_its_result_is_ended_and_the_result_counts(user):
    job = stand_in_claude(user, 'echo "$init"; echo "$result"; sleep 600')
    record = run(
        user, job, setup="import runner.workers.claude.agent as a; a.AFTER_RESULT_SECONDS = 1"
    )
    assert (record.word, record.summary) == ("OK", "done")
    assert record.notes == ("Claude Code did not exit after its result, and was stopped",)
    assert job_processes(user) == []


def doze(user, job, seconds):
    """Freeze the runner as a closed lid does, with two seconds enough to count as sleep."""
    user.apply({"job": {"at": far_from_now(), **job}})
    gap = "import runner.process.supervision as s; s.SLEEP_GAP = 2"
    runner = request_run(user, "job", setup=gap)
    wait_until_started(user)
    runner.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    runner.send_signal(signal.SIGCONT)
    return runner


def test_a_run_that_slept_through_its_deadline_says_so(user):
    runner = doze(user, {"command": "sleep 0.5; touch started; sleep 600", "timeout": "4s"}, 4)
    record = finish(user, runner)
    assert record.cause == "slept"
    assert "the computer slept for" in record.summary
    assert "through the 4s deadline" in record.summary


def test_a_run_that_slept_and_finished_in_time_is_ok_with_a_note(user):
    script = "sleep 0.5; touch started; until [ -e go ]; do sleep 0.05; done"
    runner = doze(user, {"command": script}, 2.5)
    (user.work / "go").touch()
    record = finish(user, runner)
    assert record.word == "OK"
    assert record.notes[0].startswith("the computer slept for")


@pytest.mark.parametrize(
    ("jump", "script", "cause"), [(86400, "sleep 1", "done"), (-86400, "sleep 600", "timeout")]
)
def test_setting_the_clock_does_not_move_the_deadline(user, jump, script, cause):
    jumping = (
        "import os, time; real = time.time\n"
        f"time.time = lambda: real() + {jump} * os.path.exists({str(user.work / 'started')!r})"
    )
    job = {"once": "2090-01-01 07:00", "command": f"sleep 0.5; touch started; {script}"}
    user.apply({"job": job | {"timeout": "30s" if cause == "done" else "3s"}})
    request_run(user, "job", setup=jumping).wait(200)
    assert load_record(user.folder("job").run(user.lines("job")[0].run_id)).cause == cause


def test_output_can_be_read_while_the_job_is_still_running(user):
    user.apply({"job": {"at": far_from_now(), "command": "echo early; sleep 600"}})
    runner = request_run(user, "job")
    runs = user.folder("job").runs
    eventually(lambda: any(b"early" in log.read_bytes() for log in runs.glob("*/transcript.log")))
    runner.terminate()
    assert finish(user, runner).word == "FAIL"


def long_lines(size, count):
    """Text that is four bytes a character in Python, and six in JSON."""
    program = f"""
import sys
line = '\\N{{GRINNING FACE}}'.encode() + b'\\x01\\xff' * {size // 2} + b'\\n'
for _ in range({count}):
    sys.stdout.buffer.write(line), sys.stderr.buffer.write(line)
"""
    return [sys.executable, "-c", program]


FLOODS = {
    "short lines": f"yes 'a line of output' | head -c {GIGABYTE}; echo; echo last",
    "one line": f"head -c {GIGABYTE} /dev/zero; echo; echo last",
    "one line on each stream": f"head -c {GIGABYTE // 2} /dev/zero >&2 & "
    f"head -c {GIGABYTE // 2} /dev/zero; wait",
    "lines just under the limit": long_lines(3_100_000, 162),
    "lines that fit a summary": long_lines(500_000, 1000),
}


def peak_megabytes(user):
    """Of the runner alone: its parent's figure would include the children."""
    report = user.home / "peak"
    copy = f"open({str(report)!r}, 'w').write(open('/proc/self/status').read())"
    setup = f"import atexit; atexit.register(lambda: {copy})"
    record = finish(user, request_run(user, "job", setup=setup))
    peak = int(report.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    print(f"peak {peak:.1f} MiB")
    return record, peak


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
class TestAGigabyteOfOutput:
    @pytest.mark.parametrize("flood", FLOODS)
    def test_from_a_command_costs_little_memory_and_disk(self, user, flood):
        user.apply({"job": {"at": far_from_now(), "command": FLOODS[flood]}})
        record, peak = peak_megabytes(user)
        assert record.word == "OK"
        assert peak < 60
        assert sum(path.stat().st_size for path in user.state.rglob("*")) < 16 * 2**20
        if "last" in FLOODS[flood]:
            assert record.summary == "last"
            assert user.folder("job").run(record.id).transcript.read_bytes().endswith(b"\nlast\n")

    def test_from_an_agent_costs_little_memory_and_the_result_is_still_read(self, user):
        event = '{"type": "user", "message": {"content": []}, "text": "\N{GRINNING FACE}%s"}\n'
        (user.work / "event").write_text(event % ("x" * 3_100_000), encoding="utf-8")
        script = 'echo "$init"; for _ in $(seq 323); do cat event; done; echo "$result"'
        user.apply({"job": stand_in_claude(user, script)})
        record, peak = peak_megabytes(user)
        assert (record.word, record.summary) == ("OK", "done")
        assert peak < 60


def test_watch_command_notices_a_change_in_a_line_too_long_to_keep(user):
    watch = "head -c 9000000 /dev/zero; cat end"
    user.apply({"job": {"every": "1h", "command": "echo worked", "watch_command": watch}})
    summaries = []
    for slot, end in zip(next_slots(user, "job", 3), "aab", strict=True):
        (user.work / "end").write_text(end)
        summaries += [line.summary for line in user.wake("job", slot)]
    assert summaries == ["worked", "nothing new", "worked"]


@pytest.mark.parametrize("call", ["environ", "children", "status"])
def test_a_system_error_from_psutil_spoils_no_run_and_spares_no_program(user, call):
    fault = f"import psutil; psutil.Process.{call} = lambda *_, **__: exec('raise SystemError')"
    setup = f"{WITHOUT_ADOPTION}; {fault}"
    assert run(user, {"command": "echo fine"}, setup=setup).word == "OK"
    assert run(user, {"command": "sleep 600", "timeout": "1s"}, setup=setup).cause == "timeout"
    assert job_processes(user) == []
