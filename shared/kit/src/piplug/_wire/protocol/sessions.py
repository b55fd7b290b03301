"""What the bridge reports about sessions, their trees and their commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, cast, get_args

from piplug._base.data import Data
from piplug._base.errors import PluginError
from piplug._base.models import Model, ThinkingLevel
from piplug._wire.coding import wire_name
from piplug._wire.protocol.shapes import Delivery, PluginMessage
from piplug.messages import ImagePart, Message, TextPart

IfBusy = Literal["follow_up", "steer"]
"""During a run, whether a message comes after it, or after the current tool calls."""


def delivery(if_busy: IfBusy) -> Delivery:
    if (name := wire_name(if_busy)) not in get_args(Delivery):
        raise PluginError(f'"{if_busy}" is no way to deliver a message. Use "follow_up" or "steer".')
    return cast(Delivery, name)


class Arrival(TypedDict):
    """What the next session starts with."""

    prompt: Sequence[TextPart | ImagePart] | None
    message: PluginMessage | None
    name: str | None
    draft: str | None
    command: str | None
    trusted: bool | None


class TreeEntry(Data):
    """One entry of a session. Entries form a tree, and the conversation is one branch of it."""

    id: str
    parent_id: str | None = None
    type: str
    """Pi's word, such as `message`, `custom`, `custom_message`, `compaction` or `model_change`."""
    time: float
    label: str | None = None
    custom_type: str | None = None
    """The name under which an extension stored it."""
    role: str | None = None
    """Its message's role, if it holds a message."""
    text: str = ""
    """The first 200 characters of its message or summary."""
    message: Message | None = None
    """Only with `full`: the message as it was stored."""
    data: Any = None
    """Only with `full`: an extension's data, a summary's details, or the fields of an entry of Pi's."""


class SavedSession(Data):
    """A session file. `modified` is a time as `time.time()` gives it."""

    file: Path
    id: str
    cwd: Path
    name: str | None = None
    parent: Path | None = None
    """The file of the session that it was started or forked from."""
    modified: float
    message_count: int
    first_message: str


class CommandInfo(Data):
    """A slash command, with the file that it comes from."""

    name: str
    description: str = ""
    source: Literal["extension", "prompt", "skill"]
    path: str


class ScopedModel(Data):
    """A model that the user cycles through, with the thinking level that they tied to it."""

    model: Model
    thinking: ThinkingLevel | None = None


class ProgramResult(Data):
    """How a program ended. A signal gives the `code` 128 plus its number."""

    code: int
    stdout: str
    stderr: str
