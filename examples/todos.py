"""A tool that finds the TODO comments in a file, by way of Pi's `read`. A script gets them as data."""

import re

from pydantic import BaseModel

from piplug import Plugin, PluginError, Session

plugin = Plugin("todos")


class Todo(BaseModel):
    line: int
    text: str


@plugin.tool(
    label="TODOs",
    snippet="List the TODO comments of a file",
    guidelines=["Use find_todos, not grep, to look for TODO comments."],
    read_only=True,
    idempotent=True,
    reaches=["read"],
)
async def find_todos(pi: Session, path: str) -> list[Todo]:
    """List the TODO comments in as much of a file as `read` shows."""
    read = await pi.call_tool("read", path=path)  # the user's gates see this call
    if read.is_error:
        raise PluginError(read.text)
    lines = enumerate(read.text.splitlines(), 1)
    return [Todo(line=at, text=found[1]) for at, line in lines if (found := re.search(r"TODO:? *(.*)", line))]


@plugin.command
async def count_todos(pi: Session, args: str) -> None:
    """Count the TODO comments in a file."""
    found = await pi.call_tool("find_todos", path=args)
    await pi.ui.notify(found.text if found.is_error else f"{len(found.data)} left in {args}.")
