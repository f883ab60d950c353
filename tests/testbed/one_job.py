"""Short ways to apply one job, named `job`, run it and read its record."""

import json
from datetime import datetime

from runner.store.records import load_record
from tests.testbed.claude import call


def put(path, content="text\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def put_skill(folder, name, body="Tidy the shelves.", header=""):
    text = f"---\nname: {name}\ndescription: Use for {name}\n{header}\n---\n{body}\n"
    return put(folder / name / "SKILL.md", text)


def shell(command):
    return call("Bash", command=command)


def read(path):
    return call("Read", file_path=str(path))


def write(path):
    return call("Write", file_path=str(path), content="changed")


def apply_job(user, keys, **top_level):
    """A key whose value is None is left out."""
    user.apply({"job": {k: value for k, value in keys.items() if value is not None}}, **top_level)


def last_record(user):
    return load_record(user.folder("job").run(user.line("job").run_id))


def run_job(user, keys=None, **top_level):
    if keys is not None:
        apply_job(user, keys, **top_level)
    user.run("job")
    return last_record(user)


def next_slot(user):
    return datetime.fromisoformat(user.json("next", "job")[0]).timestamp()


def assert_ok(record):
    assert record.word == "OK", record.summary


def assert_fails(record, cause, *phrases):
    assert (record.word, record.cause) == ("FAIL", cause), record.summary
    for phrase in phrases:
        assert phrase in record.summary
