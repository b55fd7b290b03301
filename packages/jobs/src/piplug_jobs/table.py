"""A session's jobs, as the supervisor last listed them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from piplug import Memory, PluginError, Session
from piplug_jobs.connection import Connection
from piplug_jobs.records import Address
from piplug_jobs.supervisor.protocol import Request, Status

R = TypeVar("R")


class Table:
    def __init__(self, pi: Session, memory: Memory[Address], changed: Callable[[], None]) -> None:
        self.jobs: list[Status] = []
        self.lost: list[Status] = []
        """Those that were running when the supervisor died."""
        self._pi = pi
        self._memory = memory
        self._on_change = changed
        self._connection: Connection | None = None
        self._opening = asyncio.Lock()
        self._changed = asyncio.Event()

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    async def open(self) -> None:
        async with self._opening:
            if not self._connection:
                self._adopt(connection := await Connection.launch())
                await self._memory.set(self._pi, connection.address)

    async def reopen(self) -> None:
        """Take over the jobs of the host before this one, if they are still there."""
        if (address := await self._memory.get(self._pi)).folder:
            with suppress(OSError):
                self._adopt(await Connection.reopen(address))
                await self._changed.wait()

    def _adopt(self, connection: Connection) -> None:
        async def listen() -> None:
            await connection.listen(self._update)
            self._connection = None
            self.lost += [it for it in self.jobs if it.is_running]
            self._update([])

        self._connection = connection
        self._pi.start_task(listen())

    def _update(self, jobs: list[Status]) -> None:
        self.jobs = jobs
        self._on_change()
        self.wake()

    def wake(self) -> None:
        """Have those who wait look at their conditions again."""
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()

    async def changed(self) -> None:
        await self._changed.wait()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.changed()

    async def ask(self, request: Request[R]) -> R:
        if not self._connection:
            raise PluginError("The jobs have ended.")
        return await self._connection.ask(request)

    def get(self, id: int) -> Status:
        if job := next((it for it in self.jobs if it.id == id), None):
            return job
        raise PluginError("The job has ended, and its log is gone.")

    def of(self, pi: Session) -> list[Status]:
        """An agent has only its own. Of several with one name, the newest counts."""
        owner = pi.child.id if pi.child else ""
        return list({it.spec.name: it for it in self.jobs if it.spec.owner == owner}.values())
