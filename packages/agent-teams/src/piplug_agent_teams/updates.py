"""Waiting for the team to change."""

import asyncio
from collections.abc import Callable


class Updates:
    def __init__(self) -> None:
        self._next = asyncio.Event()
        self.count = 0

    def announce(self) -> None:
        self.count += 1
        waited_for, self._next = self._next, asyncio.Event()
        waited_for.set()

    async def next(self) -> None:
        await self._next.wait()

    async def after(self, count: int) -> None:
        """Returns at once if there has been a change since `count` was read."""
        await self.until(lambda: self.count != count)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.next()
