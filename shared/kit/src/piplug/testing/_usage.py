"""The token counts that the scripted model reports. A token is about four characters."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from piplug.testing._replies import Reply
from piplug.testing._requests import Request

_IMAGE_TOKENS = 1_000


@dataclass(frozen=True)
class Usage:
    input: int
    """The whole request, with what was cached."""
    output: int
    cached: int = 0
    stored: int = 0
    """What this request added to the cache. Only some APIs report it."""


def text_usage(request: Request, reply: Reply, limit: int | None) -> Usage:
    """Of the text alone, with no cache."""
    asked = len(request.system) + sum(len(message.text) for message in request.messages)
    return Usage(asked // 4 + 1, _output(reply, limit, len(reply.text)))


def request_tokens(request: Request) -> int:
    return sum(tokens for _, tokens in _blocks(request))


class PromptCache:
    """Serves the longest run of tools, system prompt and whole messages that began an earlier request."""

    def __init__(self) -> None:
        self._prefixes: set[int] = set()

    def usage(self, request: Request, reply: Reply, limit: int | None, *, caching: bool) -> Usage:
        contents, sizes = zip(*_blocks(request), strict=True)
        prefixes = [*accumulate(contents, lambda *pair: hash(pair), initial=hash(request.model))][1:]
        total = sum(sizes)
        written = len(reply.text) + sum(len(it.name + json.dumps(it.arguments)) for it in reply.calls)
        if not caching:
            return Usage(total, _output(reply, limit, written))
        cached = sum(size for prefix, size in zip(prefixes, sizes, strict=True) if prefix in self._prefixes)
        self._prefixes.update(prefixes)
        return Usage(total, _output(reply, limit, written), cached, total - cached)


def _blocks(request: Request) -> Iterator[tuple[object, int]]:
    """What a provider reads, in its order, each with its size."""
    tools = json.dumps([[name, it.description, it.parameters] for name, it in request.tools.items()])
    yield tools, len(tools) // 4
    yield request.system, len(request.system) // 4
    for message in request.messages:
        text = message.text + "".join(call.name + json.dumps(call.arguments) for call in message.calls)
        yield (message.role, text, *message.images), len(text) // 4 + 1 + _IMAGE_TOKENS * len(message.images)


def _output(reply: Reply, limit: int | None, characters: int) -> int:
    # Pi reads a length stop short of the limit as a full context: it drops the reply and compacts.
    return reply.output_tokens or (limit if limit and reply.stop == "length" else characters // 4 + 1)
