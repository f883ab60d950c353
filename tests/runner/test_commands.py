"""What a shell line's ending means, and what a receipt may leave behind."""

import pytest

from reconciler.editing.importing.hand_made import hand_made
from renderers.systemd import units
from tests.testbed.beats import Beats
from tests.testbed.old_jobs import claude_job, imported

FAILS_EARLY = "cp /nonexistent/db out\necho backed up\n"


@pytest.mark.parametrize("key", ["command", "verify", "watch_command"])
def test_a_script_stops_at_its_first_failing_line(user, key):
    line = Beats(user, **{"command": "true", key: FAILS_EARLY}).beat()
    assert line.word == "FAIL"
    assert "/nonexistent/db" in line.summary


@pytest.mark.parametrize(
    ("ok", "ending", "verify", "is_kept"),
    [
        ("true", "true", "true", True),
        ("true", "true", "false", False),
        ("true", "false", "true", False),
        ("false", "true", "false", True),
    ],
)
def test_a_claim_of_success_leaves_its_checkpoint_only_if_it_holds(
    user, ok, ending, verify, is_kept
):
    receipt = f'{{"run_id": "%s", "ok": {ok}, "summary": "s", "checkpoint": "new"}}'
    command = f"printf '{receipt}' $HEARTBEAT_RUN_ID > $HEARTBEAT_RECEIPT; {ending}"
    job = Beats(user, command=command, receipt="required", memory="checkpoint", verify=verify)
    job.folder.checkpoint.write_text("old")
    job.beat()
    assert job.folder.checkpoint.read_text() == ("new" if is_kept else "old")


def test_import_keeps_scripts_going_past_a_failing_line(user):
    claude_job(user, "old", precheck="false\ntrue")
    assert imported(user)["old"]["keys"]["precheck"] == "set +e\nfalse\ntrue"
    files = {
        "heartbeat-x.timer": b"[Timer]\nOnCalendar=daily",
        "heartbeat-x.service": b'[Service]\nExecStart=/bin/sh -c "false\\ntrue"',
    }
    [found] = hand_made("systemd", {"x": units.parse("x", files, (), ())}, b"")
    assert found.fields["command"] == "set +e\nfalse\ntrue"
