"""The host's side of each request from the bridge."""

import asyncio
import hashlib
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic.alias_generators import to_snake

from piplug._base.data import Json
from piplug._base.errors import PluginError
from piplug._base.failures import describe_failure
from piplug._base.handlers import invoke
from piplug._base.log import running_plugin
from piplug._base.setup import Setup
from piplug._base.text import one_line, plain
from piplug._host.catalog import Catalog
from piplug._host.discovery import KIT
from piplug._host.files import WATCH
from piplug._host.own_plugin import own_plugin
from piplug._install.link import BRIDGE
from piplug._plugin.commands import ADDED_COMMANDS, Command
from piplug._plugin.plugin import Plugin
from piplug._plugin.wrappers import operate
from piplug._session.bus import Hearing
from piplug._session.session import Session, open_children
from piplug._wire import protocol
from piplug._wire.channel import Channel
from piplug._wire.coding import read_fields
from piplug._wire.connection import Connection
from piplug._wire.protocol.providers import RouteReply, StoredLogin
from piplug._wire.protocol.records import Facts
from piplug._wire.protocol.requests import Requests
from piplug._wire.protocol.shapes import (
    CompletionItem,
    Drawing,
    DrawnRow,
    FailedRow,
    HookReply,
    Manifest,
    Operated,
    OperationName,
    RowRequest,
    ToolReply,
)
from piplug.messages import ImagePart
from piplug.views import _callbacks
from piplug.views._rows import ToolRun, draw_row

if TYPE_CHECKING:
    from piplug.providers._provider import Offer

T = TypeVar("T")
# The bridge sends the same digest. One that Pi loaded before an upgrade could misread a gate's refusal.
_WIRE = hashlib.sha256(BRIDGE.with_name("protocol.gen.ts").read_bytes()).hexdigest()


@dataclass(frozen=True)
class _Open:
    connection: Connection
    catalog: Catalog


class Server(Requests):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._catalogs: dict[str | None, Catalog] = {}
        self._sessions: dict[int, _Open] = {}

    async def handle(self, request: str, session: int, sent: Json) -> object:
        name = to_snake(request)
        return await getattr(self, name)(session, **read_fields(getattr(Requests, name), sent))

    async def load(
        self,
        session: int,
        *,
        agent_dir: str,
        fatal: dict[str, str],
        project: str | None = None,
        wire: str = "",
    ) -> Manifest:
        if wire != _WIRE:
            raise PluginError("piplug was upgraded while Pi ran, so its plugins cannot run. Type /reload.")
        catalog = Catalog(Path(agent_dir), Path(project) if project else None, partial(self._announce, fatal))
        catalog.include(own_plugin(catalog))
        self._catalogs[project] = catalog
        return {**catalog.manifest(), "wire": _WIRE}

    def _announce(self, fatal: dict[str, str], origin: str) -> None:
        """An import can end or hang the process. The bridge then starts another, and names the culprit."""
        if origin in fatal:
            raise PluginError(fatal[origin])
        self._channel.post(0, protocol.importing, origin=origin)

    async def open(self, session: int, *, facts: Facts, project: str | None = None) -> None:
        catalog = self._catalogs[project]
        told = {*catalog.problems}

        def warn(problem: str) -> None:
            if (text := plain(problem)) not in told:
                told.add(text)
                self._channel.post(session, protocol.notify, text=text, level="warning")

        setup = Setup(catalog.setup.agent_dir, catalog.setup.project, warn)
        connection = Connection(self._channel, session, facts, setup)
        plugins = [listing.plugin for listing in catalog.running.values() if listing.plugin]
        connection.state(Hearing, lambda: [it for plugin in plugins for it in plugin._listeners])
        self._sessions[session] = _Open(connection, catalog)
        if facts.mode == "tui" and facts.id:  # the session that asks about trust has no id, and no editor
            for plugin in plugins:
                for task in plugin._screen_tasks:
                    connection.start(plugin.name, task(Session(connection, plugin.name)))
        if WATCH in os.environ and facts.id and (pi := Session(connection, KIT)).has_ui:
            from piplug._host.watching import reload_on_change

            connection.start(KIT, reload_on_change(pi, catalog))

    def stop_at_breakpoint(self, *_: object, **__: object) -> None:
        """What `breakpoint()` does in the host."""
        from piplug._host.debugger import stop_at

        if self._sessions:
            stop_at(sys._getframe(1), self._sessions[max(self._sessions)].connection)
        else:
            print("breakpoint() is passed over while Pi loads a plugin. `piplug doctor` stops there.")

    async def close(self, session: int) -> None:
        if opened := self._sessions.pop(session, None):
            await opened.connection.close()

    async def close_all(self) -> None:
        await asyncio.gather(*map(self.close, list(self._sessions)))

    async def hook(
        self, session: int, *, plugin: str, name: str, event: Json, child: str | None = None
    ) -> HookReply:
        hook = _find(self._plugin(session, plugin)._hooks, name)
        return await hook._run(self._enter(session, plugin, child), event)

    async def tool(
        self,
        session: int,
        *,
        plugin: str,
        name: str,
        input: Json,
        tool_call_id: str,
        batch: str,
        key: str,
        wraps: bool,
        child: str | None = None,
    ) -> ToolReply:
        pi = self._enter(session, plugin, child)
        pi.tool_call_id, pi.batch, pi._call_key = tool_call_id, batch, key
        if wraps:
            return await _find(self._plugin(session, plugin)._wrappers, name).run(pi, input)
        return await _find(self._plugin(session, plugin)._tools_in(pi), name)._run(pi, input)

    async def operate(
        self,
        session: int,
        *,
        plugin: str,
        key: str,
        method: OperationName,
        path: str,
        text: str = "",
        limit: int = 0,
    ) -> Operated:
        return await operate(self._enter(session, plugin), key, method, Path(path), text, limit)

    async def command(
        self, session: int, *, plugin: str, name: str, args: str, typed: str, images: list[ImagePart]
    ) -> None:
        command = self._command(session, plugin, name)
        await command._run(self._enter(session, plugin), args, typed, images)

    async def complete(self, session: int, *, plugin: str, name: str, typed: str) -> list[CompletionItem]:
        command = self._command(session, plugin, name)
        return _callbacks.describe_completions(await command.complete(self._enter(session, plugin), typed))

    async def suggest(self, session: int, *, plugin: str, name: str, typed: str) -> list[CompletionItem]:
        return await _callbacks.suggest(self._enter(session, plugin)._display, name, typed)

    async def transform(self, session: int, *, plugin: str, name: str, texts: list[str]) -> list[str | None]:
        return await _callbacks.transform(self._enter(session, plugin)._display, name, texts)

    async def shell(self, session: int, *, mark: str, pid: int) -> None:
        from piplug.agents._processes import SWEEPER  # only a session with children pays for importing them

        SWEEPER.get(Session(self._sessions[session].connection, "piplug")).note_shell(mark, pid)

    async def shortcut(self, session: int, *, plugin: str, name: str) -> None:
        await invoke(_find(self._plugin(session, plugin)._shortcuts, name), self._enter(session, plugin))

    async def hear(self, session: int, *, plugin: str, name: str, data: Any) -> None:
        pi = self._enter(session, plugin)
        listeners = [it for it in self._plugin(session, plugin)._listeners if it.name == name]
        await asyncio.gather(*(listener.hear_in_turn(pi, data) for listener in listeners))

    async def reply(self, session: int, *, plugin: str, name: str, stream: str, request: Json) -> None:
        await self._offer(session, plugin, name).reply(self._enter(session, plugin), request, stream)

    async def login(self, session: int, *, plugin: str, name: str, dialog: str) -> StoredLogin:
        return await self._offer(session, plugin, name).login(self._enter(session, plugin), dialog)

    async def refresh_login(
        self, session: int, *, plugin: str, name: str, stored: StoredLogin
    ) -> StoredLogin:
        return await self._offer(session, plugin, name).refresh(self._enter(session, plugin), stored)

    async def route(self, session: int, *, plugin: str, name: str, request: Json) -> RouteReply:
        router = _find(self._plugin(session, plugin)._routers, name)
        return await router.route(self._enter(session, plugin), request)

    async def rows(
        self, session: int, *, plugin: str, name: str, rows: list[RowRequest]
    ) -> list[DrawnRow | FailedRow]:
        pi = self._enter(session, plugin)
        running_plugin.set(plugin)
        return [_draw_stored(pi, self._plugin(session, plugin), row) for row in rows]

    async def redraw(self, session: int, *, plugin: str, name: str, width: int) -> Drawing:
        return self._enter(session, plugin)._display.surfaces.redraw(name, width)

    def _command(self, session: int, plugin: str, name: str) -> Command:
        opened = self._sessions[session]
        added = ADDED_COMMANDS.get(Session(opened.connection, plugin)).get((plugin, name))
        return added or _find(_find(opened.catalog.running, plugin).commands, name)

    def _offer(self, session: int, plugin: str, provider: str) -> "Offer":
        return _find(_find(self._sessions[session].catalog.running, plugin).providers, provider)

    def _plugin(self, session: int, name: str) -> Plugin:
        plugin = _find(self._sessions[session].catalog.running, name).plugin
        assert plugin
        return plugin

    def _enter(self, session: int, plugin: str, child_id: str | None = None) -> Session:
        """The `pi` for the request that is being served, which from now on ends with the session."""
        running_plugin.set(plugin)
        connection = self._sessions[session].connection
        if task := asyncio.current_task():
            connection.own(task)
        child = open_children(connection).get(child_id) if child_id else None
        if child_id and child is None:
            raise asyncio.CancelledError  # it has closed, and this must not run as the leader
        return Session(connection, plugin, child)


def _find(table: Mapping[str, T], name: str) -> T:
    if name not in table:
        raise PluginError(f"{name} is no longer there. Run /reload.")
    return table[name]


def _draw_stored(pi: Session, plugin: Plugin, row: RowRequest) -> DrawnRow | FailedRow:
    """One row of the transcript. A view that fails costs its own row and no other."""
    try:
        if row["isTool"] and (view := plugin._view_of(pi, row["name"])):
            shown = view(ToolRun.model_validate({**row["data"], "name": row["name"]}))
        elif stored := plugin._stored.get(row["name"]):
            shown = stored.draw(row["data"])
        else:
            raise PluginError(f"{plugin.name} no longer draws this.")
        return draw_row(shown, row["width"], expanded=row["expanded"])
    except Exception as error:
        return {"failure": one_line(describe_failure(error))}
