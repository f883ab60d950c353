import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmark import browser, commands, model, together, undo, wakes
from benchmark.measure import BARE, missed, show, timed
from tests.testbed.needs import PROJECT
from tests.testbed.sandbox import sandbox_uid, user_inside
from tests.testbed.user import User, link_harmless_programs

GROUPS = {
    "idle": wakes.idle,
    "quiet": wakes.quiet,
    "history": wakes.history,
    "flood": wakes.flood,
    "undo": undo.snapshots,
    "plan": commands.plan_and_status,
    "edits": commands.after_an_edit,
    "commands": commands.others,
    "import": commands.checks_and_import,
    "report": together.report,
    "chain": together.chain,
    "catch-up": together.catch_up,
    "cron": commands.scheduler,
    "systemd": commands.scheduler,
    "ui": browser.pages,
    "model": model.bytes_sent,
}
SANDBOXED = {"cron": "cron", "systemd": "systemd", "catch-up": "cron"}


def in_sandbox(group):
    scheduler = SANDBOXED[group]
    if os.geteuid() != 0:
        show(scheduler, f"skipped: a private {scheduler} needs root")
        return
    command = [PROJECT / "tests" / "testbed" / f"with-{scheduler}", sys.executable]
    inside = subprocess.run(
        [*command, "-m", "benchmark", "--inside", group],
        cwd=PROJECT,
        env=os.environ | {"SANDBOX_UID": str(sandbox_uid())},
    )
    if inside.returncode:
        missed.append(group)


def main(scratch):
    parser = argparse.ArgumentParser(prog="python -m benchmark")
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--inside", choices=SANDBOXED, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    (scratch / "programs").mkdir()
    programs = link_harmless_programs(scratch / "programs")
    if options.inside:
        GROUPS[options.inside](user_inside(SANDBOXED[options.inside], programs))
        return
    print("| Work | Result | Goal |\n|---|---|---|")
    bare = timed(User(scratch / "bare", programs), BARE)
    show("`python -I -c pass`", f"{bare.seconds * 1000:.1f} ms, {bare.mebibytes:.0f} MiB")
    for name in options.groups or GROUPS:
        in_sandbox(name) if name in SANDBOXED else GROUPS[name](User(scratch / name, programs))


with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
    main(Path(folder))
sys.exit(bool(missed))
