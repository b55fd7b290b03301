"""One session's light: it follows the session's state, off the event loop and without holding Pi up."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, Field

from piplug import Memory, PluginError, Session, Settings
from piplug_keyboard.devices import STATE_FILE, find_boards, load_hid, shared_folder
from piplug_keyboard.reports import Report
from piplug_keyboard.requests import Request, request_for
from piplug_keyboard.settings import KeyboardSettings
from piplug_keyboard.states import Activity, State

if TYPE_CHECKING:
    from piplug_keyboard.writer import Writer

T = TypeVar("T")
_BLINKS = 4
_HALF_BLINK = 0.18
_TEST_SECONDS = 1.5


class Warned(BaseModel):
    problems: list[str] = Field(default_factory=list)


class Indicator:
    def __init__(self, settings: Settings[KeyboardSettings], warned: Memory[Warned]) -> None:
        self.activity = Activity()
        self.in_own_menu = False
        self._connected = False
        self._testing: State | None = None
        self._one_test = asyncio.Lock()
        self._settings = settings
        self._warned = warned
        self._changed = asyncio.Event()
        self._follower: asyncio.Task[None] | None = None
        self._key_waiter: asyncio.Task[None] | None = None
        self._work_watcher: asyncio.Task[None] | None = None

    async def connect(self, pi: Session) -> bool:
        """Look for a keyboard, and say whether there is one to keep informed."""
        settings = self._settings.get(pi)
        if not settings.enabled:
            self._connected, self.activity = False, Activity()
        elif not self._connected:  # one that was seen once may be plugged in again
            boards = await _on_device_thread(lambda: find_boards(load_hid()))
            self._connected = any(board.matches(settings.device) for board in boards)
            self.activity.running = self._connected and not await pi.is_idle()
        if self._connected:
            self.activity.background = pi.background.busy
            self._work_watcher = self._work_watcher or pi.start_task(self._watch_work(pi))
        # A Pi that crashed may have left its colour behind.
        if self._connected or (shared_folder() / STATE_FILE).exists():
            self._update(pi)
        return self._connected

    @contextmanager
    def changing(self, pi: Session) -> Iterator[Activity]:
        yield self.activity
        self._update(pi)

    async def test(self, pi: Session, states: Sequence[State]) -> None:
        async with self._one_test:
            try:
                for state in states:
                    self._testing = state
                    report = await self.survey(pi)
                    if not report.lit:
                        await pi.ui.notify(f"Nothing was shown.\n{report.details}", "warning")
                        return
                    await pi.ui.notify(f"The keyboard is showing {report.state}.")
                    await asyncio.sleep(_TEST_SECONDS)
            finally:
                self._testing = None
                self._changed.set()
        await pi.ui.notify(f"The keyboard showed {', '.join(states)}.")

    def _update(self, pi: Session) -> None:
        self._changed.set()
        if not self._follower or self._follower.done():
            self._follower = pi.start_task(self._follow(pi))
        if self.activity.unseen and not self._key_waiter:
            self._key_waiter = pi.start_task(self._clear_on_key(pi))
        elif not self.activity.unseen and self._key_waiter:
            self._key_waiter.cancel()
            self._key_waiter = None

    async def survey(self, pi: Session) -> Report:
        """Show the state now, and say how each keyboard took it."""
        request, wanted = self._request(pi), self._settings.get(pi).device
        self._update(pi)  # whatever is shown has to be taken back in the end
        return await _on_device_thread(lambda: self._writer.show(request, survey=wanted))

    @cached_property
    def _writer(self) -> "Writer":
        from piplug_keyboard.writer import Writer  # with no keyboard, its imports are never paid for

        return Writer(load_hid(), shared_folder())

    def _request(self, pi: Session) -> Request | None:
        settings = self._settings.get(pi)
        if self._testing:
            return request_for(self._testing, settings, is_test=True)
        return request_for(self.activity.state, settings) if settings.enabled and self._connected else None

    async def _follow(self, pi: Session) -> None:
        """It is cancelled however the session ends, even if Pi is killed."""
        last, flips = None, 0
        try:
            while True:
                self._changed.clear()
                if (request := self._request(pi)) != last:
                    last, flips = request, 2 * _BLINKS if request and request.state.blinks else 0
                await self._show(pi, request.dimmed() if request and flips % 2 else request)
                try:
                    async with asyncio.timeout(_HALF_BLINK if flips else None):
                        await self._changed.wait()
                except TimeoutError:
                    flips -= 1
        finally:
            with suppress(PluginError):
                await _on_device_thread(lambda: self._writer.show(None))

    async def _show(self, pi: Session, request: Request | None) -> None:
        try:
            warnings = (await _on_device_thread(lambda: self._writer.show(request))).warnings
        except PluginError as error:
            warnings = [str(error)]
        for problem in warnings if request else ():
            known = (await self._warned.get(pi)).problems
            if problem not in known:
                await self._warned.set(pi, Warned(problems=[*known, problem]))
                await pi.ui.notify(problem, "warning")

    async def _watch_work(self, pi: Session) -> None:
        while True:
            if self._connected and self.activity.background != pi.background.busy:
                with self.changing(pi) as activity:
                    activity.background = pi.background.busy
            await pi.background.changed()

    async def _clear_on_key(self, pi: Session) -> None:
        await pi.ui.wait_for_key()
        with self.changing(pi) as activity:
            self._key_waiter = activity.unseen = None


async def _on_device_thread(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_device_thread(), work)


@cache
def _device_thread() -> ThreadPoolExecutor:
    """One for the whole process: writes keep their order, and hidapi is not safe across threads."""
    return ThreadPoolExecutor(1, "keyboard")
