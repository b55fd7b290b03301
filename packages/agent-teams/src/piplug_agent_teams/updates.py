"""Waiting for the team to change."""

import asyncio
from collections.abc import Callable


class Updates:
    def __init__(self) -> None:
        self._next = asyncio.Event()

    def announce(self) -> None:
        waited_for, self._next = self._next, asyncio.Event()
        waited_for.set()

    async def next(self) -> None:
        await self._next.wait()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.next()
