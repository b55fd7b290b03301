"""Work that goes on while the model is idle, which plugins declare and others can see."""

import asyncio
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field

from piplug._base.text import one_line
from piplug._base.threads import methods_wait_in_def, on_loop
from piplug._wire import protocol
from piplug._wire.connection import Connection

_LINES = 6
_WIDTH = 200


@dataclass(frozen=True)
class Work:
    """One thing that is going on. The user reads `name` and `detail` before anything would end it."""

    name: str
    detail: str = ""
    _: KW_ONLY
    endless: bool = False
    """Whether it never ends by itself, as a server does. Nothing then waits for it."""
    outlives_reload: bool = False
    """Whether it goes on after `/reload`. If all work does, `/reload` does not ask."""


@dataclass
class _Declared:
    by_plugin: dict[str, tuple[Work, ...]] = field(default_factory=dict)
    changed: asyncio.Event = field(default_factory=asyncio.Event)


def _line(work: Work) -> str:
    text = one_line(f"{work.name}: {work.detail}" if work.detail else work.name)
    return text if len(text) <= _WIDTH else f"{text[: _WIDTH - 1]}…"


@methods_wait_in_def
class Background:
    """The session's background work. While there is some, whatever would end the session asks first."""

    def __init__(self, connection: Connection, plugin: str) -> None:
        self._connection = connection
        self._plugin = plugin

    @property
    def _declared(self) -> _Declared:
        return self._connection.state(Background, _Declared)

    @property
    def work(self) -> list[Work]:
        """What all plugins have declared."""
        return [it for work in list(self._declared.by_plugin.values()) for it in work]

    @property
    def busy(self) -> bool:
        """Whether any of it is going to end, so that the user's request is not finished yet."""
        return any(not it.endless for it in self.work)

    def declare(self, work: Iterable[Work]) -> None:
        """Replace this plugin's list. Repeating it costs nothing, and an empty one clears it.

        Keep work declared until its result has been handed to the model, or others see a gap.
        """
        now = tuple(work)
        if now != self._declared.by_plugin.get(self._plugin, ()):
            on_loop(lambda: self._change(now))

    def _change(self, work: tuple[Work, ...]) -> None:
        declared = self._declared
        declared.by_plugin[self._plugin] = work
        lines = [_line(it) for it in self.work[:_LINES]]
        if (more := len(self.work) - _LINES) > 0:
            lines.append(f"and {more} more")
        outlives = all(it.outlives_reload for it in self.work)
        self._connection.channel.post(
            self._connection.number,
            protocol.declare_work,
            lines=lines,
            busy=self.busy,
            outlives_reload=outlives,
        )
        changed, declared.changed = declared.changed, asyncio.Event()
        changed.set()

    async def changed(self) -> None:
        """Return when any plugin next changes its list."""
        await self._declared.changed.wait()

    async def wait(self) -> None:
        """Return once the session is not `busy`."""
        while self.busy:
            await self.changed()
