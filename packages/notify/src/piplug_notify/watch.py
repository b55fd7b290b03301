"""When a notification is due."""

import asyncio
import time
from dataclasses import dataclass

from piplug import Session, Settings
from piplug_notify.delivery import announce, route_for
from piplug_notify.settings import NotifySettings

GRACE = 0.4
"""Seconds in which a plugin may answer the end of a run with another run, or with a dialog."""
PRESENT = 1.0
"""Seconds after a key press in which the user is taken to see a dialog open."""


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(round(seconds), 1), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes}m" if hours else f"{minutes}m {rest}s" if minutes else f"{rest}s"


@dataclass
class Watch:
    """Its methods never wait, so that it sees Pi's events in their order."""

    settings: Settings[NotifySettings]
    failed: bool = False
    _began: float | None = None
    """When the work started that the user has not yet heard the end of."""
    _ending: asyncio.Task[None] | None = None
    _asking: asyncio.Task[None] | None = None
    _listening: asyncio.Task[None] | None = None
    _present: bool = False

    def run_starts(self, pi: Session) -> None:
        if pi.mode == "tui" and not self._listening:
            self._listening = pi.start_task(self._notice_keys(pi))
        if self._ending:
            self._ending.cancel()
        self.failed = False
        self._began = self._began or time.monotonic()

    def run_settles(self, pi: Session, *, aborted: bool) -> None:
        # While background work goes on, a menu that the user opens must still be told from a question.
        if aborted or not pi.background.busy:
            self._stop_listening()
        if aborted or pi.mode != "tui":
            self._began = None
            self.dialog_closes()
        elif self._began:
            self._ending = pi.start_task(self._tell_end(pi, time.monotonic() - self._began))

    def dialog_opens(self, pi: Session) -> None:
        if pi.mode == "tui":
            self._asking = pi.start_task(self._tell_dialog(pi, self._began, seen=self._present))

    def dialog_closes(self) -> None:
        if self._asking:
            self._asking.cancel()
        self._asking = None

    def _stop_listening(self) -> None:
        if self._listening:
            self._listening.cancel()
        self._listening, self._present = None, False

    async def _notice_keys(self, pi: Session) -> None:
        while True:
            await pi.ui.wait_for_key()
            self._present = True
            await pi.wait_until_away(PRESENT)
            self._present = False

    async def _tell_end(self, pi: Session, seconds: float) -> None:
        # The result of background work starts another run, which cancels this. A failure is news at once.
        if pi.background.busy and not self.failed:
            waiting_since = time.monotonic()
            await pi.background.wait()
            seconds += time.monotonic() - waiting_since
        await asyncio.sleep(GRACE)
        await pi.wait_until_idle()
        self._began = self._ending = None
        self._stop_listening()
        # An open dialog has a notification of its own.
        if not self._asking and seconds >= self.settings.get(pi).min_seconds:
            await self._tell(pi, f"{'Failed after' if self.failed else 'Finished in'} {duration(seconds)}")

    async def _tell_dialog(self, pi: Session, began: float | None, *, seen: bool) -> None:
        """Outside a run, or just after a key, it is most likely a menu that the user has just opened."""
        after = f" after {duration(time.monotonic() - began)}" if began else ""
        await pi.wait_until_away(GRACE if began and not seen else self.settings.get(pi).dialog_seconds)
        await self._tell(pi, f"Waiting for your answer{after}")

    async def _tell(self, pi: Session, body: str) -> None:
        options = self.settings.get(pi)
        if options.enabled:
            await announce(pi, route_for(pi, options), body)
