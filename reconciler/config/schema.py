"""The file's JSON Schema, for editors. It checks keys and forms; `validate` checks the rest."""

from collections.abc import Mapping
from typing import Any

from reconciler.config.keys import BUDGET_KEYS, FILE_KEYS, JOB_KEYS, OVERRIDE_KEYS, Key
from reconciler.config.shapes import SCALAR
from reconciler.config.values.names import MAX_NAME, NAME, VARIABLE


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "heartbeats.yaml",
        **_object(FILE_KEYS),
        "patternProperties": {"^x-": {"description": "Ignored: a home for anchors."}},
        "required": ["jobs"],
        "definitions": {"job": _object(JOB_KEYS), "override": _object(OVERRIDE_KEYS)},
    }


def _object(table: Mapping[str, Key]) -> dict[str, Any]:
    properties = {
        name: {"description": key.summary, **_value(name, key)} for name, key in table.items()
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _value(name: str, key: Key) -> dict[str, Any]:
    if key.shape:
        return (
            {"anyOf": [key.shape.schema, {"const": "none"}]} if key.optional else key.shape.schema
        )
    if name == "budget":
        return _object(BUDGET_KEYS)
    job = {"$ref": "#/definitions/job"}
    mappings: dict[str, dict[str, Any]] = {
        "defaults": {"allOf": [job]},
        "jobs": {
            "propertyNames": {"pattern": f"^{NAME}$", "maxLength": MAX_NAME},
            "additionalProperties": job,
        },
        "overrides": {"additionalProperties": {"$ref": "#/definitions/override"}},
        "env": {"propertyNames": {"pattern": f"^{VARIABLE}$"}, "additionalProperties": SCALAR},
    }
    return {"type": "object", **mappings[name]}
