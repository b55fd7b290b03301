"""An answer that comes in parts."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, cast

Part = TypeVar("Part")
Answer = TypeVar("Answer")
T = TypeVar("T")
_END = object()


class Stream(Generic[Part, Answer]):
    """Iterate for the parts, then await `answer()`. Leaving `with` cancels the request if it still runs."""

    def __init__(self, answer: asyncio.Future[Any], read_answer: Callable[[Any], Answer]) -> None:
        self._answer = answer
        self._read_answer = read_answer
        self._readers: list[Callable[[Any], Any]] = []
        self._parts: asyncio.Queue[object] = asyncio.Queue()
        self.on_end(lambda: self._parts.put_nowait(_END))

    def receive(self, part: object) -> None:
        try:
            for read in self._readers:
                part = read(part)
        except Exception as error:
            part = error
        self._parts.put_nowait(part)

    def map(self, read: Callable[[Part], T]) -> "Stream[T, Answer]":
        """Convert each part the moment that it arrives, however late it is taken."""
        self._readers.append(read)
        return cast(Stream[T, Answer], self)

    def on_end(self, callback: Callable[[], object]) -> None:
        self._answer.add_done_callback(lambda _: callback())

    async def answer(self) -> Answer:
        return self._read_answer(await self._answer)

    def close(self) -> None:
        if not self._answer.cancel() and not self._answer.cancelled():
            self._answer.exception()  # whoever closes it has no use for its failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Part:
        part = await self._parts.get()
        if part is _END:
            self._parts.put_nowait(_END)
            raise (None if self._answer.cancelled() else self._answer.exception()) or StopAsyncIteration
        if isinstance(part, Exception):
            raise part
        return cast(Part, part)
