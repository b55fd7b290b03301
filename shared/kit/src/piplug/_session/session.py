"""The `pi` that every handler is given."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

from piplug._base.errors import PluginError
from piplug._base.setup import Setup
from piplug._base.text import plain
from piplug._base.threads import handler_thread, methods_wait_in_def, on_loop
from piplug._session.background import Background
from piplug._session.bus import EventBus
from piplug._session.conversation import Conversation
from piplug._session.models import Models
from piplug._session.navigation import Navigation
from piplug._session.programs import Programs
from piplug._session.tools import Tools
from piplug._session.tree import Tree
from piplug._session.ui import UI
from piplug._wire import protocol
from piplug._wire.connection import Connection
from piplug._wire.protocol.shapes import Mode
from piplug.views._display import Display

if TYPE_CHECKING:
    from piplug.agents import Child

_LONGEST_TIMER = 2**31 - 1  # Node fires a longer one at once


def open_children(connection: Connection) -> "dict[str, Child]":
    """The session's child agents, by id."""
    return connection.state(open_children, dict)


@methods_wait_in_def
class Session(Conversation, Navigation, Models, Programs, Tools):
    """One Pi session, as one plugin sees it. When the session ends, its handlers are cancelled."""

    def __init__(self, connection: Connection, plugin: str, child: "Child | None" = None) -> None:
        self._connection = connection
        self._plugin = plugin
        self._display = Display(connection, plugin, child.name if child else None)
        self._call_key: str | None = None
        self.tool_call_id: str | None = None
        """Inside a tool, the id of its call."""
        self.batch: str | None = None
        """Inside a tool, an id that it shares with the other calls of the same reply."""
        self.child = child
        """The child agent whose tool call or request this handler is for. Then `cwd`, `model`, `abort`
        and dialogs are the child's. Everything else, state and messages included, is still the leader's."""
        self.ui = UI(self._display)
        self.background = Background(connection, plugin)
        """Work that goes on while the model is idle: this plugin's, to declare, and everyone's, to see."""

    @property
    def id(self) -> str:
        """Pi's id of the session."""
        return self._connection.facts.id

    @property
    def file(self) -> Path | None:
        """Where Pi stores the session; None with `--no-session`."""
        return self._connection.facts.file

    @property
    def mode(self) -> Mode:
        """How Pi was started: `tui` in the terminal, else `rpc`, `json` or `print`."""
        return self._connection.facts.mode

    @property
    def has_ui(self) -> bool:
        """Whether someone can answer a dialog: in the terminal and over RPC."""
        return self._display.has_user

    @property
    def is_child(self) -> bool:
        """Whether this handler runs for a child agent."""
        return self.child is not None

    @property
    def leader(self) -> "Session":
        """This session as the user's own agent has it, whether or not this handler is for a child."""
        return Session(self._connection, self._plugin)

    @property
    def setup(self) -> Setup:
        """Pi's folder, the trusted project, and a way to warn the user once."""
        return self._connection.setup

    @property
    def events(self) -> EventBus["Session"]:
        """Pi's event bus, which JavaScript extensions share."""
        return EventBus(self._connection, self)

    @property
    def tree(self) -> Tree:
        """The session's entries on every branch, and their labels."""
        return Tree(self._connection)

    @property
    def cancelled(self) -> bool:
        """For a plain `def`, which cannot be interrupted: whether Escape or a time limit has cancelled it."""
        thread = handler_thread()
        return bool(thread and thread.cancelled)

    def start_task(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run `work` in the background until the session ends. A failure is reported."""
        return on_loop(lambda: self._connection.start(self._plugin, work))

    async def progress(self, text: str) -> None:
        """Inside a tool, show how far it is."""
        if self._call_key is None:
            raise PluginError("pi.progress works only inside a tool. Elsewhere, use pi.ui.status.")
        await self._connection.call(protocol.progress, key=self._call_key, text=text)

    async def fail(self, text: str) -> None:
        """From a hook, say that what the user asked for did not happen. `pi -p` then exits with 1."""
        await self._connection.call(protocol.fail, text=plain(text))

    async def name(self) -> str | None:
        """The session's name, if it has one."""
        return await self._connection.call(protocol.name)

    async def set_name(self, name: str) -> None:
        """Name the session, as `/name` does."""
        await self._connection.call(protocol.set_name, name=name)

    async def setting(self, name: str) -> Any:
        """One of Pi's own settings, such as `"compaction.enabled"`. None if the user has not set it."""
        return await self._connection.call(protocol.setting, path=name.split("."))

    # The run

    async def is_idle(self) -> bool:
        """Whether no run is going."""
        return await self._connection.call(protocol.is_idle)

    async def has_pending_messages(self) -> bool:
        """Whether messages are queued behind the run."""
        return await self._connection.call(protocol.has_pending_messages)

    async def wait_until_idle(self) -> None:
        """For commands and background tasks. A tool, or a hook that Pi waits for, would wait for itself."""
        await self._connection.call(protocol.wait_until_idle)

    async def wait_until_away(self, seconds: float) -> None:
        """Return once no key has been pressed for that long. Outside the terminal, it only waits."""
        await self._connection.call(
            protocol.wait_until_away, milliseconds=min(seconds * 1000, _LONGEST_TIMER)
        )

    async def abort(self) -> None:
        """End the run, as Escape does."""
        await (self.child.abort() if self.child else self._connection.call(protocol.abort))

    async def compact(self, instructions: str | None = None) -> None:
        """Summarize the older messages, as `/compact` does, and wait for it."""
        await self._connection.call(protocol.compact, instructions=instructions)

    async def quit(self) -> None:
        """End Pi once it is idle."""
        await self._connection.call(protocol.quit)
