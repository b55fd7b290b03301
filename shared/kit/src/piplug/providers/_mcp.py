"""MCP servers that Pi connects to for a plugin."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any, Literal, TypedDict, Unpack

from piplug._base.data import Json
from piplug._base.errors import PluginError
from piplug._base.handlers import check_name
from piplug._base.threads import methods_wait_in_def, waits_in_def
from piplug._session.session import Session
from piplug._wire import protocol
from piplug._wire.coding import wire_fields
from piplug._wire.protocol.providers import McpServerEntry

Exposure = Literal["codemode", "deferred", "direct", "hidden"]


class McpOptions(TypedDict, total=False):
    """The fields of an entry in Pi's `mcp.json`, except that `command` holds the arguments too."""

    command: Sequence[str | PathLike[str]]
    cwd: str | PathLike[str]
    env: Mapping[str, str]
    url: str
    headers: Mapping[str, str]
    oauth: Mapping[str, Any]
    description: str
    exposure: Exposure
    tool_exposure: Mapping[str, Exposure]
    timeout: float


@methods_wait_in_def
class McpServer:
    """A server with either a `command` or a `url`. One of the same name in the user's `mcp.json` wins."""

    def __init__(self, name: str, **options: Unpack[McpOptions]) -> None:
        self.name = check_name("server", name, r"[A-Za-z0-9_-]+", "letters, digits, - and _")
        if unknown := options.keys() - McpOptions.__annotations__.keys():
            raise PluginError(f"{name}: an MCP server has no option called {min(unknown)}.")
        command = options.get("command")
        if isinstance(command, str) or bool(command) == bool(options.get("url")):
            raise PluginError(
                f"The MCP server {name} needs either a `url`, or a `command` as a list of words."
            )
        self._config: Json = wire_fields(options)
        if command:
            self._config |= {"command": fspath(command[0]), "args": [fspath(it) for it in command[1:]]}
        if "cwd" in options:
            self._config["cwd"] = fspath(options["cwd"])

    async def add(self, pi: Session) -> None:
        """Have Pi connect to it, until the session ends or reloads. It does not wait for the connection."""
        await pi._connection.call(protocol.add_mcp_server, server=self._entry())

    async def remove(self, pi: Session) -> None:
        """Close the connection for this session."""
        await pi._connection.call(protocol.remove_mcp_server, name=self.name)

    def _entry(self) -> McpServerEntry:
        return {"name": self.name, "config": self._config}


@waits_in_def
async def mcp_servers(pi: Session) -> list[str]:
    """The names of the servers that plugins and extensions have added."""
    return await pi._connection.call(protocol.mcp_servers)
