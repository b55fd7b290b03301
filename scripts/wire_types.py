"""Write the bridge's types from `piplug._wire.protocol`. With `--check`, only say whether they are stale."""

import inspect
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Union, get_args, get_origin, is_typeddict

from pydantic import BaseModel

from piplug import messages
from piplug._base.data import Json
from piplug._base.models import ThinkingLevel
from piplug._install.link import BRIDGE
from piplug._wire import protocol
from piplug._wire.coding import wire_name
from piplug._wire.protocol import shapes
from piplug._wire.protocol.requests import Requests
from piplug._wire.stream import Stream

TARGET = BRIDGE.with_name("protocol.gen.ts")
HEAD = """\
// Written by scripts/wire_types.py from piplug/_wire/protocol. Do not edit.
import type { AssistantMessage, ImageContent, TextContent, Usage } from "@earendil-works/pi-ai";
import type { SessionMessageEntry } from "@earendil-works/pi-coding-agent";

export type Message = SessionMessageEntry["message"];
"""
# Pi's own records keep Pi's own types.
KNOWN: dict[object, str] = {
    messages.TextPart: "TextContent",
    messages.ImagePart: "ImageContent",
    messages.AssistantMessage: "AssistantMessage",
    messages.Usage: "Usage",
    get_args(messages.Message)[0]: "Message",
    Json: "Record<string, unknown>",
    str: "string",
    Path: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    Any: "unknown",
    None: "null",
    NoneType: "null",
}
ALIASES = {value: name for name, value in vars(shapes).items() if get_origin(value) in (Literal, tuple)}
ALIASES[ThinkingLevel] = "ThinkingLevel"


class Types:
    """Names Python's types in TypeScript, and collects the definitions that those names need."""

    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}

    def name(self, hint: Any) -> str:
        if get_origin(hint) in (Annotated, NotRequired):
            return self.name(get_args(hint)[0])
        if hint in KNOWN:
            return KNOWN[hint]
        if hint in ALIASES:
            self.definitions[ALIASES[hint]] = f"export type {ALIASES[hint]} = {self._spell(hint)};"
            return ALIASES[hint]
        if is_typeddict(hint) or (isinstance(hint, type) and issubclass(hint, BaseModel)):
            fields = "".join(f"  {field};\n" for field in self._fields(hint))
            self.definitions[hint.__name__] = f"export interface {hint.__name__} {{\n{fields}}}"
            return str(hint.__name__)
        return self._spell(hint)

    def _spell(self, hint: Any) -> str:
        origin, inner = get_origin(hint), get_args(hint)
        if origin is Literal:
            return " | ".join(map(json.dumps, inner))
        names = list(map(self.name, inner))
        if origin in (Union, UnionType):
            return " | ".join(dict.fromkeys(names))
        if origin in (list, Sequence):
            return f"({names[0]})[]" if " | " in names[0] else f"{names[0]}[]"
        if origin is tuple:
            return f"[{', '.join(names)}]"
        if origin is dict:
            return f"Record<{', '.join(names)}>"
        raise SystemExit(f"{hint} cannot cross the wire. Use a TypedDict, a record or a plain type.")

    def _fields(self, record: Any) -> Iterator[str]:
        if is_typeddict(record):
            for key, hint in record.__annotations__.items():
                yield f"{key}{'?' * (key in record.__optional_keys__)}: {self.name(hint)}"
            return
        for key, field in record.model_fields.items():
            optional = not field.is_required() and not (
                key == "type" and get_origin(field.annotation) is Literal
            )
            yield f"{wire_name(key)}{'?' * optional}: {self.name(field.annotation)}"

    def operation(self, declared: Callable[..., object]) -> str:
        signature = inspect.signature(declared)
        fields, more = [], ""
        for it in signature.parameters.values():
            if it.kind is it.KEYWORD_ONLY:
                fields.append(
                    f"{wire_name(it.name)}{'?' * (it.default is not it.empty)}: {self.name(it.annotation)}"
                )
            elif it.kind is it.VAR_KEYWORD:
                more = f" & {self.name(get_args(it.annotation)[0])}"
        args = f"{{ {'; '.join(fields)} }}{more}" if fields else "Record<never, never>"
        answer, part = signature.return_annotation, "never"
        if get_origin(answer) is Stream:
            part, answer = self.name(get_args(answer)[0]), get_args(answer)[1]
        result = "void" if answer in (None, NoneType) else self.name(answer)
        if result.endswith(" | null"):
            result += " | undefined"
        return f"  {wire_name(declared.__name__)}: {{ args: {args}; result: {result}; part: {part} }};\n"

    def table(self, name: str, summary: str, source: object, module: str) -> str:
        declared = [it for it in vars(source).values() if inspect.isfunction(it) and it.__module__ == module]
        return f"/** {summary} */\nexport interface {name} {{\n{''.join(map(self.operation, declared))}}}"


def generate() -> str:
    types = Types()
    tables = [
        types.table("Operations", "What Python may ask of the bridge.", protocol, protocol.__name__),
        types.table("Requests", "What the bridge may ask of Python.", Requests, Requests.__module__),
    ]
    return (
        "\n\n".join([HEAD.rstrip(), *tables, *(text for _, text in sorted(types.definitions.items()))]) + "\n"
    )


def main() -> int:
    text = generate()
    if "--check" not in sys.argv:
        TARGET.write_bytes(text.encode())
    elif TARGET.read_text("utf-8") != text:
        print(f"{TARGET} is stale. Run `uv run python scripts/wire_types.py`.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
