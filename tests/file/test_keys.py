"""A new key is its row, its field and its use: nothing else has to learn of it."""

from typing import Literal, get_args, get_origin

import pytest

from reconciler.config.schema import json_schema
from runner.model.job import Command, Job
from runner.model.keys import JOB_KEYS, PATH_FIELDS, Type
from runner.model.schedule import Schedule
from tests.file.reading import job


def test_the_rows_and_the_fields_of_a_job_agree():
    fields = {*Job._fields, *Schedule._fields}
    assert JOB_KEYS.keys() - fields == {"hosts", "overrides"}
    assert fields - JOB_KEYS.keys() == {
        "name",
        "schedule",
        "playbook",
        "parallel",
        "shared_day",
        "shared_month",
        "secrets",
        "followers",
        "pace",
        "chat",
        "chat_api",
    }


def test_a_field_that_holds_a_command_or_a_choice_has_a_row_that_says_so():
    for name, hint in Job.__annotations__.items():
        if hint == Command | None:
            assert JOB_KEYS[name].type is Type.COMMAND
        if get_origin(hint) is Literal:
            assert JOB_KEYS[name].choices == get_args(hint)


def test_every_row_can_be_read_and_described():
    assert json_schema()["definitions"]["job"]["properties"].keys() == JOB_KEYS.keys()


@pytest.mark.parametrize("key", [key for key in PATH_FIELDS if key in JOB_KEYS])
def test_every_path_is_made_absolute(key):
    agent = "\nagent: codex" if key == "codex" else ""
    found = getattr(job(f"{key}: a/b{agent}"), key)
    assert (found if isinstance(found, str) else found[-1]) == "/project/a/b"
