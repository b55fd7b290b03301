"""The short forms of calls and results. Each names its file or command, and the id that recalls it."""

import json
from typing import Any

from piplug import one_line
from piplug.messages import CallPart
from piplug_lean.keeping import command_of, path_of
from piplug_lean.prompts import placeholder

ID_LENGTH = 8
_NAME, _SHORT_NAME = 60, 24
_LONG_ARGUMENT = 400


def subject(call: CallPart, length: int = _NAME) -> str:
    """What a call was about, in a few words."""
    if path := path_of(call):
        path = one_line(path)
        return path if len(path) <= 2 * _NAME else f"…{path[-2 * _NAME :]}"
    texts = [it for it in call.arguments.values() if isinstance(it, str)]
    said = command_of(call) or " ".join([call.name, *texts])
    if said.startswith("cd ") and "&& " in said:
        said = said.partition("&& ")[2]
    said = one_line(said[: 4 * _NAME])
    return f"`{said if len(said) <= length else said[:length] + '…'}`"


def result_gap(call: CallPart, id: str) -> str:
    """The call stands right before it, so a short name is enough."""
    if not (path := path_of(call)):
        return placeholder(subject(call, _SHORT_NAME), id)
    name = one_line(path.replace("\\", "/").rpartition("/")[2])[-_NAME:]
    return placeholder(name if call.name == "read" else f"{call.name} of {name}", id)


def replacements_of(call: CallPart) -> list[dict[str, Any]]:
    """An edit's pairs of old and new text, in the forms that Pi accepts."""
    edits = call.arguments.get("edits", [call.arguments])
    if isinstance(edits, str):
        try:
            edits = json.loads(edits)
        except ValueError:
            return []
    return [it for it in edits if isinstance(it, dict)] if isinstance(edits, list) else []


def without_old_text(call: CallPart, id: str) -> dict[str, Any]:
    """An edit's arguments with only what it put into the file."""
    gap = placeholder("old text", id)
    edits = [
        {**it, "oldText": gap} if len(str(it.get("oldText"))) > len(gap) else it
        for it in replacements_of(call)
    ]
    return {"path": call.arguments["path"], "edits": edits} if edits else call.arguments


def without_text(call: CallPart, id: str) -> dict[str, Any]:
    """A call's arguments with placeholders for the long texts."""
    if call.name == "edit" and path_of(call):
        # Its placeholder is in the result, where no model takes it for a way to write an edit.
        return {"path": call.arguments["path"], "edits": []}

    def short(name: str, value: Any) -> Any:
        if not isinstance(value, str) or len(value) <= _LONG_ARGUMENT or name == "path":
            return value
        start = value.partition("\n")[0][: 2 * _NAME] + " " if name == "command" else ""
        return start + placeholder("text", id)

    return {name: short(name, value) for name, value in call.arguments.items()}
