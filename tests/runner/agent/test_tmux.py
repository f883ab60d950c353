"""`tmux` jobs against the real interactive Claude Code, in a real tmux."""

import json
import re
import time

import pytest

from runner.model.record import new_run_id
from runner.store.applied import load_applied
from runner.store.controls import Request, save_request
from runner.wake.serve import serve
from runner.workers.tmux import delivery
from runner.workers.tmux.pane import Tmux
from tests.testbed.claude import call, together
from tests.testbed.fake_api import strings
from tests.testbed.live_session import LiveSession, answer
from tests.testbed.one_job import put_skill, shell
from tests.testbed.user import SetClock, eventually

NUDGE = {"at": "21:00", "tmux": "work", "prompt": "Write down where we stopped."}


@pytest.fixture
def live(user):
    session = LiveSession(user)
    yield session
    session.close()


def nudge(user, **keys):
    """One run in this process, where a test can shorten the waits."""
    user.apply({"nudge": {key: value for key, value in (NUDGE | keys).items() if value}})
    save_request(user.folder("nudge"), Request(new_run_id(time.time()), time.time()))
    [line] = user.wake("nudge", time.time())
    return line


def heard(live):
    return "\n".join(strings(live.api.requests[-1]["body"]["messages"]))


def test_an_idle_agent_gets_the_prompt_and_its_receipt_needs_no_permission(user, live):
    live.start()
    live.api.play(answer("notes written", checkpoint="at chapter 2", report="All is well."))
    user.apply({"nudge": NUDGE | {"memory": "checkpoint"}})

    line = user.run("nudge")

    assert (line.word, line.summary, line.cost) == ("OK", "notes written", None)
    assert len(live.api.requests) == 1
    assert NUDGE["prompt"] in heard(live)
    assert f"Run id: {line.run_id}" in heard(live)
    assert "Here you are." in user.heartbeats("logs", "nudge")
    assert user.run("nudge").word == "OK"
    assert 'Your last checkpoint: "at chapter 2"' in heard(live)
    assert len(live.processes()) == 1
    assert live.tmux("list-buffers") == ""


def test_the_receipt_may_be_a_file(user, live):
    live.start("--allowedTools", "Write")
    live.api.capture["path"] = re.compile(r"write the receipt to (\S+)")
    written = json.dumps({"run_id": "{{run_id}}", "ok": True, "summary": "by file"})
    live.api.play(call("Write", file_path="{{path}}", content=written), {"text": "Done."})
    assert nudge(user).summary == "by file"


def test_without_a_good_receipt_it_is_never_ok(user, live, monkeypatch):
    live.start()
    live.api.play(answer(ok=False, problem="no notes"))
    assert "did not finish: no notes" in nudge(user).summary
    live.api.play(answer(run_id="20200101-000000-0000"))
    assert "not this one" in nudge(user).summary
    monkeypatch.setattr(delivery, "SETTLE_SECONDS", 3)
    live.api.play({"text": "All done, trust me."})
    line = nudge(user)
    assert line.word == "FAIL"
    assert 'without a receipt (it said "All done, trust me.")' in line.summary


def test_a_receipt_given_before_a_call_failed_does_not_count(user, live, monkeypatch):
    monkeypatch.setattr(delivery, "SETTLE_SECONDS", 1)
    live.start("--allowedTools", "Write,Bash")
    live.api.capture["path"] = re.compile(r"write the receipt to (\S+)")
    written = json.dumps({"run_id": "{{run_id}}", "ok": True, "summary": "by file"})
    by_file = call("Write", file_path="{{path}}", content=written)
    failing = shell("sleep 2; mv missing filed")
    for reply in (answer() | failing, together(shell("mv missing filed"), by_file)):
        live.api.play(reply, {"text": "That went wrong."})
        assert "without a receipt" in nudge(user).summary


def test_a_prompt_that_starts_with_a_skill_invokes_it(user, live):
    put_skill(user.work / ".claude" / "skills", "heartbeat", "Check the pulse.")
    live.start()
    assert nudge(user, prompt="/heartbeat").word == "OK"
    assert "Check the pulse." in heard(live)


def test_doctor_finds_the_agent_as_a_run_does(user, live):
    user.apply({"nudge": NUDGE})
    assert "Claude Code is not running in tmux work" in user.heartbeats("doctor", code=1)
    live.start()
    assert "is running in tmux work:0.0" in user.heartbeats("doctor", code=None)
    live.tmux("rename-session", "workshop")
    assert "cannot reach tmux work" in user.heartbeats("doctor", code=1)


def test_a_busy_agent_is_left_to_its_work(user, live):
    live.start()
    live.api.play({"text": "Thinking.", "delay": 200})
    live.say("my own question")
    eventually(lambda: live.api.requests)
    line = nudge(user, catch_up="10m")
    assert (line.word, line.summary) == (
        "SKIP",
        "the agent in tmux work:0.0 is busy; nothing was typed; `heartbeats run nudge` tries again",
    )
    assert "esc to interrupt" in live.screen()
    assert "scheduled" not in live.screen()


def test_a_busy_agent_is_waited_for_until_the_next_slot(user, live):
    live.start()
    live.api.play({"text": "Thinking.", "delay": 200})
    live.say("my own question")
    eventually(lambda: live.api.requests)
    user.apply({"nudge": {"cron": "0 * * * *", "tmux": "work", "prompt": "Go on."}})
    slot, clock = (time.time() // 3600 + 2) * 3600, SetClock(0)
    clock.instant = slot + 1
    record = serve(user.folder("nudge"), load_applied(user.folder("nudge")), clock)
    assert (record.cause, record.began_work) == ("busy", False)
    assert record.ended == next(load_applied(user.folder("nudge")).upcoming(slot + 1))


def test_a_run_that_waits_can_be_stopped_holds_up_no_other_and_keeps_its_timeout(user, live):
    live.start()
    live.tmux("new-session", "-d", "-s", "other", "-x", "80", "-y", "30", "sh")
    live.start(pane="%1")
    live.api.play({"text": "Thinking.", "delay": 200}, answer())
    live.say("my own question")
    eventually(lambda: live.api.requests)
    brief = NUDGE | {"timeout": "10s"}
    user.apply({"nudge": brief, "stopped": NUDGE, "other": NUDGE | {"tmux": "other"}})
    runs = [user.start("run", name, "--foreground") for name in ("nudge", "stopped")]
    for name in ("nudge", "stopped"):
        eventually(lambda name=name: "waiting for its agent" in user.status(name)["reason"])
    since = time.monotonic()
    assert user.status("nudge")["state"] == "RUNNING"
    user.heartbeats("stop", "stopped")
    assert "stopped by" in user.line("stopped").summary
    assert user.run("other").word == "OK"
    assert "scheduled" not in live.screen()
    time.sleep(max(0, since + 10 - time.monotonic()))
    live.press("Escape")
    live.shows("\N{NO-BREAK SPACE}my own question")  # it comes back to the input box
    live.press("C-u")
    for run in runs:
        run.communicate()
    assert user.line("nudge").word == "OK"


def test_a_dialog_is_not_answered(user, live):
    live.start()
    live.api.play(call("Write", file_path=str(user.work / "risky"), content="x"))
    live.say("my own question")
    live.shows("Do you want to create risky?")
    line = nudge(user)
    assert line.word == "SKIP"
    assert "has a dialog" in line.summary
    assert "Do you want to create risky?" in live.screen()
    assert not (user.work / "risky").exists()


def test_half_typed_text_is_neither_sent_nor_lost_and_the_user_hears_once(user, live):
    live.start()
    keys = {"notify_command": "cat >> notices"}
    live.press("delete everything in")
    live.shows("delete everything in")
    for move in ("End", "Home"):
        live.press(move)
        line = nudge(user, **keys)
        assert line.word == "SKIP"
        assert "unsent text" in line.summary
    assert "\N{NO-BREAK SPACE}delete everything in\n" in live.screen()
    assert live.api.requests == []
    assert (user.work / "notices").read_text().count("unsent text") == 1


def test_shell_mode_the_transcript_view_and_copy_mode_get_nothing(user, live):
    live.start()
    live.press("!")
    live.shows("for shell mode")
    assert nudge(user).word == "SKIP"
    live.press("BSpace")
    live.shows("manual mode on")
    live.tmux("copy-mode", "-t", "%0")
    assert "copy mode" in nudge(user).summary
    assert live.tmux("display-message", "-p", "#{pane_in_mode}") == "1\n"
    live.press("q")
    live.press("C-o")
    live.shows("detailed transcript")
    assert "another view" in nudge(user).summary
    assert live.api.requests == []


def test_text_typed_at_the_same_moment_is_not_sent(user, live, monkeypatch):
    live.start()
    paste = Tmux.paste

    def paste_while_the_user_types(self, pane, text):
        paste(self, pane, text)
        live.press("mine")

    monkeypatch.setattr(Tmux, "paste", paste_while_the_user_types)
    monkeypatch.setattr(delivery, "SUBMIT_SECONDS", 3)
    line = nudge(user)
    assert line.word == "FAIL"
    assert "did not take the prompt" in line.summary
    live.shows("mine")
    assert live.api.requests == []


def test_a_swallowed_enter_is_repeated_and_one_that_never_works_is_a_failure(
    user, live, monkeypatch
):
    live.start()
    presses = [Tmux.press_enter, lambda *_: None]
    monkeypatch.setattr(Tmux, "press_enter", lambda *on: presses and presses.pop()(*on))
    assert nudge(user).word == "OK"
    monkeypatch.setattr(delivery, "SUBMIT_SECONDS", 4)
    line = nudge(user)
    assert line.word == "FAIL"
    assert "still in the input box" in line.summary
    assert len(live.api.requests) == 1


def test_a_shell_gets_nothing_whether_the_agent_exited_or_was_killed(user, live):
    for leave in (lambda: live.say("/exit"), lambda: live.processes()[0].kill()):
        live.press("clear", "Enter")
        live.start()
        leave()
        eventually(lambda: not live.processes())
        line = nudge(user, prompt="touch typed")
        assert line.word == "FAIL"
        assert "Claude Code is not running in tmux work" in line.summary
        assert "touch typed" not in live.screen()
    assert not (user.work / "typed").exists()


def test_a_suspended_agent_gets_nothing(user, live):
    live.start()
    live.press("C-z")
    eventually(lambda: live.processes()[0].status() == "stopped")
    assert "not running in tmux work" in nudge(user).summary
    assert "scheduled" not in live.screen()


def test_an_agent_that_exits_mid_turn_is_a_failure(user, live):
    live.start()
    live.api.play({"text": "Thinking.", "delay": 200})
    user.apply({"nudge": NUDGE})
    run = user.start("run", "nudge", "--foreground")
    eventually(lambda: live.api.requests, 60)
    live.processes()[0].terminate()
    assert "exited before it gave a receipt" in run.communicate()[0]


def test_a_missing_session_is_a_failure_and_no_similar_name_stands_in(user, live):
    for target in ("wor", "w*", "work:7", "work:0.4", "%9", "sh"):
        line = nudge(user, tmux=target, pause_after="never")
        assert line.word == "FAIL"
        assert f"cannot reach tmux {target} (can't find" in line.summary
    live.tmux("kill-server")
    assert "cannot reach tmux work" in nudge(user, pause_after="never").summary


def test_the_prompt_stays_text(user, live):
    live.start()
    live.tmux("split-window", "-t", "%0", "-l", "3", "sh")
    live.press("touch neighbour", pane="%1")
    live.tmux("set-option", "-w", "synchronize-panes", "on")
    plain = "Enter C-c ; kill-server #{pane_id} $(id) 'é' 日本語 \\\n" + "a long line\n" * 3000
    (user.work / "p.md").write_text(f"!touch escaped\x1b[201~\r\x03\x1b[Z\x04\n{plain}")

    line = nudge(user, prompt=None, prompt_file="p.md")

    assert line.word == "OK"
    assert "!touch escaped\n" in heard(live)
    assert plain in heard(live)
    assert len(live.api.requests) == 1
    assert "manual mode on" in live.screen()
    assert not (user.work / "escaped").exists()
    assert not (user.work / "neighbour").exists()


def test_a_skill_expands_and_an_unknown_one_is_named(user, live, monkeypatch):
    skill = user.work / ".claude/skills/wrap-up/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\ndescription: Ends the day\n---\nWrap up $ARGUMENTS")
    live.start()
    assert nudge(user, prompt=None, skill="/wrap-up today").word == "OK"
    assert "Wrap up today" in heard(live)
    monkeypatch.setattr(delivery, "SUBMIT_SECONDS", 6)
    line = nudge(user, prompt=None, skill="/nonesuch")
    assert line.word == "FAIL"
    assert "has the skill /nonesuch" in line.summary


def test_suggestions_vim_keys_a_name_and_another_config_folder_are_no_obstacle(user, live):
    folder = user.home / "elsewhere"
    folder.mkdir()
    (user.home / ".claude.json").rename(folder / ".claude.json")
    (folder / "settings.json").write_text('{"editorMode": "vim", "tui": "default"}')
    variables = f"CLAUDE_CONFIG_DIR={folder} CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=true"
    live.tmux("resize-window", "-x", "40")
    live.start("-n", "my-work", prefix=f"{variables} timeout --foreground 300")
    live.shows('Try "')
    live.press("Escape")
    assert nudge(user).word == "OK"


def test_among_several_agents_one_must_be_named(user, live):
    live.start()
    live.tmux("new-window", "-n", "second", "sh")
    live.start(pane="%1")
    assert "several agents (work:0.0, work:1.0)" in nudge(user).summary
    assert nudge(user, tmux="work:second").word == "OK"
    assert "Here you are." in live.screen("%1")
    assert "Here you are." not in live.screen("%0")


def test_a_timeout_and_a_stop_leave_the_agent_as_it_is(user, live):
    live.start()
    [agent] = live.processes()
    live.api.play(call("Write", file_path=str(user.work / "notes"), content="x"))
    assert "still waits for an answer in a dialog" in nudge(user, timeout="8s").summary
    live.shows("Do you want to create notes?")
    live.press("Escape")
    live.shows("manual mode on")

    live.api.play({"text": "Thinking.", "delay": 200})
    user.apply({"nudge": NUDGE})
    run = user.start("run", "nudge", "--foreground")
    live.shows("esc to interrupt")
    user.heartbeats("stop", "nudge")
    run.communicate()
    assert "stopped" in user.line("nudge").summary
    assert "esc to interrupt" in live.screen()
    assert live.processes() == [agent]


def test_two_jobs_at_once_do_not_mix_their_prompts(user, live):
    live.start()
    user.apply({"one": NUDGE, "two": NUDGE})
    for run in [user.start("run", name, "--foreground") for name in ("one", "two")]:
        run.communicate()
    words = sorted(user.line(name).word for name in ("one", "two"))
    assert (words, len(live.api.requests)) == (["OK", "OK"], 2)
