"""Each fault strikes one job at the present slot, and returns whether it landed."""

import contextlib
import os
import signal
import subprocess
import sys
import time

from tests.faults.world import HOUR

KILLS_ITSELF = """
import os, subprocess
steps = iter(range({steps}))
def step():
    if next(steps, None) is None:
        os.kill(os.getpid(), 9)
def fatal(function):
    return lambda *args, **options: (step(), function(*args, **options), step())[1]
for name in ("replace", "unlink", "mkdir", "fsync"):
    setattr(os, name, fatal(getattr(os, name)))
subprocess.Popen.__init__ = fatal(subprocess.Popen.__init__)
"""
"""Just before or after a change to a file or the start of a program: too brief for a timer."""
STATE_FILES = (
    *("state.json", "state.json", "state.json", "status.txt", "runs.log", "process.json"),
    "history.jsonl",
    *("ledger.json", "outbox.json", "request.json", "last-output.json", "lock", "job.json"),
    "../../watchdog/jobs.json",
)


def kill_after(process, seconds, kill):
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    if process.poll() is None:
        kill(process.pid, signal.SIGKILL)


def killed_run(world, job, random):
    if random.random() < 0.6:
        runner = world.wake(job, setup=KILLS_ITSELF.format(steps=random.randrange(44)))
    else:
        runner = world.wake(job)
        kill_after(runner, random.uniform(0.03, 0.5), os.kill)
    landed = runner.wait() == -signal.SIGKILL
    world.check_status_is_true(job)
    if random.random() < 0.25:
        # The wake that clears up is not spared either.
        world.wake(job, setup=KILLS_ITSELF.format(steps=random.randrange(16))).wait()
    return landed


def start_apply(world, random, setup=""):
    """Of a file in which some other jobs have come, gone or moved."""
    names = random.sample(("rep", "rep-weekly", "rep2", "notes"), random.randrange(5))
    world.extras = {
        name: {"cron": f"{random.randrange(60)} 4 29 2 *", "command": "true"} for name in names
    }
    world.write_file()
    return subprocess.Popen(
        [
            sys.executable,
            "-c",
            f"{setup}\nfrom reconciler.cli import main; main()",
            "apply",
            "--yes",
        ],
        cwd=world.user.work,
        env=world.user.env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def killed_apply(world, job, random):
    if random.random() < 0.7:
        apply = start_apply(world, random, KILLS_ITSELF.format(steps=random.randrange(44)))
    else:
        apply = start_apply(world, random)
        kill_after(apply, random.uniform(0.1, 1), random.choice((os.kill, os.killpg)))
    landed = apply.wait() == -signal.SIGKILL
    world.wait_for_strays()
    world.check_foreign_entries()
    world.converge()
    return landed


def full_disk_in_a_run(world, job, random):
    delay, pages = random.choice((0, random.uniform(0.05, 0.4))), random.randrange(8)
    runner = world.wake(job)
    time.sleep(delay)
    world.disk.fill(pages_left=pages)
    landed = runner.poll() is None
    runner.wait()
    world.check_status_is_true(job)
    world.disk.empty()
    return landed


def full_disk_in_an_apply(world, job, random):
    world.disk.fill(pages_left=random.randrange(8))
    assert start_apply(world, random).wait() in (0, 2)
    world.check_foreign_entries()
    world.disk.empty()
    world.converge()
    return True


def concurrent_wakes(world, job, random):
    wakes = [world.wake(job) for _ in range(random.randint(2, 4))]
    for wake in wakes:
        wake.wait()
    assert len(world.runs_in(world.slot, "begin", job)) == 1, "slot served twice, or not at all"
    return True


def damaged_files(world, job, random):
    """One or two, after a whole run or a killed one."""
    steps = random.choice((random.randrange(44), 1000))
    world.wake(job, setup=KILLS_ITSELF.format(steps=steps)).wait()
    names = random.sample(STATE_FILES, random.randint(1, 2))
    for name in names:
        path = world.user.folder(job).path / name
        was = path.read_bytes() if path.exists() else b""
        damage = random.choice(
            (
                None,
                b"",
                was[: int(len(was) * random.random())],
                bytes(len(was)),
                random.randbytes(200),
                random.choice((b"null", b"[]", b'{"format": 1}', b'{"format": "1"}')),
            )
        )
        path.unlink(missing_ok=True) if damage is None else path.write_bytes(damage)
    print("damaged", names)
    world.check_status_is_true(job)
    if any(name.endswith(("job.json", "jobs.json")) for name in names):
        world.wake(job).wait()
        world.converge()
    return True


def clock_jump(world, job, random):
    """Back some hours or on some years, before a run or in the middle of one; then corrected."""
    jump = random.choice((-random.randint(1, 12), random.randint(9000, 90000))) * HOUR
    if random.random() < 0.5:
        world.wake(job, at=world.slot + jump).wait()
    else:
        witness = world.user.work / "witness"
        has_begun = f"os.path.getsize({str(witness)!r}) > {witness.stat().st_size}"
        jumps = (
            "import os, time; real = time.time\n"
            f"time.time = lambda: real() + {jump} * ({has_begun})"
        )
        world.wake(job, setup=jumps).wait()
    return True


WEIGHTS = {
    killed_run: 36,
    killed_apply: 12,
    full_disk_in_a_run: 14,
    full_disk_in_an_apply: 3,
    concurrent_wakes: 8,
    damaged_files: 17,
    clock_jump: 10,
}
