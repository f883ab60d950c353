"""One job that beats every 15 minutes on a set clock, and a quick stand-in for its agent."""

import json
import time
from itertools import islice

from runner.model.record import Release, packed
from runner.store.applied import load_applied
from runner.store.history import add_event
from tests.testbed.claude import GREETING
from tests.testbed.one_job import put
from tests.testbed.user import User

QUARTER, DAY = 900, 86400
_STAND_IN = (
    GREETING
    + r"""
printf %s "$prompt" > "$HOME/prompt"; echo >> "$HOME/starts"
echo '{"type":"system","subtype":"init"}'
. "$HOME/agent"
cat <<END
{"type":"assistant","message":{"id":"m","model":"sonnet","usage":{},"content":[]}}
{"type":"result","subtype":"success","total_cost_usd":${cost:-0.1},"structured_output":\
{"run_id":"$HEARTBEAT_RUN_ID","ok":${ok:-true},"summary":"worked"}}
END"""
)


class Beats:
    """The job is called `job`. Its clock starts at midnight on the first of next month.

    A test that also runs it on the real clock sets `every="1d"`, so that no slot comes between.
    """

    def __init__(self, user: User, top_level=None, **keys):
        self.user, self.folder = user, user.folder("job")
        if not keys.keys() & {"command", "prompt", "checklist"}:
            keys |= {"prompt": "Do it.", "claude": user.program("stand-in", _STAND_IN)}
        self.agent_does("")
        self.keys = {"every": "15m"} | {key: value for key, value in keys.items() if key != "at"}
        self.top_level = top_level or {}
        self.plan = self.apply()
        year, month = time.localtime()[:2]
        self.now = time.mktime((year, month + 1, 1, 0, 0, 5, 0, 0, -1)) - QUARTER
        self._owe_nothing_earlier()

    def apply(self, **keys):
        self.keys |= keys
        return self.user.apply({"job": self.keys}, **self.top_level)

    def _owe_nothing_earlier(self):
        """Or the weeks until its clock starts would be a gap, and told as one."""
        record = Release(
            self.now, packed(islice(load_applied(self.folder).job.schedule.up_to(self.now), 1))
        )
        add_event(self.folder, record)

    def agent_does(self, script):
        """Shell lines for the stand-in. They may set `cost` and `ok`."""
        (self.user.home / "agent").write_text(script)

    def beat(self, after=QUARTER):
        """The line of the next run."""
        self.now += after
        return self.user.wake("job", self.now)[-1]

    def words(self, count):
        return [self.beat().word for _ in range(count)]

    def is_quiet(self):
        line = self.beat()
        return (line.word, line.summary) == ("OK", "nothing new")

    def put(self, name, text="text"):
        return put(self.user.work / name, text)

    def told(self):
        """What the gates had for the next run, or None if it was quiet."""
        line = self.beat()
        assert line.word == "OK", line
        changes = self.folder.run(line.run_id).changes
        return json.loads(changes.read_text()) if changes.exists() else None

    def changed(self):
        return (self.told() or {}).get("changed_files", [])

    @property
    def starts(self):
        starts = self.user.home / "starts"
        return len(starts.read_text()) if starts.exists() else 0

    @property
    def prompt(self):
        return json.loads((self.user.home / "prompt").read_text())["message"]["content"]
