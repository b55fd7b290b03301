"""Makes a tool of each text in the project's `snippets/` folder. `{name}` in a text becomes a parameter."""

import re
from pathlib import Path

from piplug import Plugin, Session
from piplug.tools import Namespace, Tool

plugin = Plugin("snippets")
group = Namespace(name="snippets", description="The project's standard texts")
BLANK = re.compile(r"\{(\w+)\}")


def tool_for(file: Path) -> Tool:
    text = file.read_text(encoding="utf-8-sig")
    blanks = sorted(set(BLANK.findall(text)))

    async def fill(pi: Session, /, **values: str) -> str:
        return BLANK.sub(lambda found: values[found[1]], text)

    schema = {"type": "object", "properties": {it: {"type": "string"} for it in blanks}, "required": blanks}
    description = f"Fill in the project's text {file.name}."
    return Tool(fill, name=f"snippet_{file.stem}", description=description, schema=schema, namespace=group)


@plugin.tools
async def found(pi: Session) -> list[Tool]:
    return [tool_for(file) for file in sorted(pi.cwd.glob("snippets/*.txt"))]


@plugin.tool(has_ui=True, active=False, exposure="model-only", strict=True)
async def save_snippet(pi: Session, name: str, text: str) -> str:
    """Propose a new standard text to the user."""
    if not re.fullmatch(r"\w{1,50}", name, re.ASCII):
        return "Use a name of letters and digits."
    file = pi.cwd / "snippets" / f"{name}.txt"
    if not await pi.ui.confirm(f"{'Replace' if file.exists() else 'Save'} {file.name}?", text):
        return "The user said no."
    async with pi.expecting_tools(group):
        file.parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8")
        await plugin.add_tools(pi, tool_for(file))
    return f"You now have the tool snippet_{name}."


@plugin.command
async def snippets(pi: Session) -> None:
    """List the snippets' tools and their parameters."""
    own = [it for it in await pi.tools(schemas=True) if it.namespace == group and it.active]
    lines = [f"{it.name}({', '.join((it.parameters or {})['required'])})" for it in own]
    await pi.ui.notify("\n".join(lines) or "There are none. Put texts in snippets/.")


@snippets.subcommand
async def learn(pi: Session) -> None:
    """Let the model propose new snippets."""
    await pi.switch_tool("save_snippet", True)


@snippets.subcommand
async def drop(pi: Session, args: str) -> None:
    """Take a snippet's tool out of this session."""
    await plugin.remove_tools(pi, f"snippet_{args}")
