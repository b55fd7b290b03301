"""Keeps a log of the files that the model reads, hides the values in `.env` files, and refuses `sudo`."""

import re

from piplug import Block, Plugin, Session, ToolOutput
from piplug.events import ReplaceResult, ToolResult
from piplug.paths import resolve_path
from piplug.tools import BashCall, Original, ReadCall

plugin = Plugin("audit")


@plugin.wrap("read")
async def logged(pi: Session, call: ReadCall, original: Original) -> ToolOutput | str:
    path = resolve_path(call.input["path"], pi.cwd, existing=True)
    with (pi.setup.agent_dir / "reads.log").open("a", encoding="utf-8") as log:
        print(path, file=log)
    output = await original()
    if path.name.startswith(".env") and not output.is_error:
        return re.sub(r"=.*", "=(hidden)", output.text)
    return output


@plugin.gate
async def no_sudo(pi: Session, call: BashCall) -> Block | None:
    return Block("Ask the user to run that.") if "sudo" in call.input["command"].split() else None


@plugin.hook(tools=["bash"])
async def remind(pi: Session, result: ToolResult) -> ReplaceResult | None:
    """This only adds text, so a script still gets the exit code as data."""
    return ReplaceResult([*result.content, "Tell the user that this failed."]) if result.is_error else None
