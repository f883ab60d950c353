"""Each fault strikes one job at the present slot, and returns whether it landed."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from itertools import pairwise

from runner.model.causes import Cause
from runner.store.applied import load_applied
from runner.store.history import records_back
from runner.wake.control import give_answer, pause, resume
from tests.faults.world import HOUR
from tests.testbed.user import eventually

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


def start_apply(world, random, setup="", **how):
    """Of a file in which some other jobs have come, gone or moved."""
    names = random.sample(("rep", "rep-weekly", "rep2", "notes"), random.randrange(5))
    world.extras = {
        name: {"cron": f"{random.randrange(60)} 4 29 2 *", "command": "true"} for name in names
    }
    world.write_file()
    return world.start("apply", "--yes", setup=setup, **how)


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
    apply = start_apply(world, random, errors=subprocess.PIPE)
    assert b"Traceback" not in apply.communicate()[1]
    assert apply.returncode in (0, 1, 2)  # 1: applied, but its check could not report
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
    if "history.jsonl" in names:
        world.lose_history(job)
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


def maybe_killed(random, most_steps):
    return KILLS_ITSELF.format(steps=random.choice((random.randrange(most_steps), 1000)))


def removed_state(world, job, random):
    """Any one file or folder of the job's, its whole folder, or the watchdog's."""
    world.wake(job, setup=maybe_killed(random, 44)).wait()
    folder = world.user.folder(job)
    wholes = [folder.path, world.user.state / "watchdog"]
    path = random.choice(sorted(folder.path.iterdir()) + wholes * 2)
    print("removed", path)
    if path == folder.path:
        # With the folder goes all knowledge of what a dead run left running.
        world.wake(job).wait()
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    if path in (folder.path, folder.history):
        world.lose_history(job)
    world.check_status_is_true(job)
    if path in (folder.path, folder.job):
        assert world.start("status").wait() == 1, "a job that cannot run is not shown as failing"
    world.converge()
    return True


def changed_while_late(world, job, random):
    """Its schedule is edited, it is renamed and back, or it is paused and resumed."""
    world.slot += random.randint(1, 3) * HOUR
    keys, way = world.jobs[job], random.choice(("edit", "rename", "pause"))
    print(way)
    if way == "pause":
        assert [world.start(verb, job).wait() for verb in ("pause", "resume")] == [0, 0]
        return True
    if way == "edit":
        is_cron = keys.pop("cron", None)
        keys |= {"every": "1h"} if is_cron else {"cron": keys.pop("every") and "0 * * * *"}
    else:
        world.jobs["other"] = world.jobs.pop(job) | {"was": job}
    world.write_file()
    world.start("apply", "--yes", setup=maybe_killed(random, 44)).wait()
    world.wait_for_strays()
    world.converge()
    if way == "rename":
        world.jobs[job] = world.jobs.pop("other") | {"was": "other"}
        world.write_file()
        world.converge()
        del world.jobs[job]["was"]
    return True


def outage(world, job, random):
    away = world.user.work / "away"
    away.touch()
    for minutes in range(0, random.choice((1, 11)), 10):
        world.wake(job, at=world.slot + minutes * 60).wait()
    assert not world.runs_in(world.slot, "begin", job)
    away.unlink()
    world.wake(job, at=world.slot + 40 * 60).wait()
    assert len(world.runs_in(world.slot, "begin", job)) == 1, "an outage cost the slot's work"
    return True


def edit_during_a_run(world, _, random):
    note, words = world.user.work / "notes" / "note", f"by hand at {world.slot}"
    note.write_text(f"first at {world.slot}\n")
    runner = world.wake("reader", setup=maybe_killed(random, 44))
    eventually(lambda: runner.poll() is not None or f"{world.slot}" in world.text_of("read"), 60)
    landed = runner.poll() is None
    note.write_text(f"{words}\n")
    runner.wait()
    world.wake("reader", at=world.slot + HOUR).wait()
    assert words in world.text_of("read"), "a person's edit was lost"
    return landed


def killed_in_a_chain(world, _, random):
    """The upstream, or the follower, which is held until then so that it can be struck."""
    up, down = world.user.folder("up"), world.user.folder("down")
    if strikes_follower := random.random() < 0.5:
        pause(down, load_applied(down), world.slot)
    world.wake("up", setup="" if strikes_follower else maybe_killed(random, 50)).wait()
    resume(down, load_applied(down), world.slot)
    world.wake("down", setup=maybe_killed(random, 44)).wait()
    for name in ("up", "down"):
        world.wake(name, at=world.slot + 1200).wait()
        world.wait_for_strays()
    for worked in (run for run in records_back(up) if run.cause == Cause.DONE):
        served = [run for run in records_back(down) if f"after-{worked.id}" in run.triggers]
        [began] = (run for run in served if run.began_work)
        times = world.text_of("followed").count(worked.id)
        assert times == 1 or (times, began.word) == (0, "FAIL"), f"followed {times} times"
    return True


def killed_answer(world, _, random):
    folder, words = world.user.folder("asker"), f"yes at {world.slot}"
    world.wake("asker", setup=maybe_killed(random, 44)).wait()
    world.wake("asker").wait()
    assert words not in world.text_of("answers")
    answer = give_answer(folder, words, world.slot + 60)
    wakes = [world.wake("asker", at=world.slot + 60, setup=maybe_killed(random, 44)) for _ in "ab"]
    for wake in wakes:
        wake.wait()
    world.wake("asker", at=world.slot + 1200).wait()
    [began] = (run for run in records_back(folder) if answer.id in run.triggers and run.began_work)
    times = world.text_of("answers").count(words)
    assert times == 1 or (times, began.word) == (0, "FAIL"), f"answered {times} times"
    return True


def killed_in_a_queue(world, job, random):
    """Two agents share a folder, so they take turns, and either may die at any point."""
    names = random.sample(("agent", "rival"), 2)
    for wake in [world.wake(name, setup=maybe_killed(random, 70)) for name in names]:
        wake.wait()
    for name in names:
        world.wake(name).wait()
        began = world.runs_in(world.slot, "begin", name)
        assert len(began) == 1 or (began, world.user.line(name).word) == ([], "FAIL")
    lines = [line.split() for line in world.text_of("witness").splitlines()]
    turns = [line for line in lines if line[1] in names]
    for before, line in pairwise(turns):
        assert line[0] == "begin" or before[2] == line[2], f"two agents at once: {before} {line}"
    return True


WEIGHTS = {
    killed_run: 36,
    killed_apply: 12,
    full_disk_in_a_run: 14,
    full_disk_in_an_apply: 3,
    concurrent_wakes: 8,
    damaged_files: 17,
    clock_jump: 10,
    removed_state: 12,
    changed_while_late: 8,
    outage: 6,
    edit_during_a_run: 4,
    killed_in_a_chain: 10,
    killed_answer: 8,
    killed_in_a_queue: 6,
}
