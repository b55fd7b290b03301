"""What every provider API must be able to read and write."""

import base64
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from piplug.testing._replies import Fail, Reply
from piplug.testing._requests import Message, ToolSchema
from piplug.testing._signatures import prefixes
from piplug.testing._usage import Usage

Json = dict[str, Any]
THINKING_INDEX = 1_000
"""Pi orders a reply's parts as they arrive, so this need only differ from the other parts' indexes."""


@dataclass
class Dialect(ABC):
    """One exchange: reads the request's body, and writes the reply as server-sent events."""

    endpoint: ClassVar[str]
    path: str
    body: Json
    id: str

    def model(self) -> str:
        return str(self.body["model"])

    @abstractmethod
    def output_limit(self) -> int | None: ...

    @abstractmethod
    def system(self) -> str: ...

    @abstractmethod
    def tools(self) -> dict[str, ToolSchema]: ...

    @abstractmethod
    def messages(self) -> Iterator[Message]: ...

    def caches(self) -> bool:
        """Whether the provider would use its prompt cache for this request."""
        return True

    def signature(self) -> str:
        """For thinking that follows this request."""
        return [*prefixes(list(self.messages()))][-1]

    def signature_objection(self, messages: list[Message]) -> str | None:
        """Why the provider would refuse the thinking in these messages."""
        return None

    def overflow(self, tokens: int, window: int) -> str:
        """The provider's words for a request that is too long, by which Pi knows to compact."""
        return f"Your input of {tokens} tokens exceeds the context window of this model, which is {window}."

    def opening(self, reply: Reply, usage: Usage) -> Iterator[str]:
        return iter(())

    @abstractmethod
    def delta(self, text: str) -> str: ...

    @abstractmethod
    def closing(self, reply: Reply, usage: Usage) -> Iterator[str]: ...

    def error(self, failure: Fail) -> Json:
        return {"error": {"code": failure.status, "message": failure.message}}


def data(payload: Json) -> str:
    return f"data: {json.dumps(payload)}\n\n"


def event(type: str, **fields: Any) -> str:
    return f"event: {type}\n{data({'type': type, **fields})}"


def parts(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: str | list[Json] | None) -> str:
    return "\n".join(part["text"] for part in parts(content) if "text" in part)


def image_bytes(encoded: str) -> bytes:
    """From base64, bare or in a data URL."""
    return base64.b64decode(encoded.rpartition(",")[2])
