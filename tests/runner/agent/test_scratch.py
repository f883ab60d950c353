"""Each agent run's own folder for temporary files."""

import re
import signal
from pathlib import Path

import psutil

from tests.testbed.beats import Beats
from tests.testbed.claude import receipt
from tests.testbed.one_job import assert_ok, read, run_job, shell, write
from tests.testbed.user import eventually


def test_the_agent_has_a_private_scratch_folder_that_goes_with_the_run(user, api, agent):
    api.capture["scratch"] = re.compile(r"Temporary files go in (\S+)")
    user.program("look", 'echo "$TMPDIR"; stat -c %a "$TMPDIR"; cat "$TMPDIR/note"')
    api.play(write("{{scratch}}/note"), read("{{scratch}}/note"), shell("look"), receipt())

    assert_ok(run_job(user, agent | {"allow": "look"}))

    folder, mode, note = api.tool_results()[-1]["content"].split()
    assert (mode, note) == ("700", "changed")
    assert not Path(folder).exists()


def test_a_killed_runs_scratch_folder_is_removed(user):
    beats, named = Beats(user, every="1d"), user.home / "named"
    beats.agent_does(f'mkdir -m 500 "$TMPDIR/shut"; echo "$TMPDIR" > {named}; sleep 60')
    runner = user.start("run", "job", "--foreground")
    folder = Path(eventually(lambda: named.exists() and named.read_text().strip()))
    for process in (*psutil.Process(runner.pid).children(), runner):
        process.send_signal(signal.SIGKILL)
    runner.communicate()
    assert folder.exists()

    beats.agent_does("")
    user.run("job")

    assert not folder.exists()
