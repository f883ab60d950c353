"""Seeded faults against real runners, a real crontab and a real small disk.

HEARTBEATS_FAULTS=1000 HEARTBEATS_SEED=7 pytest -n 5 --dist load -rP tests/faults/test_campaign.py
"""

import contextlib
import io
import math
import os
from collections import Counter
from random import Random

import pytest

from tests.faults.faults import WEIGHTS
from tests.faults.world import HOUR, JOBS, World
from tests.testbed.runners import SmallDisk
from tests.testbed.sandbox import under

FAULTS = int(os.environ.get("HEARTBEATS_FAULTS", 40))
FIRST_SEED = int(os.environ.get("HEARTBEATS_SEED", 1))
WORLDS = math.ceil(FAULTS / 200)
"""A long campaign is split among users with a seed each, who can be struck side by side."""


def strike(world, fault, random):
    job = random.choice(JOBS)
    world.slot += HOUR
    if random.random() < 0.2:
        (world.user.work / "fail").touch()
    landed = fault(world, job, random)
    world.check_no_false_ok(job)
    (world.sweep() if random.random() < 0.25 else world.wake(job)).wait()
    world.wait_for_strays()
    world.check_no_process_left()
    world.check_next_slot_runs(job)
    world.check_no_false_ok(job)
    world.check_no_slot_twice(job)
    world.check_every_slot_is_accounted_for(job)
    return landed


# Root mounts the disk. The daemon's clock all but stands, so that only the campaign wakes jobs.
@under("cron", SANDBOX_UID="0", CRON_FAKETIME="@2030-01-01 00:01:01 x0.001")
@pytest.mark.timeout(300 + 20 * FAULTS)
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + WORLDS))
def test_no_fault_breaks_a_promise(sandbox_user, seed):
    random, landed, tries = Random(seed), Counter(), 0
    with SmallDisk(sandbox_user.state, size="12m") as disk:
        world = World(sandbox_user, disk)
        while landed.total() < FAULTS / WORLDS or len(landed) < len(WEIGHTS):
            tries += 1
            [fault] = random.choices(list(WEIGHTS), list(WEIGHTS.values()))
            try:
                with contextlib.redirect_stdout(io.StringIO()) as said:
                    if strike(world, fault, Random(random.random())):
                        landed[fault.__name__] += 1
            except AssertionError as broken:
                broken.add_note(f"seed {seed}, try {tries}, {fault.__name__} {said.getvalue()}")
                raise
        world.converge()
    print(f"{landed.total()} faults landed in {tries} tries: {dict(landed.most_common())}")
