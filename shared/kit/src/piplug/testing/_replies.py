"""What a scripted model can be told to answer."""

import threading
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal


@dataclass(init=False)
class Call:
    """A tool call: `Call("read", path="a.txt")`. Two are equal when name and arguments are."""

    name: str
    arguments: dict[str, Any]
    id: str = field(compare=False, repr=False)

    def __init__(self, name: str, /, **arguments: Any) -> None:
        self.name = name
        self.arguments = arguments
        self.id = ""

    def with_id(self, id: str) -> "Call":
        """A copy of the call, under this id."""
        call = Call(self.name, **self.arguments)
        call.id = id
        return call


@dataclass(frozen=True)
class Reply:
    """Text, then tool calls, and how they are streamed."""

    text: str = ""
    _: KW_ONLY
    calls: Sequence[Call] = ()
    thinking: str = ""
    """Signed, on every API but chat completions. The model checks the signature in each later request."""
    stop: Literal["stop", "length"] = "stop"
    output_tokens: int | None = None
    """The count to report. By default it follows the text, or is the request's limit for a length stop."""
    chunk: int | None = None
    """Characters in each piece of the stream. By default the text is one piece."""
    delay: float = 0
    """Seconds before each piece."""
    hold: threading.Event | None = None
    """Stall after the text until this is set, or the client leaves."""
    hang: bool = False
    """Stall after the text until the client leaves."""

    def pieces(self) -> list[str]:
        """The text, in the chunks in which it is streamed."""
        size = self.chunk or len(self.text) or 1
        return [self.text[start : start + size] for start in range(0, len(self.text), size)]


@dataclass(frozen=True)
class Fail:
    """An HTTP error. Pi retries 429 and 5xx by itself, and each retry takes the next reply."""

    status: int = 400
    message: str = "Scripted failure."


Answer = str | Call | Sequence[Call] | Reply | Fail


def as_reply(answer: Answer) -> Reply | Fail:
    if isinstance(answer, Reply | Fail):
        return answer
    if isinstance(answer, str):
        return Reply(answer)
    return Reply(calls=[answer] if isinstance(answer, Call) else list(answer))
