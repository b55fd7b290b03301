from pydantic import BaseModel

from piplug import Block, Plugin, PluginError, Session, ToolCall
from piplug.events import SessionStart
from piplug.views import Styled

plugin = Plugin("notes")


class Note(BaseModel):
    text: str


notebook = plugin.entries(Note)


@plugin.command
async def note(pi: Session, args: str) -> None:
    """Keep a note in this session."""
    if not args:
        raise PluginError("Say what to note, as in /note buy milk.")
    await notebook.append(pi, Note(text=args))
    await pi.ui.notify("Noted.")


class Options(BaseModel):
    shown: int = 3
    protect: list[str] = [".env"]


settings = plugin.settings(Options)


@note.subcommand
async def show(pi: Session) -> None:
    """Keep the latest notes above the editor."""
    latest = (await notebook.all(pi))[-settings.get(pi).shown :]
    await pi.ui.widget([Styled(("• ", "accent"), it.text) for it in latest] or None)


@plugin.tool(read_only=True)
async def find_notes(pi: Session, word: str) -> list[str]:
    """Search the user's notes.

    Args:
        word: In any letter case.
    """
    return [it.text for it in await notebook.all(pi) if word.lower() in it.text.lower()]


@plugin.gate(tools=["write", "edit"])
async def protect(pi: Session, call: ToolCall) -> Block | None:
    target = (pi.cwd / call.input["path"]).name
    if target in settings.get(pi).protect and not await pi.ui.confirm(f"Change {target}?"):
        return Block(f"The user keeps {target} as it is.")
    return None


@plugin.hook(has_ui=True)
async def opened(pi: Session, event: SessionStart) -> None:
    await show.run(pi, "")
