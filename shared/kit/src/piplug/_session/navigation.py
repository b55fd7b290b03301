"""Moving to another session."""

from typing import TYPE_CHECKING, NoReturn

from piplug._base.errors import PiError, PluginError
from piplug._base.text import one_line
from piplug.messages import Content, TextPart, parts

if TYPE_CHECKING:
    from piplug._session.session import Session


async def new_session(pi: "Session", prompt: Content, name: str | None) -> NoReturn:
    content = parts(prompt)
    if all(isinstance(part, TextPart) and not part.text.strip() for part in content):
        raise PluginError("A new session needs a prompt to start from.")
    if pi.tool_call_id or pi.is_child:
        raise PluginError("pi.new_session does not work in a tool or a child session. Call it in a command.")
    await pi._call("newSession", content=content, name=name and one_line(name))
    raise PiError("An extension cancelled the new session.")
