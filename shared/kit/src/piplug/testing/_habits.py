"""The ways in which real models differ from a script that is written by hand."""

import enum
import json
from collections.abc import Mapping
from typing import Any

from piplug.testing._replies import Call
from piplug.testing._requests import ToolSchema

Schema = Mapping[str, Any]


class Habit(enum.Flag):
    """A switch of the scripted model. Combine several with `|`."""

    NONE = 0
    FILL_OPTIONAL = enum.auto()
    """Sends every parameter: an empty value, `0`, `false` or an enum's first value where none is scripted."""
    JSON_TEXT = enum.auto()
    """Sends lists and objects as JSON text, and numbers as strings."""
    REAL_USAGE = enum.auto()
    """Counts the whole request, reports cached tokens, and refuses what exceeds the context window."""
    ALL = FILL_OPTIONAL | JSON_TEXT | REAL_USAGE


def as_sent(call: Call, tools: Mapping[str, ToolSchema], habits: Habit) -> Call:
    """The call as a model with these habits writes it."""
    arguments = call.arguments
    if Habit.FILL_OPTIONAL in habits and call.name in tools:
        arguments = _filled(arguments, tools[call.name].parameters)
    if Habit.JSON_TEXT in habits:
        arguments = {name: _as_text(value) for name, value in arguments.items()}
    return Call(call.name, **arguments).with_id(call.id)


def _filled(value: Any, schema: Schema) -> Any:
    if isinstance(value, list) and isinstance(schema.get("items"), dict):
        return [_filled(item, schema["items"]) for item in value]
    if not isinstance(value, dict):
        return value
    members, required = schema.get("properties", {}), schema.get("required", [])
    blanks = {name: _blank(it) for name, it in members.items() if name not in required}
    return blanks | {name: _filled(item, members.get(name, {})) for name, item in value.items()}


def _blank(schema: Schema) -> Any:
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return None if {"type": "null"} in options else _blank(options[0])
    if "enum" in schema or "const" in schema:
        return schema["enum"][0] if "enum" in schema else schema["const"]
    match schema.get("type"):
        case "object":
            return {name: _blank(member) for name, member in schema.get("properties", {}).items()}
        case "array":
            return []
        case "integer" | "number":
            return 0
        case "boolean":
            return False
    return ""


def _as_text(value: Any) -> Any:
    return value if isinstance(value, str | bool | None) else json.dumps(value)
