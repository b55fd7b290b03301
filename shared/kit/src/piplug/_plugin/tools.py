"""Tools that the model calls."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack, cast, get_args, get_type_hints

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from piplug._base.data import Json, explain, jsonable
from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, check_name, function_of, invoke
from piplug._base.setup import Setup
from piplug._plugin.output import fit_output
from piplug._plugin.schema import (
    arguments_model,
    compact_schema,
    read_docstring,
    result_schema,
    without_blank_objects,
)
from piplug._session.session import Session
from piplug._session.stores import Flag
from piplug._session.tools import ToolOutput
from piplug._wire.protocol.records import Namespace
from piplug._wire.protocol.shapes import Exposure, Loadout, ToolConditions, ToolEntry, ToolReply
from piplug.messages import ImagePart, TextPart, parts
from piplug.views._rows import ToolView


class Conditions(TypedDict, total=False):
    """Each is decided once, before the session's first request, so that the prompt cache holds."""

    when: Callable[[Setup], bool]
    """Runs as Pi loads the plugin, and decides from settings."""
    has_ui: bool
    """Only where there is a user: in the terminal and over RPC."""
    needs_flag: Flag[Any]
    """Only if this flag was typed."""
    needs_builtin: Sequence[str]
    """Only if these tools of Pi's own are on, and no extension has replaced or wrapped them."""


class ToolOptions(Conditions, total=False):
    name: str
    description: str
    """Instead of the docstring."""
    label: str
    """What its row calls it."""
    view: ToolView
    """Draws its row. It gets only what the session stores, because it also draws old calls."""
    snippet: str
    """Its line in the system prompt's list of tools."""
    guidelines: Sequence[str]
    """Rules that the system prompt has while the tool is active."""
    schema: Json
    """A JSON Schema to use as it is, instead of the one from the signature."""
    returns: Any
    """The type, or the JSON Schema, of a `ToolOutput`'s `data`."""
    read_only: bool
    contained: bool
    """It changes only session state, or acts only through the gates. A read-only session may call it."""
    destructive: bool
    idempotent: bool
    open_world: bool
    leader_only: bool
    """Child agents are refused."""
    sequential: bool
    active: bool
    """With False, the model is not offered it until `pi.switch_tool` or `--tools` says so."""
    exposure: Exposure
    namespace: Namespace
    strict: bool
    """Have the provider hold the model to the schema, where it can."""
    grammar: str | re.Pattern[str]
    """A Lark grammar or a pattern that the provider holds the only parameter to, where it can."""
    reaches: Literal["all"] | Sequence[str]
    """The tools that it may call, so that an MCP server that is still connecting is waited for."""
    hides: Sequence[str]
    """Tools that requests leave out while this one is active. Tools can still call them."""
    redirects: dict[str, str]
    """By name, what to tell a model that calls a tool which it was not offered."""


_HINTS = {"destructive": "destructiveHint", "idempotent": "idempotentHint", "open_world": "openWorldHint"}
_FOR_PI = {
    "label": "label",
    "snippet": "promptSnippet",
    "guidelines": "promptGuidelines",
    "active": "defaultActive",
    "exposure": "exposure",
}


class Tool:
    """A function as a tool, with the options of `plugin.tool`. This is for tools that are added later."""

    def __init__(self, function: Handler, /, **options: Unpack[ToolOptions]) -> None:
        name = options.get("name") or function_of(function).__name__
        self.name = check_name("tool", name, r"[A-Za-z_][A-Za-z0-9_-]{0,63}", "A-Z a-z 0-9 _ -")
        check_options(name, options, ToolOptions)
        described, notes = read_docstring(function)
        self.description = options.get("description", described)
        if not self.description:
            raise PluginError(f"The tool {name} needs a docstring: it is all that the model knows of it.")
        first = next(iter(inspect.signature(function).parameters.values()), None)
        if first is None or not (first.name == "pi" or "Session" in str(first.annotation)):
            raise PluginError(f"The first parameter of the tool {name} must be `pi: Session`.")
        self._function = function
        self._options = options
        self._arguments = None if "schema" in options else arguments_model(function, notes)
        self.schema = compact_schema(self._arguments) if self._arguments else options["schema"]
        if not isinstance(self.schema, dict) or self.schema.get("type") != "object":
            raise PluginError(f'The schema of the tool {name} must have "type": "object".')
        self._result = result_schema(
            options.get("returns") or get_type_hints(function_of(function)).get("return")
        )
        self.view = options.get("view")
        self.when = options.get("when")

    def _entry(self) -> ToolEntry:
        options = self._options
        entry: ToolEntry = {
            "name": self.name,
            "description": self.description,
            "parameters": self.schema,
            "options": self._options_for_pi(),
            "raw": self._arguments is None,
            "hasView": self.view is not None,
            "interruptible": inspect.iscoroutinefunction(self._function),
            "conditions": conditions(options),
        }
        given: Json = dict(options)
        if loadout := {key: given[key] for key in Loadout.__annotations__ if key in given}:
            entry["loadout"] = cast(Loadout, loadout)
        return entry

    def _options_for_pi(self) -> Json:
        given: Json = dict(self._options)
        hints = {
            "readOnlyHint": given.get("read_only", False),
            "piplugContained": given.get("contained", False),
            **{theirs: given[ours] for ours, theirs in _HINTS.items() if ours in given},
        }
        made = {
            "annotations": hints,
            "outputSchema": self._result,
            "executionMode": given.get("sequential") and "sequential",
            "namespace": "namespace" in given and jsonable(given["namespace"]),
            "constrainedSampling": _sampling(self._options),
        }
        passed = {theirs: given[ours] for ours, theirs in _FOR_PI.items() if ours in given}
        return passed | {key: value for key, value in made.items() if value}

    async def _run(self, pi: Session, given: Json) -> ToolReply:
        if self._options.get("leader_only") and pi.is_child:
            raise PluginError(f"Only the main session may use {self.name}.")
        value = await invoke(self._function, pi, **self._checked(given))
        output = _as_output(value)
        reply = as_reply(output, fit_output(parts(output.content)))
        if self._result and not isinstance(value, ToolOutput):
            reply["structuredContent"] = _as_data(value)
        return reply

    def _checked(self, given: Json) -> Json:
        if self._arguments is None:
            return given  # Pi has checked them against the schema
        try:
            arguments = without_blank_objects(self._arguments.model_validate(given))
        except ValidationError as error:
            raise PluginError(f"Invalid arguments: {explain(error)}") from None
        fields = self._arguments.model_fields
        return {str(field.alias): getattr(arguments, key) for key, field in fields.items()}


def check_options(name: str, options: Mapping[str, Any], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise PluginError(f"{name}: there is no option called {min(unknown)}.")
    for key in ("guidelines", "needs_builtin", "hides", "reaches"):
        if isinstance(value := options.get(key), str) and (key, value) != ("reaches", "all"):
            raise PluginError(f'{name}: `{key}` takes a list, as in ["{value}"].')
    if options.get("exposure", "direct") not in get_args(Exposure):
        raise PluginError(f"{name}: `exposure` is one of {', '.join(get_args(Exposure))}.")


def conditions(options: Conditions) -> ToolConditions:
    """Those that the bridge decides."""
    entry: ToolConditions = {}
    if options.get("has_ui"):
        entry["hasUi"] = True
    if "needs_flag" in options:
        entry["needsFlag"] = options["needs_flag"].name
    if "needs_builtin" in options:
        entry["needsBuiltin"] = options["needs_builtin"]
    return entry


def _sampling(options: ToolOptions) -> Json | None:
    if isinstance(grammar := options.get("grammar"), re.Pattern):
        return {"type": "grammar", "variants": {"openai_regex": grammar.pattern}}
    if grammar:
        return {"type": "grammar", "variants": {"openai_lark": grammar}}
    return {"type": "json_schema", "strict": "prefer"} if options.get("strict") else None


def as_reply(output: ToolOutput, content: Sequence[TextPart | ImagePart]) -> ToolReply:
    reply: ToolReply = {
        "content": content,
        "details": output.details,
        "isError": output.is_error,
        "terminate": output.end_run,
    }
    if output.data is not None:
        reply["structuredContent"] = _as_data(output.data)
    if output.usage:
        reply["usage"] = output.usage._completed()
    return reply


def _as_data(value: object) -> object:
    return to_jsonable_python(value, by_alias=True, inf_nan_mode="null")


def _as_output(value: object) -> ToolOutput:
    if isinstance(value, ToolOutput):
        return value
    if isinstance(value, str | TextPart | ImagePart):
        return ToolOutput([value])
    if isinstance(value, list | tuple) and any(isinstance(item, TextPart | ImagePart) for item in value):
        return ToolOutput(value)
    if value is None:
        return ToolOutput("Done.")
    return ToolOutput(json.dumps(to_jsonable_python(value, by_alias=True), ensure_ascii=False))
