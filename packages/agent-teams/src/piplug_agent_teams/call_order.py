"""The calls of one reply take effect in the order in which they were written, though Pi runs them at once."""

import asyncio

from piplug import Session


class CallOrder:
    def __init__(self) -> None:
        self._unfinished: dict[Session, asyncio.Event] = {}
        """By the `pi` of each call, which is its own."""

    async def wait(self, pi: Session) -> None:
        earlier = [done for other, done in self._unfinished.items() if other.batch == pi.batch]
        self._unfinished[pi] = asyncio.Event()
        for done in earlier:
            await done.wait()

    def finish(self, pi: Session) -> None:
        """The next call may begin, even if this one has more to wait for."""
        if done := self._unfinished.pop(pi, None):
            done.set()
