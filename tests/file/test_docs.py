"""The reference, the example and the schema all say what the reader does."""

import re

import jsonschema
import pytest
from ruamel.yaml import YAML

from reconciler.config import document, load, problems, shapes
from reconciler.config.config import Machine
from reconciler.config.schema import json_schema
from reconciler.config.values import names
from reconciler.config.values.times import MAX_DAYS
from reconciler.editing.starter import STARTER
from tests.file.reading import EXAMPLE, config, job, problem, with_job
from tests.testbed.needs import PROJECT

PAGE = (PROJECT / "docs" / "file.md").read_text(encoding="utf-8")
SCHEMA = json_schema()
SECTIONS = {"Top level": SCHEMA, "Job keys": SCHEMA["definitions"]["job"]}


def rows(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = re.findall(r"^\| (.*) \|$(?!\n\|-)", section, re.MULTILINE)
    return [[cell.strip(" ") for cell in line.split("|")] for line in lines]


def code(cell):
    return re.findall("`(.*?)`", cell)


def schema_errors(text):
    return list(
        jsonschema.Draft7Validator(SCHEMA).iter_errors(YAML(typ="safe", pure=True).load(text))
    )


@pytest.mark.parametrize("heading", SECTIONS)
def test_the_reference_lists_each_key_and_choice_of_the_schema(heading):
    keys = SECTIONS[heading]["properties"]
    meanings = {key.strip("`"): meaning for key, meaning, _ in rows(heading)}
    assert meanings.keys() == keys.keys()
    for key, meaning in meanings.items():
        for choices in re.findall(r"'enum': \[(.*?)\]", str(keys[key])):
            assert set(re.findall(r"\w+", choices)) <= set(code(meaning))


def test_stating_a_documented_default_changes_nothing():
    stated = {
        heading: [
            f"{code(key)[0]}: {code(default)[0]}\n"
            for key, _, default in rows(heading)
            if re.fullmatch("`[^`]*`", default)
        ]
        for heading in SECTIONS
    }
    assert all(stated.values())
    explicit = with_job("".join(stated["Job keys"]), "".join(stated["Top level"]))
    assert config(explicit) == config(with_job("every: 1h"))


@pytest.mark.parametrize(("key", "reads", "refuses"), rows("Spelling"))
def test_the_documented_spellings_are_read_or_refused(key, reads, refuses):
    for value in code(reads):
        assert job(f"{key.strip('`')}: {value}") != job()
    for value in code(refuses):
        assert problem(with_job(f"{key.strip('`')}: {value}")).startswith("3: ")


def test_the_documented_limits_are_the_real_ones():
    assert [int(row[1].replace(",", "")) for row in rows("Limits of the file")] == [
        document.MAX_BYTES >> 20,
        load.MAX_JOBS,
        document.MAX_VALUES,
        4 * document.MAX_VALUES,
        document.MAX_DEPTH,
        shapes.MAX_ITEMS,
        shapes.MAX_HOSTS,
        names.MAX_NAME,
        shapes.MAX_LINE,
        MAX_DAYS,
        problems.MAX_PROBLEMS,
    ]


OUR_FILES = {
    "example": EXAMPLE,
    "reference": re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1],
    "starter": STARTER.decode(),
    "starter, uncommented": re.sub(r"(?m)^  # (?=[ a-z])", "  ", STARTER.decode()),
}


@pytest.mark.parametrize("name", OUR_FILES)
def test_our_own_files_are_valid_everywhere_and_pass_the_schema(name):
    assert schema_errors(OUR_FILES[name]) == []
    for system in names.SYSTEMS:
        assert config(OUR_FILES[name], Machine("pc", system)).jobs


def test_the_schema_is_a_schema():
    jsonschema.Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize(
    "text",
    ["{}", "jobs: {A: {}}", with_job("evry: 1h"), with_job("billing: x"), with_job("env: [a]")],
)
def test_the_schema_refuses_wrong_keys_and_forms(text):
    assert schema_errors(text)
