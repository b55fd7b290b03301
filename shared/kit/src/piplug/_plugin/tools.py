"""Tools that the model calls."""

import inspect
import json
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from piplug._base.data import Json, explain
from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, check_name, invoke
from piplug._base.setup import Setup
from piplug._plugin.output import fit_output
from piplug._plugin.schema import arguments_model, compact_schema, read_docstring, without_blank_objects
from piplug._session.session import Session
from piplug._wire.protocol.shapes import ToolReply
from piplug.messages import Content, ImagePart, TextPart, parts
from piplug.views._rows import ToolView


@dataclass(frozen=True)
class ToolOutput:
    """For a tool with more to return than one value. The model sees `content` and not `details`."""

    content: Content
    _: KW_ONLY
    details: Any = None
    is_error: bool = False
    end_run: bool = False


class Tool:
    def __init__(
        self,
        function: Handler,
        name: str | None,
        *,
        read_only: bool,
        contained: bool,
        leader_only: bool,
        sequential: bool,
        view: ToolView | None,
        when: Callable[[Setup], bool] | None = None,
    ) -> None:
        self.name = check_name(
            "tool", name or function.__name__, r"[A-Za-z_][A-Za-z0-9_-]{0,63}", "A-Z a-z 0-9 _ -"
        )
        self.description, notes = read_docstring(function)
        if not self.description:
            raise PluginError(
                f"The tool {self.name} needs a docstring: it is all that the model knows of it."
            )
        first = next(iter(inspect.signature(function).parameters.values()), None)
        if first is None or not (first.name == "pi" or "Session" in str(first.annotation)):
            raise PluginError(f"The first parameter of the tool {self.name} must be `pi: Session`.")
        self._function = function
        self.interruptible = inspect.iscoroutinefunction(function)
        self._arguments = arguments_model(function, notes)
        self.schema = compact_schema(self._arguments)
        self.read_only = read_only
        self.sequential = sequential
        self.contained = contained
        self._leader_only = leader_only
        self.view = view
        self.when = when

    async def run(self, pi: Session, given: Json) -> ToolReply:
        if self._leader_only and pi.is_child:
            raise PluginError(f"Only the main session may use {self.name}.")
        try:
            arguments = without_blank_objects(self._arguments.model_validate(given))
        except ValidationError as error:
            raise PluginError(f"Invalid arguments: {explain(error)}") from None
        named = {
            str(field.alias): getattr(arguments, key) for key, field in self._arguments.model_fields.items()
        }
        output = _as_output(await invoke(self._function, pi, **named))
        return {
            "content": fit_output(parts(output.content)),
            "details": output.details,
            "isError": output.is_error,
            "terminate": output.end_run,
        }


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
