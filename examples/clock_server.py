"""A plugin that brings its own MCP server. Run as a program, this file is that server."""

import json
import sys
from datetime import datetime

from piplug import Plugin, Session
from piplug.providers import mcp_servers

plugin = Plugin("clock-server")
server = plugin.mcp_server("clock", command=[sys.executable, __file__], exposure="direct")


@plugin.command
async def clock(pi: Session) -> None:
    """Turn the clock's server off or on."""
    is_on = server.name in await mcp_servers(pi)
    await (server.remove(pi) if is_on else server.add(pi))
    await pi.ui.notify("The clock is off." if is_on else "The clock is on.")


def answer(method: str) -> object:
    """The least of the protocol. A real server would use the `mcp` package."""
    if method == "initialize":
        about = {"name": "clock", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{"name": "now", "description": "The time.", "inputSchema": {"type": "object"}}]}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": datetime.now().astimezone().isoformat()}]}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(
                json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": answer(request["method"])}),
                flush=True,
            )
