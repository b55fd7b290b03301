"""What a model in Python is asked, what it may yield, and how that reaches Pi."""

import asyncio
import inspect
import time
import uuid
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from contextlib import aclosing, closing
from dataclasses import dataclass, field
from typing import Any, Never

from pydantic import Field, SecretStr

from piplug._base.data import Data, Json
from piplug._base.errors import PluginError
from piplug._base.handlers import Handler, invoke
from piplug._base.models import ThinkingLevel
from piplug._base.threads import on_loop
from piplug._session.session import Session
from piplug._wire import protocol
from piplug.messages import Message, Usage, UserMessage

_LONGEST_HOLD = 0.005
_MOST_AHEAD = 10_000


class ToolSpec(Data):
    """A tool that the model may call. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: Json


class Request(Data):
    """What Pi asks of a model. Failed replies are left out, and every tool call has its result."""

    model: str
    """The model's id, without the provider."""
    system: str
    messages: list[Message]
    """Only `UserMessage`, `AssistantMessage` and `ToolResultMessage`."""
    tools: list[ToolSpec]
    thinking: ThinkingLevel = "off"
    max_tokens: int
    temperature: float | None = None
    session_id: str | None = None
    """The same for requests that extend one conversation."""
    key: SecretStr | None = None
    """From the provider's variable or its login; None if it declares neither."""
    login_data: Json = Field(default_factory=dict)
    """The `data` of the login's `Credential`."""

    @property
    def prompt(self) -> str:
        """The text of the latest user message."""
        return next((it.text for it in reversed(self.messages) if isinstance(it, UserMessage)), "")


@dataclass(frozen=True)
class Thinking:
    """A piece of reasoning. A `signature` ends the block, and comes back with it as `thinkingSignature`."""

    text: str
    signature: str | None = None


@dataclass(frozen=True)
class Call:
    """A whole tool call. Pi runs the calls once the reply has ended."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:24]}")


@dataclass(frozen=True)
class Truncated:
    """The reply stopped at the limit of tokens."""


Piece = str | Thinking | Call | Usage | Truncated
"""What a model may yield. Of several `Usage`s the last counts."""


class TryAgainError(PluginError):
    """A passing failure, such as a busy server. Pi repeats the request as its retry settings say."""

    def __str__(self) -> str:
        return f"Service unavailable. {super().__str__()}".strip()  # Pi decides by the words


class ContextFullError(PluginError):
    """The request is too long for the model. Pi compacts the conversation and asks again."""

    def __str__(self) -> str:
        return f"Context length exceeded. {super().__str__()}".strip()  # Pi decides by the words


class _Sender:
    """Pieces that come faster than Pi could draw them travel together, and none waits for the next."""

    def __init__(self, post: Callable[[list[Json]], None]) -> None:
        self._post = post
        self._held: list[Json] = []
        self._sent = 0.0

    def add(self, piece: object) -> bool:
        """Returns whether it is time to let other tasks run."""
        if piece == "":
            return False
        if not self._held:
            asyncio.get_running_loop().call_soon(self.flush)
        if isinstance(piece, str) and self._held and self._held[-1]["type"] == "text":
            self._held[-1]["text"] += piece
        else:
            self._held.append(_for_pi(piece))
        return not isinstance(piece, str | Thinking) or time.monotonic() - self._sent > _LONGEST_HOLD

    def flush(self) -> None:
        held, self._held = self._held, []
        if held:
            self._post(held)
            self._sent = time.monotonic()


def _for_pi(piece: object) -> Json:
    match piece:
        case str():
            return {"type": "text", "text": piece}
        case Thinking(text, signature):
            return {"type": "thinking", "text": text, "signature": signature}
        case Call(name, Mapping() as arguments, id):
            return {"type": "toolCall", "id": id, "name": name, "arguments": dict(arguments)}
        case Call(name):
            raise PluginError(
                f"The arguments of the call to {name} must be a mapping. Parse JSON text first."
            )
        case Usage():
            return {"type": "usage", "usage": piece}
        case Truncated():
            return {"type": "truncated"}
    raise PluginError(f"A model yields str, Thinking, Call, Usage or Truncated, not {type(piece).__name__}.")


async def _from_thread(pi: Session, pieces: Generator[object, Never, object]) -> AsyncGenerator[object, None]:
    """The thread runs ahead, and wakes the event loop only when that has taken all the pieces."""
    loop, arrived = asyncio.get_running_loop(), asyncio.Event()
    ready: deque[object] = deque()

    def drain() -> None:
        with closing(pieces):
            for piece in pieces:
                if pi.cancelled:
                    return
                ready.append(piece)
                if len(ready) == 1:
                    loop.call_soon_threadsafe(arrived.set)
                elif len(ready) > _MOST_AHEAD:
                    on_loop(arrived.set)

    draining = asyncio.create_task(invoke(drain))
    draining.add_done_callback(lambda _: arrived.set())
    try:
        while ready or not draining.done():
            if ready:
                yield ready.popleft()
            else:
                await arrived.wait()
                arrived.clear()
        draining.result()
    finally:
        draining.cancel()


async def stream_reply(pi: Session, reply: Handler, request: Request, stream: str) -> None:
    """Run the generator to its end. A plain one gets a thread, as other handlers do."""
    connection = pi._connection
    sender = _Sender(
        lambda pieces: connection.channel.post(
            connection.number, protocol.reply_pieces, id=stream, pieces=pieces
        )
    )

    pieces = reply(pi, request)
    try:
        async with aclosing(_from_thread(pi, pieces) if inspect.isgenerator(pieces) else pieces) as source:
            async for piece in source:
                if sender.add(piece):
                    sender.flush()
                    await asyncio.sleep(0)  # a generator that never awaits could not be cancelled
    finally:
        sender.flush()
