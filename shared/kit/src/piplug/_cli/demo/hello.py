"""A whole plugin. The demo copies this file to Pi's extensions folder."""

from pathlib import Path

from piplug import Block, Plugin, Session, ToolCall

plugin = Plugin("hello")


@plugin.command
async def hello(pi: Session, args: str) -> None:
    """Greet someone."""
    await pi.ui.notify(f"Hello, {args or 'world'}")


@plugin.tool(read_only=True)
async def word_count(pi: Session, path: Path) -> int:
    """Count the words in a file."""
    return len((pi.cwd / path).read_text().split())


@plugin.gate(tools=["bash"])
async def no_sudo(pi: Session, call: ToolCall) -> Block | None:
    return Block("No sudo here.") if "sudo" in call.input["command"] else None
