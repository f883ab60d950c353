"""What snapshots add to a run, and the commands that read them."""

import shutil
import time

from benchmark.measure import Timing, heartbeats, show_timing, timed, wake
from benchmark.wakes import owe_a_slot
from tests.testbed.beats import Beats

GOALS = {10_000: 25, 100_000: 200}
EDIT_100 = 'for file in notes/0/0/*; do echo "$HEARTBEAT_RUN_ID" >> "$file"; done'


def snapshots(user):
    beats, made = Beats(user, every="1d"), 0
    folder = beats.folder

    def run(before=lambda: None):
        return timed(user, wake(folder), lambda: (before(), owe_a_slot(folder)))

    def show_added(work, timing, base, most=None):
        added = (timing.multiple - base.multiple) * timing.bare
        show_timing(work, Timing(added, timing.bare, timing.mebibytes), most)

    for files, most in GOALS.items():
        for n in range(made, made := files):
            beats.put(f"notes/{n // 5000}/{n // 100}/note-{n}.md", f"note {n}\n" * 50)
        time.sleep(3)  # a file that is only just written is not trusted by its date
        beats.agent_does("echo $HEARTBEAT_RUN_ID > summary")
        beats.apply(undo=False, budget={"day": "none"})
        base = run()
        beats.apply(undo=True)
        first = run(lambda: shutil.rmtree(user.state / "undo", ignore_errors=True))
        show_added(f"What `undo` adds to a job's first run, {files:,} files", first, base)
        show_added(f"What `undo` adds to a run, {files:,} files", run(), base, most)
        assert [file["path"] for file in user.json("diff", "job")] == ["summary"]
        assert user.line("job").summary == "worked"

        beats.agent_does(EDIT_100)
        user.run("job")
        assert len(user.json("diff", "job")) == 100
        show_timing(f"`diff`, 100 of {files:,} files", timed(user, heartbeats("diff", "job")), 30)
        undo = timed(user, heartbeats("undo", "job", "--yes"), lambda: user.run("job"))
        show_timing(f"`undo`, 100 of {files:,} files", undo, 30)
