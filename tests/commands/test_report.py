"""`report`, the totals in `status`, and holding every job at once."""

import pytest

from tests.testbed.runners import TELLS, daily, notices, owe_a_slot, stand_in_claude

ASKS = """printf '{"run_id": "%s", "ok": true, "summary": "%s", %s}' "$HEARTBEAT_RUN_ID" \
"$SAYS" "$MORE" >"$HEARTBEAT_RECEIPT"
"""


def says(summary, more):
    return daily(ASKS, env={"SAYS": summary, "MORE": more})


@pytest.fixture
def jobs(user):
    agent = stand_in_claude(user, 'echo "$init"; echo "$result"') | TELLS
    jobs = {
        "digest": agent,
        "old": agent | {"prompt": "Other."},
        "backup": daily("echo no room; exit 3"),
        "asker": says("Which one?", '"decision": "escalate"'),
        "caller": says("a bill is overdue", '"attention": true'),
        "sleeper": daily("true"),
        "idle": daily("true", watch="*.pdf"),
    }
    user.apply(jobs)
    for name in (*jobs.keys() - {"sleeper"}, "digest"):
        user.run(name)
    owe_a_slot(user, "sleeper")
    return jobs


def test_a_report_leads_with_what_needs_you_and_counts_removed_jobs(user, jobs):
    del jobs["old"]
    user.apply(jobs)
    (user.work / "notices").unlink()
    report = user.heartbeats("report", "--notify")
    _, needs, *rest, total = report.split("\n\n")
    assert [line.split(":")[0] for line in needs.splitlines()[1:]] == [
        f"- {name}" for name in ("asker", "backup", "caller", "sleeper")
    ]
    assert "digest\n2 worked, $0.02" in report
    assert "old (removed)\n1 worked, $0.01" in report
    assert "sleeper\n2 missed" in report
    assert rest[-1] == "No work: idle"
    assert total == "Total: 5 worked, 1 failed, 2 missed, 1 quiet, $0.03\n"
    assert total in notices(user)
    assert user.json("report")["cost"] == 0.03
    assert user.json("report", "--since", "0s")["cost"] == 0


def test_jobs_that_need_the_same_share_a_line(user):
    user.apply({name: daily("true", notify_on="always", notify_command="exit 1") for name in "ab"})
    user.run("a")
    user.run("b")
    report = user.heartbeats("report")
    assert "- a and b: 1 notice not delivered yet" in report
    assert report.count("not delivered") == 1


@pytest.mark.parametrize(("since", "said"), [("7", "no unit"), ("2090-01-01 00:00", "not come")])
def test_a_bad_since_is_explained(user, since, said):
    assert said in user.heartbeats("report", "--since", since, code=2)


def test_status_has_a_total_and_marks_a_call_for_attention(user, jobs):
    table = user.heartbeats("status", code=1)
    assert ["total", "$0.03", "$0.03"] in [line.split() for line in table.splitlines()]
    assert "  a bill is overdue\n  ! asked for your attention\n" in table


def test_all_jobs_are_paused_and_resumed_but_a_question_keeps_waiting(user, jobs):
    assert "--all" in user.heartbeats("pause", code=2)
    user.heartbeats("pause", "--all")
    assert {job["state"] for job in user.json("status")} == {"PAUSED", "WAITING"}
    assert "asker is no longer paused, and stays WAITING" in user.heartbeats("resume", "--all")
    assert "PAUSED" not in {job["state"] for job in user.json("status")}


def test_a_report_names_what_was_deleted_by_failed_runs_too(user):
    (user.work / "old.txt").write_text("old")
    user.apply({"tidy": daily("date +%N >new.txt; rm old.txt", undo=True, notify_command="true")})
    assert [user.run("tidy").word for _ in range(2)] == ["OK", "FAIL"]
    assert "changed 3 files; deleted old.txt" in user.heartbeats("report")
