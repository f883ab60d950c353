"""The file's JSON Schema, for editors. It checks keys and forms; `validate` checks the rest."""

from collections.abc import Mapping
from typing import Any

from reconciler.config.shapes import SCALAR, shape_of
from reconciler.config.values.names import MAX_NAME, NAME, VARIABLE
from runner.model.keys import (
    BUDGET_KEYS,
    CHAT_KEYS,
    FILE_KEYS,
    JOB_KEYS,
    OVERRIDE_KEYS,
    SHARED_BUDGET_KEYS,
    Key,
    Type,
)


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
    properties = {name: {"description": key.summary, **_value(key)} for name, key in table.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _value(key: Key) -> dict[str, Any]:
    if shape := shape_of(key):
        return {"anyOf": [shape.schema, {"const": "none"}]} if key.optional else shape.schema
    if key.type is Type.SHARED_BUDGET:
        return _object(SHARED_BUDGET_KEYS)
    if key.type is Type.BUDGET:
        return _object(BUDGET_KEYS)
    if key.type is Type.CHAT:
        return _object(CHAT_KEYS) | {"required": ["telegram"]}
    job = {"$ref": "#/definitions/job"}
    mappings: dict[Type, dict[str, Any]] = {
        Type.DEFAULTS: {"allOf": [job]},
        Type.JOBS: {
            "propertyNames": {"pattern": f"^{NAME}$", "maxLength": MAX_NAME},
            "additionalProperties": job,
        },
        Type.OVERRIDES: {"additionalProperties": {"$ref": "#/definitions/override"}},
        Type.ENV: {"propertyNames": {"pattern": f"^{VARIABLE}$"}, "additionalProperties": SCALAR},
    }
    return {"type": "object", **mappings[key.type]}
