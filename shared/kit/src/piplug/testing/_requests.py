"""A request to the model, in the same terms whichever API carried it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from piplug.testing._replies import Call


@dataclass(frozen=True)
class Message:
    """One message of a request, in the same form on every provider API."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list, repr=False)
    call_id: str = field(default="", repr=False)
    """The call that a `tool` message answers."""
    signature: str = field(default="", repr=False, compare=False)
    """That of a reply's thinking, if the request holds any."""


@dataclass(frozen=True)
class ToolSchema:
    """A tool, as a request declares it."""

    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    """What Pi sent to the scripted model."""

    model: str
    messages: list[Message]
    system: str = field(repr=False)
    tools: dict[str, ToolSchema] = field(repr=False)
    body: dict[str, Any] = field(repr=False)
    raw: bytes = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    """Names are in lower case."""
    time: float = field(repr=False)
    """`time.perf_counter()` on arrival."""
    abandoned: Callable[[], bool] = field(default=lambda: False, repr=False, compare=False)
    """Whether Pi has hung up. For a scripted function to ask while it waits."""


def objection(messages: list[Message]) -> str | None:
    """Why a real provider would refuse this conversation."""
    unanswered: list[str] = []
    for index, message in enumerate(messages):
        if message.role == "tool":
            if message.call_id not in unanswered:
                return f"Message {index} is a tool result that answers no call."
            unanswered.remove(message.call_id)
            continue
        if unanswered:
            break
        if not (message.text.strip() or message.images or message.calls):
            return f"Message {index} ({message.role}) is empty."
        unanswered = [call.id for call in message.calls]
    if unanswered:
        return f"Tool call {unanswered[0]} has no result."
    if not messages or messages[-1].role == "assistant":
        return "The conversation must end with a user message or a tool result."
    return None
