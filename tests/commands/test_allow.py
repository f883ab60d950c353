"""The edit that `heartbeats allow` makes: to one job on this machine, and to no other byte."""

import json
import re
from pathlib import Path

import pytest

from reconciler.config.config import Machine
from reconciler.config.load import parse
from reconciler.editing.lists import add_items
from reconciler.errors import CannotProceed
from runner.model.remedies import as_pasted

HERE, FILE = Machine("desk", "linux"), Path("heartbeats.yaml")
TOP = "defaults:\n  at: 03:07\n  prompt: Go.\n"


def edited(text, *items):
    return add_items(text.encode(), FILE, "a", "allow", items or ["new"], HERE)[0].decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "marked",
    [
        "jobs:\n  a:\n    model: x  # why\n«    allow: [new]\n»\n  b: {}\n",
        "jobs:\n  a: {model: x«, allow: [new]»}\n",
        "jobs:\n  a: {«allow: [new]»}\n",
        "jobs:\n  a:\n    allow: [ 'ls'«, new» ]\n",
        "jobs:\n  a:\n    allow: [«new»]\n",
        "jobs:\n  a:\n    allow: [\n      ls«, new»,  # why\n    ]\n",
        "jobs:\n  a:\n    allow:\n    - ls  # why\n«    - new\n»    model: x\n",
        "jobs:\n  a:\n    allow:\n      - ls«\n      - new»",
        "jobs:\n  a:\n    allow: «[»git log«, new]»  # why\n",
        "jobs:\n  a:\n    allow: «[»'git log'«, new]»\n",
        "  allow: ls\njobs:\n  a:\n    model: x\n«    allow: [ls, new]\n»  b: {}\n",
        "  allow: ls\njobs:\n  a:\n    allow: ⟦none⟧«[new]»\n",
        "x-l: &l [ls]\njobs:\n  a:\n    allow: ⟦*l⟧«[ls, new]»\n  b: {allow: *l}\n",
        "x-j: &j {allow: ls}\njobs:\n  a:\n    <<: *j\n«    allow: [ls, new]\n»",
        "x-j: &j {allow: ls}\njobs:\n  a: «{<<: »*j«, allow: [ls, new]}»\n  b: *j\n",
        "jobs:\n  a:\n    allow: ls\n    overrides:\n      Desk: {allow: [cp«, new»]}\n"
        "      linux: {allow: mv}\n",
        "jobs:\n  a:\n    allow: [ls«, new»]\n    overrides:\n      windows: {allow: dir}\n",
        "  overrides: {linux: {allow: ls}}\njobs:\n  a:\n    model: x\n"
        "«    overrides:\n      linux:\n        allow: [ls, new]\n»",
        "  overrides: {windows: {allow: dir}}\njobs:\n  a:\n    model: x\n"
        "«    overrides:\n      desk:\n        allow: [new]\n»",
        "jobs:\n  a:\n«    allow: [new]\n»    prompt: |\n      Go.",
    ],
)
def test_only_the_list_in_effect_changes(marked, newline):
    """What is between « and » comes, and what is between ⟦ and ⟧ goes."""
    text = (TOP + marked).replace("\n", newline)
    before = re.sub("(?s)«.*?»|[⟦⟧]", "", text)
    after = re.sub("(?s)⟦.*?⟧|[«»]", "", text)
    assert edited(before) == after
    assert parse(after.encode(), FILE, HERE).jobs["a"].allow[-1] == "new"
    assert edited(after) == after


def test_a_list_that_another_job_shares_is_left_to_the_user():
    with pytest.raises(CannotProceed, match="Add these by hand: new"):
        edited(TOP + "jobs:\n  a: {allow: &l [ls]}\n  b: {allow: *l}\n")


@pytest.mark.parametrize(
    "item",
    ['Bash(npm test; echo "exit: $?")', "Bash(cut -d, -f1 'a b')", "[", "true", "xargs -I{} cp"],
)
def test_a_hint_means_its_item_wherever_it_is_pasted(item):
    for form in (" [ls, {}]", "\n      - {}"):
        text = f"{TOP}jobs:\n  a:\n    allow:{form.format(as_pasted(item))}\n"
        assert parse(text.encode(), FILE, HERE).jobs["a"].allow[-1] == item


def test_a_record_with_only_the_text_of_its_refusals_opens(user):
    user.apply({"job": {"at": "03:07", "command": "true"}})
    assert "has not run yet" in user.heartbeats("allow", "job", code=2)
    path = user.folder("job").run(user.run("job").run_id).record
    fields = json.loads(path.read_text())
    del fields["refusals"]
    path.write_text(json.dumps(fields | {"refused": ["Bash(touch x)"]}))
    said = user.heartbeats("allow", "job", "--yes", code=1)
    assert "Bash(touch x)" in said
    assert "`heartbeats run job`, then ask again" in said
