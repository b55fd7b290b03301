"""The host's side of each request from the bridge."""

import asyncio
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from piplug._base.data import Json
from piplug._base.errors import PluginError
from piplug._base.failures import describe_failure
from piplug._base.handlers import invoke
from piplug._base.setup import Setup
from piplug._base.text import one_line, plain
from piplug._host.catalog import Catalog
from piplug._plugin.plugin import Plugin
from piplug._plugin.topics import LISTENERS
from piplug._session.session import Session
from piplug._wire.channel import Channel
from piplug._wire.connection import Facts, Live
from piplug.views._rows import ToolRun, draw_row
from piplug.views._surfaces import Surfaces

_MAX_COMPLETIONS = 200


@dataclass(frozen=True)
class _Open:
    live: Live
    catalog: Catalog


class Server:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._catalogs: dict[str | None, Catalog] = {}
        self._sessions: dict[int, _Open] = {}

    async def handle(self, operation: str, session: int, args: Json) -> object:
        match operation:
            case "load":
                project = args.get("project")
                self._catalogs[project] = Catalog(
                    Path(args["agentDir"]),
                    Path(project) if project else None,
                    partial(self._announce, args["fatal"]),
                )
                return self._catalogs[project].manifest()
            case "open":
                self._open(session, self._catalogs[args.get("project")], Facts.model_validate(args["facts"]))
            case "close":
                await self._close(session)
            case _:
                return await self._run(operation, self._sessions[session], args)
        return None

    def _announce(self, fatal: dict[str, str], origin: str) -> None:
        """An import can end or hang the process. The bridge then starts another, and names the culprit."""
        if origin in fatal:
            raise PluginError(fatal[origin])
        self._channel.post(0, "importing", {"origin": origin})

    def _open(self, session: int, catalog: Catalog, facts: Facts) -> None:
        told = {*catalog.problems}

        def warn(problem: str) -> None:
            if (text := plain(problem)) not in told:
                told.add(text)
                self._channel.post(session, "notify", {"text": text, "level": "warning"})

        setup = Setup(catalog.setup.agent_dir, catalog.setup.project, warn)
        live = Live(facts, setup, partial(self._channel.request, session))
        plugins = [listing.plugin for listing in catalog.running.values() if listing.plugin]
        live.states[LISTENERS] = [listener for plugin in plugins for listener in plugin._listeners]
        self._sessions[session] = _Open(live, catalog)

    async def _close(self, session: int) -> None:
        if (opened := self._sessions.pop(session, None)) and (tasks := set(opened.live.tasks)):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)

    async def close_all(self) -> None:
        await asyncio.gather(*map(self._close, list(self._sessions)))

    async def _run(self, operation: str, opened: _Open, args: Json) -> object:
        if task := asyncio.current_task():
            opened.live.own(task)
        listing = opened.catalog.running.get(args["plugin"])
        plugin, name = listing and listing.plugin, args["name"]
        child = opened.live.children.get(args.get("child", ""))
        if "child" in args and child is None:
            raise asyncio.CancelledError  # it has closed, and this must not run as the leader
        call = {"tool_call_id": args.get("toolCallId"), "batch": args.get("batch")}
        pi = Session(opened.live, args["plugin"], child, **call)
        if listing and plugin:
            match operation:
                case "hook" if name in plugin._hooks:
                    return await plugin._hooks[name].run(pi, args["event"])
                case "tool" if name in plugin._tools:
                    return await plugin._tools[name].run(pi, args["input"])
                case "rows":
                    return [_draw_stored(plugin, row) for row in args["rows"]]
                case "redraw":
                    return Surfaces.of(opened.live).redraw(name, args["width"])
                case "shortcut" if name in plugin._shortcuts:
                    await invoke(plugin._shortcuts[name], pi)
                    return None
                case "command" if name in listing.commands:
                    await listing.commands[name].run(pi, args["args"])
                    return None
                case "complete" if name in listing.commands:
                    offers = await listing.commands[name].complete(pi, args["typed"])
                    return [
                        {
                            "value": plain(offer.value),
                            "label": one_line(offer.label or offer.value),
                            "description": one_line(offer.description),
                        }
                        for offer in offers[:_MAX_COMPLETIONS]
                    ]
        raise PluginError(f"{name} is no longer there. Run /reload.")


def _draw_stored(plugin: Plugin, row: Json) -> Json:
    """One row of the transcript. A view that fails costs its own row and no other."""
    try:
        tool = plugin._tools.get(row["name"]) if row["isTool"] else None
        if tool and tool.view:
            shown = tool.view(ToolRun.model_validate(row["data"]))
        elif stored := plugin._stored.get(row["name"]):
            shown = stored.draw(row["data"])
        else:
            raise PluginError(f"{plugin.name} no longer draws this.")
        return draw_row(shown, row["width"], expanded=row["expanded"])
    except Exception as error:
        return {"failure": one_line(describe_failure(error))}
