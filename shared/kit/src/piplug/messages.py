"""The messages and entries of a Pi session."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from piplug._base.data import Data

__all__ = [
    "AssistantMessage",
    "BashMessage",
    "CallPart",
    "Content",
    "Cost",
    "CustomMessage",
    "Entry",
    "ImagePart",
    "ImageRef",
    "Message",
    "OtherMessage",
    "Part",
    "Replacement",
    "SummaryMessage",
    "TextPart",
    "ThinkingPart",
    "ToolResultMessage",
    "Usage",
    "UserMessage",
    "parts",
]


class TextPart(Data):
    """Text in a message."""

    type: Literal["text"] = "text"
    text: str


class ImagePart(Data):
    """An image in a message."""

    type: Literal["image"] = "image"
    data: str = Field(repr=False, description="Base64.")
    mime_type: str


class ImageRef(Data):
    """An image of the session's. Its bytes stay in Pi."""

    type: Literal["imageRef"] = "imageRef"
    id: str = Field(description="The SHA-256 of its bytes, in hexadecimal.")


class ThinkingPart(Data):
    """The model's reasoning in a reply."""

    type: Literal["thinking"] = "thinking"
    thinking: str


class CallPart(Data):
    """A tool call in a reply."""

    type: Literal["toolCall"] = "toolCall"
    id: str
    name: str
    arguments: dict[str, Any]


Content = str | Sequence[str | TextPart | ImagePart]
"""What a plugin may give wherever Pi takes text and images."""
Part = str | TextPart | ImagePart | ImageRef
"""A piece of a request to a model, which may also point to an image of the session's."""
Replacement = str | Sequence[str | TextPart | ImagePart | ThinkingPart | CallPart]
"""What may stand in for a message's content. Only a reply can hold thinking and calls."""
_P = TypeVar("_P", bound=Data)


def parts(content: str | Sequence[str | _P]) -> list[TextPart | _P]:
    """`content` as a list, with each string made a `TextPart`."""
    items = [content] if isinstance(content, str) else content
    return [TextPart(text=item) if isinstance(item, str) else item for item in items]


class Cost(Data):
    """Dollars."""

    total: float = 0


class Usage(Data):
    """The tokens of one request and its reply. `input` leaves out the cached ones."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: Cost = Field(default_factory=Cost)

    def _completed(self) -> "Usage":
        """With the fields that Pi adds up besides these."""
        kinds = dict.fromkeys(["input", "output", "cacheRead", "cacheWrite"], 0)
        given = self.model_dump(by_alias=True)
        total = {"totalTokens": sum(given[kind] for kind in kinds)}
        return Usage.model_validate(total | given | {"cost": kinds | given["cost"]})


_QUESTION = re.compile(r"[?\uff1f\u061f][\s*_`\"')]*$")
_OPTION = re.compile(r"\s*(?:[-*+•]|\**\w[.)])\**\s")


class _WithContent(Data):
    content: str | Sequence[TextPart | ImagePart | ThinkingPart | CallPart]

    @property
    def text(self) -> str:
        """The text parts, one after another."""
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.content if isinstance(part, TextPart))

    @property
    def is_question(self) -> bool:
        """Whether the text ends in a question, or in a question and a list of answers to choose from."""
        for line in reversed(self.text.strip().splitlines()):
            if _QUESTION.search(line):
                return True
            if line.strip() and not _OPTION.match(line):
                return False
        return False


class UserMessage(_WithContent):
    """What the user sent."""

    role: Literal["user"] = "user"
    content: str | list[TextPart | ImagePart]


class AssistantMessage(_WithContent):
    """A reply of the model's."""

    role: Literal["assistant"] = "assistant"
    content: list[TextPart | ThinkingPart | CallPart]
    provider: str
    model: str
    usage: Usage
    stop_reason: Literal["pending", "stop", "length", "toolUse", "error", "aborted", "deferred"]
    error_message: str | None = None

    @property
    def calls(self) -> list[CallPart]:
        """The tool calls in it."""
        return [part for part in self.content if isinstance(part, CallPart)]


class ToolResultMessage(_WithContent):
    """What a tool returned. The model reads `content` and not `details`."""

    role: Literal["toolResult"] = "toolResult"
    content: list[TextPart | ImagePart]
    tool_call_id: str
    tool_name: str
    is_error: bool
    details: Any = None


class CustomMessage(_WithContent):
    """From an extension. The model reads it as a user message."""

    role: Literal["custom"] = "custom"
    content: str | list[TextPart | ImagePart]
    custom_type: str
    display: bool
    details: Any = None


class BashMessage(Data):
    """A `!` command of the user's."""

    role: Literal["bashExecution"] = "bashExecution"
    command: str
    output: str
    exit_code: int | None = None
    exclude_from_context: bool | None = None


class SummaryMessage(Data):
    """A summary that stands for compacted messages, or for a branch that was left."""

    role: Literal["compactionSummary", "branchSummary"]
    summary: str


class OtherMessage(Data):
    """A system message, or a kind that this version does not know."""

    role: str


_Known = UserMessage | AssistantMessage | ToolResultMessage | CustomMessage | BashMessage | SummaryMessage
Message = Annotated[
    Annotated[_Known, Field(discriminator="role")] | OtherMessage, Field(union_mode="left_to_right")
]


class Entry(Data):
    """A message, with the id of the session entry that holds it."""

    id: str
    message: Message
