"""Damaged input gives a result or our own error. HEARTBEATS_FUZZ sets the number of rounds."""

import contextlib
import os
import random
import re

import pytest

from reconciler.config.config import Machine
from reconciler.config.problems import InvalidFile
from reconciler.config.values.names import SYSTEMS
from reconciler.editing.splice import add_job, remove_job
from reconciler.errors import CannotProceed
from runner.model.keys import JOB_KEYS
from tests.file.reading import EXAMPLE, config, with_job
from tests.file.test_edit import FIELDS, LAYOUTS
from tests.file.test_jobs import VALUES
from tests.file.test_values import REFUSALS, SPELLINGS

ROUNDS = int(os.environ.get("HEARTBEATS_FUZZ", "500"))
PIECES = [
    *" \n\r\t#:'\"\\-?,.[]{}()&*!|>%@~$/+0129\0\x85\xa0\u2028\ufeff\u00b2\u0663\u0130é🙂",
    *("\n  ", "\n    ", ": ", "- ", " #", "&a ", "*a", "<<: ", "---\n", "...\n", "!!str ", "|+"),
    *("none", "9" * 30, "24:00", "pm", "1971", "2200", "${", "\\x", "\\U", "%YAML ", "%TAG ", "{}"),
]
WORDS = "|".join([row[2] for row in SPELLINGS] + [row[1] for row in REFUSALS]).split("|")
FILES = [EXAMPLE, *(text for pair in LAYOUTS.values() for text in pair)]


def damaged(chance, text):
    for _ in range(chance.choice([0, 1, 1, 2, 4])):
        at, other = chance.randint(0, len(text)), chance.randint(0, len(text))
        piece = chance.choice([chance.choice(PIECES), "", text[other : other + 12]])
        text = text[:at] + piece + text[at + chance.choice([0, 0, 1, 3]) :]
    return text


def damaged_file(chance):
    return damaged(chance, chance.choice(FILES))


def damaged_values(chance):
    lines = [chance.choice(VALUES)[0] for _ in range(chance.randint(0, 3))]
    key, value = chance.choice(VALUES)[0].split(": ", 1)
    if chance.random() < 0.7:
        key, value = chance.choice(list(JOB_KEYS)[1:12]), chance.choice(WORDS)
    return with_job("\n".join([*lines, f"{key}: {damaged(chance, value)}"]), "secrets: s")


@pytest.mark.parametrize("make", [damaged_file, damaged_values])
def test_reading_gives_usable_jobs_or_problems_at_real_lines(make):
    chance = random.Random(1)
    for _ in range(ROUNDS):
        text = make(chance)
        try:
            found = config(text.encode(), Machine("pc", chance.choice(SYSTEMS)))
        except InvalidFile as error:
            for line, (message, fix), _ in error.problems:
                assert 1 <= line <= len(re.split("\r\n|\r|\n", text)), text
                assert (message + fix).isprintable(), text
        else:
            for job in found.jobs.values():
                assert job.schedule.once or next(job.schedule.after(1.8e9), None), text


def test_any_valid_file_can_be_edited():
    chance = random.Random(2)
    for _ in range(ROUNDS):
        data = damaged_file(chance).encode()
        try:
            jobs = config(data).jobs
        except InvalidFile:
            with contextlib.suppress(CannotProceed):
                add_job(data, "added", FIELDS)
            with contextlib.suppress(CannotProceed):
                remove_job(data, "a")
        else:
            assert config(remove_job(add_job(data, "added", FIELDS), "added")).jobs == jobs, data
