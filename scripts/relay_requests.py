"""The relay's model: requests that wait for an answer, and how they are printed."""

import difflib
import json
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from piplug.testing import Answer, Fail, Message, Request


@dataclass
class Exchange:
    number: int
    request: Request
    shown: bool = False
    answer: Answer | None = None
    answered: threading.Event = field(default_factory=threading.Event)

    @property
    def open(self) -> bool:
        return not self.answered.is_set()


class Exchanges:
    """Every request so far. Several are open at once when workers run."""

    def __init__(self) -> None:
        self.all: list[Exchange] = []
        self._lock = threading.Lock()

    def hold(self, request: Request) -> Answer:
        """The scripted model's default: it returns when someone has answered, or Pi has hung up."""
        with self._lock:
            exchange = Exchange(len(self.all) + 1, request)
            self.all.append(exchange)
        while not exchange.answered.wait(0.05):
            if request.abandoned():
                exchange.answered.set()
        return exchange.answer or Fail(400, "Pi hung up.")

    @property
    def open(self) -> list[Exchange]:
        return [exchange for exchange in self.all if exchange.open]

    @property
    def unseen(self) -> list[Exchange]:
        return [exchange for exchange in self.open if not exchange.shown]

    def show_new(self, exchange: Exchange) -> str:
        text = describe(exchange, [other for other in self.all if other.shown])
        exchange.shown = True
        return text


def describe(exchange: Exchange, seen: Sequence[Exchange] = ()) -> str:
    """The request, less what the requests in `seen` have shown."""
    request = exchange.request
    base = max(seen, key=lambda it: (_shared(it.request, request), it.number), default=None)
    start = _shared(base.request, request) if base else 0
    if base is None or not start:
        origin = "a new conversation"
    elif start < len(base.request.messages):
        origin = f"has the first {start} messages of request {base.number}, then these"
    else:
        origin = f"continues request {base.number}"
        # The reply that was typed here needs no echo.
        start += base.answer is not None and [it.role for it in request.messages[start:][:1]] == ["assistant"]
    lines = [f"===== Request {exchange.number} ({request.model}): {origin} ====="]
    if not (base and start and request.system == base.request.system):
        lines += _system(request, seen)
    if not (base and start and request.tools == base.request.tools):
        lines += _tools(request, seen)
    names = {call.id: call.name for message in request.messages for call in message.calls}
    for message in request.messages[start:]:
        lines += _message(message, names)
    return "\n".join(lines)


def _shared(first: Request, second: Request) -> int:
    pairs = zip(first.messages, second.messages, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _system(request: Request, seen: Sequence[Exchange]) -> list[str]:
    whole = ["--- system ---", request.system]
    options = [whole]
    for other in {it.request.system: it for it in reversed(seen)}.values():
        changes = difflib.unified_diff(other.request.system.splitlines(), request.system.splitlines(), n=0)
        lines = [line for line in list(changes)[2:] if not line.startswith("@@")]
        head = f"--- system: as in request {other.number}{', with these lines changed' * bool(lines)} ---"
        options.append([head, *lines])
    return min(options, key=lambda lines: len("".join(lines)))


def _tools(request: Request, seen: Sequence[Exchange]) -> Iterator[str]:
    yield f"--- tools: {', '.join(request.tools) or 'none'} ---"
    for name, tool in request.tools.items():
        if all(other.request.tools.get(name) != tool for other in seen):
            yield f"{name}: {tool.description}\n  {json.dumps(tool.parameters, ensure_ascii=False)}"


def _message(message: Message, names: dict[str, str]) -> Iterator[str]:
    yield (
        f"--- result of {names[message.call_id]} ---" if message.role == "tool" else f"--- {message.role} ---"
    )
    if message.text:
        yield message.text
    for image in message.images:
        yield f"[an image of {len(image):,} bytes]"
    for call in message.calls:
        yield f"[calls {call.name} {json.dumps(call.arguments, ensure_ascii=False)}]"
