"""The cap on workers at once. The rest wait in the order in which they came."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class WorkerLimit:
    def __init__(self, count: int) -> None:
        self._count = count
        self._taken: set[str] = set()
        self._queue: dict[str, asyncio.Event] = {}

    def resize(self, count: int) -> None:
        self._count = count
        self._admit()

    @property
    def taken(self) -> int:
        return len(self._taken)

    def queued(self, handle: str) -> bool:
        return handle in self._queue

    def join(self, handle: str) -> None:
        """Take a free place, or else one in the queue."""
        if handle not in self._taken:
            self._queue.setdefault(handle, asyncio.Event())
            self._admit()

    async def take(self, handle: str) -> None:
        self.join(handle)
        if admitted := self._queue.get(handle):
            await admitted.wait()

    def leave(self, handle: str) -> None:
        self._taken.discard(handle)
        self._queue.pop(handle, None)
        self._admit()

    @asynccontextmanager
    async def lent(self, handle: str) -> AsyncIterator[None]:
        """Give up a place while waiting for another worker, who may need it."""
        self._taken.discard(handle)
        self._admit()
        yield
        await self.take(handle)

    def _admit(self) -> None:
        while self._queue and len(self._taken) < self._count:
            handle = next(iter(self._queue))
            self._taken.add(handle)
            self._queue.pop(handle).set()
