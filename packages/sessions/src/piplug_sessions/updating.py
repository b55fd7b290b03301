"""Keeping the index current from inside Pi. Anything but a little work goes to another process."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from piplug import PluginError, Session
from piplug_sessions.places import Places

T = TypeVar("T")
_SMALL_BYTES = 1 << 20
_QUIET_SECONDS = 2


class Updater:
    def __init__(self) -> None:
        self.percent: int | None = None
        """How far the other process is, while one runs."""
        self._task: asyncio.Task[None] | None = None
        self._failure: str | None = None
        self._changed = asyncio.Event()

    async def at_start(self, pi: Session) -> None:
        """A failure is kept quiet here. It is met again, and shown, when the index is used."""
        places = Places.of(pi)
        if await asyncio.to_thread(_needs_work, places):
            await asyncio.sleep(_QUIET_SECONDS)  # Pi has the cores to itself while it starts
            if self._task is None:
                self._start(pi, places)

    async def refresh(self, pi: Session) -> None:
        """Return when the index is current, or another process has begun to make it so."""
        from piplug_sessions.indexing import update_if_small

        places = Places.of(pi)
        if self.percent is None:
            self._failure = None
            if not await asyncio.to_thread(update_if_small, places, _SMALL_BYTES):
                self._start(pi, places)

    async def next_change(self) -> None:
        """Wait for the other process to get further or to end."""
        await self._changed.wait()
        if self._failure:
            raise PluginError(self._failure)

    async def finish(self, pi: Session, seconds: float | None = None) -> None:
        """Wait until the index is current, or for so long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                # A process that was running already has not seen the newest changes.
                for _ in range(1 if self.percent is None else 2):
                    await self.refresh(pi)
                    while self.percent is not None:
                        await self.next_change()

    async def read(self, pi: Session, reader: Callable[[Places], T], seconds: float | None = None) -> T:
        """Run `reader` in a thread. If it finds the index damaged, wait for a new one and run it again."""
        from piplug_sessions.index import DamagedError

        try:
            return await asyncio.to_thread(reader, Places.of(pi))
        except DamagedError:
            await self.finish(pi, seconds)
            return await asyncio.to_thread(reader, Places.of(pi))

    def _start(self, pi: Session, places: Places) -> None:
        if self.percent is None:
            self.percent = 0
            self._task = pi.start_task(self._run(places))

    def _tell(self, percent: int | None) -> None:
        self.percent = percent
        self._changed.set()
        self._changed = asyncio.Event()

    async def _run(self, places: Places) -> None:
        process = None
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-E", "-m", "piplug_sessions.indexing"),
                *(places.agent_dir, *places.others),
                stdin=asyncio.subprocess.PIPE,  # it ends when this is closed, even if Pi is killed
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
            )
            assert process.stdout
            said = "its process was ended"
            async for line in process.stdout:
                if line.strip().isdigit():
                    self._tell(int(line))
                else:
                    said = line.decode(errors="replace").strip()
            if await process.wait():
                self._failure = f"The sessions could not be indexed: {said}"
        finally:
            if process and process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()  # what it has committed stays
            self._tell(None)


def _needs_work(places: Places) -> bool:
    """A few small sessions are read in no time when they are first needed."""
    if any(places.cache.glob("*.db")):
        return True
    return sum(it.st_size for it in places.session_files().values()) > _SMALL_BYTES
