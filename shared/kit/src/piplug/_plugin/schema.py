"""A tool's description and JSON Schema, from its docstring and signature."""

import inspect
import re
from functools import partial
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, TypeAdapter, create_model

from piplug._base.data import Json
from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, documented, function_of
from piplug._session.tools import ToolOutput
from piplug.messages import ImagePart, TextPart

M = TypeVar("M", bound=BaseModel)
UNSET = "(unset)"
"""The first value of an enum that defaults to None. The bridge leaves out a parameter that has it."""
_ARGS = re.compile(r"^Args:\n((?:[ \t]+.*\n?|\n)+)", re.MULTILINE)


def read_docstring(function: Handler) -> tuple[str, dict[str, str]]:
    """The description, and what an `Args:` section says of each parameter."""
    text = inspect.getdoc(documented(function)) or ""
    notes = {}
    if section := _ARGS.search(text):
        for item in re.split(r"\n(?=\S)", inspect.cleandoc(f"\n{section[1]}")):
            name, _, note = item.partition(":")
            notes[name.split("(")[0].strip()] = " ".join(note.split())
    return _ARGS.sub("", text).strip(), notes


def arguments_model(function: Handler, notes: dict[str, str]) -> type[BaseModel]:
    """Every parameter after `pi`. Fields go by alias, so `json` or `schema` may name a parameter."""
    hints = get_type_hints(function_of(function), include_extras=True)
    bound = function.keywords if isinstance(function, partial) else {}
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(list(inspect.signature(function).parameters.values())[1:]):
        name = parameter.name
        if name in bound:
            continue
        if name not in hints or parameter.kind not in (
            parameter.POSITIONAL_OR_KEYWORD,
            parameter.KEYWORD_ONLY,
        ):
            raise PluginError(
                f"The tool {function_of(function).__name__} needs a name and a type for `{parameter}`."
            )
        field = Field(alias=name, description=notes[name]) if name in notes else Field(alias=name)
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[f"p{index}"] = (Annotated[hints[name], field], default)
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


def result_schema(returns: Any) -> Json | None:
    """The schema of a result that is data. Text, images and types that JSON cannot hold have none."""
    if isinstance(returns, dict):
        return returns
    options = get_args(returns) if get_origin(returns) in (Union, UnionType) else (returns,)
    if all(it in (str, NoneType, None, Any, object) for it in options) or _holds_content(returns):
        return None
    try:
        return TypeAdapter(returns).json_schema(mode="serialization")
    except PydanticUserError:
        return None


def _holds_content(hint: Any) -> bool:
    return hint in (ToolOutput, TextPart, ImagePart) or any(map(_holds_content, get_args(hint)))


def compact_schema(model: type[BaseModel]) -> Json:
    """Each character is paid for in each request, and some providers refuse `$ref` and null types."""
    schema = model.model_json_schema()
    del schema["additionalProperties"]
    return _with_harmless_choices(inline_schema(schema))


def _with_harmless_choices(schema: Json) -> Json:
    """Some models fill in every parameter, and take an enum's first value. That must then be the default."""
    for name, member in schema.get("properties", {}).items():
        if name in schema.get("required", ()):
            continue
        choices = [member.pop("const")] if "const" in member else member.get("enum", [])
        default = member.get("default", UNSET if member.get("type") == "string" else None)
        if choices:
            first = [default] if default in choices or default == UNSET else []
            member["enum"] = [*first, *(choice for choice in choices if choice != default)]
        elif "default" in member and not default:
            del member["default"]
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *schema.get("oneOf", ())]
    for node in [*inner, schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(node, dict):
            _with_harmless_choices(node)
    return schema


def without_blank_objects(arguments: M) -> M:
    """An optional object that holds only its defaults was filled in, not given."""
    changes: dict[str, BaseModel | None] = {}
    for name, field in type(arguments).model_fields.items():
        if isinstance(value := getattr(arguments, name), BaseModel) and name in arguments.model_fields_set:
            value = without_blank_objects(value)
            blank = field.default is None and not value.model_dump(exclude_defaults=True)
            changes[name] = None if blank else value
    return arguments.model_copy(update=changes) if changes else arguments


def inline_schema(schema: Json) -> Json:
    """Without references, titles, and null as a way to leave a value out."""
    definitions = schema.pop("$defs", {})

    def compact(node: Any, within: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [compact(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        node = dict(node)
        if "default" in node and node["default"] is None:
            del node["default"]
            options = [option for option in node.pop("anyOf", []) if option != {"type": "null"}]
            if options:
                node = (options[0] if len(options) == 1 else {"anyOf": options}) | node
        if reference := node.pop("$ref", None):
            name = reference.rpartition("/")[2]
            if name in within:
                raise PluginError(f"{name} contains itself, which a tool's parameters cannot.")
            return compact(definitions[name] | node, (*within, name))
        for noise in ("title", "discriminator"):
            node.pop(noise, None)
        if node.get("format") in ("path", "file-path", "directory-path"):
            del node["format"]
        for key in node.keys() & {"items", "prefixItems", "anyOf", "oneOf", "additionalProperties"}:
            node[key] = compact(node[key], within)
        if "properties" in node:
            node["properties"] = {key: compact(value, within) for key, value in node["properties"].items()}
        return node

    result: Json = compact(schema, ())
    return result
