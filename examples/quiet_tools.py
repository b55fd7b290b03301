"""Draws the calls of Pi's own tools and of MCP servers in two lines. Ctrl+O shows their output."""

from piplug import Plugin
from piplug.views import Row, ToolRun

plugin = Plugin("quiet-tools")


@plugin.tool_view("read", "bash", "grep", "find", "ls", "mcp__*")
def counted(run: ToolRun) -> Row:
    subject = next(map(str, run.input.values()), "")
    if run.status != "success":
        return Row(subject)
    return Row(subject, f"lines: {len(run.text.splitlines())}", run.text)


@plugin.tool_view("edit")
def changes(run: ToolRun) -> Row:
    subject, diff = str(run.input.get("path", "")), (run.details or {}).get("diff", "")
    signs = [line[:1] for line in diff.splitlines()]
    return Row(subject, diff and f"+{signs.count('+')} -{signs.count('-')}", diff)
