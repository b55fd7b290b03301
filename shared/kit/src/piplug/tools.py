"""For plugins that work on Pi's own tools, or add tools later.

Annotate a gate's or a wrapper's call with one of the classes here, and the type checker knows its `input`.
The annotation of a gate or a hook also chooses the tool, so it needs no `tools=`.
"""
# mypy: disable-error-code="assignment"

from typing import TYPE_CHECKING, NotRequired, TypedDict

from piplug._base.operations import Operations
from piplug._plugin.tools import Tool
from piplug._plugin.wrappers import Original
from piplug._wire.protocol.records import Namespace
from piplug.events import ToolCall

__all__ = [
    "BashCall",
    "BashInput",
    "EditCall",
    "EditInput",
    "FindCall",
    "FindInput",
    "GrepCall",
    "GrepInput",
    "LsCall",
    "LsInput",
    "Namespace",
    "Operations",
    "Original",
    "PowerShellCall",
    "ReadCall",
    "ReadInput",
    "TextChange",
    "Tool",
    "WriteCall",
    "WriteInput",
]


class BashInput(TypedDict):
    """The arguments of `bash` and `powershell`. `timeout` is in seconds."""

    command: str
    timeout: NotRequired[float]


class ReadInput(TypedDict):
    """The arguments of `read`. `offset` and `limit` count lines, from 1."""

    path: str
    offset: NotRequired[float]
    limit: NotRequired[float]


class WriteInput(TypedDict):
    """The arguments of `write`."""

    path: str
    content: str


class TextChange(TypedDict):
    """One of the changes that `edit` makes."""

    oldText: str
    newText: str


class EditInput(TypedDict):
    """The arguments of `edit`."""

    path: str
    edits: list[TextChange]


class GrepInput(TypedDict):
    """The arguments of `grep`."""

    pattern: str
    path: NotRequired[str]
    glob: NotRequired[str]
    ignoreCase: NotRequired[bool]
    literal: NotRequired[bool]
    context: NotRequired[float]
    limit: NotRequired[float]


class FindInput(TypedDict):
    """The arguments of `find`."""

    pattern: str
    path: NotRequired[str]
    limit: NotRequired[float]


class LsInput(TypedDict):
    """The arguments of `ls`."""

    path: NotRequired[str]
    limit: NotRequired[float]


# Only the type checker sees the narrower `input`. Pydantic would drop the keys that a newer Pi adds.


class BashCall(ToolCall):
    """A call of `bash`."""

    only_tool = "bash"
    if TYPE_CHECKING:
        input: BashInput


class PowerShellCall(ToolCall):
    """A call of `powershell`."""

    only_tool = "powershell"
    if TYPE_CHECKING:
        input: BashInput


class ReadCall(ToolCall):
    """A call of `read`."""

    only_tool = "read"
    if TYPE_CHECKING:
        input: ReadInput


class WriteCall(ToolCall):
    """A call of `write`."""

    only_tool = "write"
    if TYPE_CHECKING:
        input: WriteInput


class EditCall(ToolCall):
    """A call of `edit`."""

    only_tool = "edit"
    if TYPE_CHECKING:
        input: EditInput


class GrepCall(ToolCall):
    """A call of `grep`."""

    only_tool = "grep"
    if TYPE_CHECKING:
        input: GrepInput


class FindCall(ToolCall):
    """A call of `find`."""

    only_tool = "find"
    if TYPE_CHECKING:
        input: FindInput


class LsCall(ToolCall):
    """A call of `ls`."""

    only_tool = "ls"
    if TYPE_CHECKING:
        input: LsInput
