"""Does what Pi's reload-runtime does: the user, or the model with a tool, reloads Pi."""

from piplug import Plugin, Session, ToolOutput
from piplug.events import AgentSettled

plugin = Plugin("reload-runtime")


@plugin.command("reload-runtime")
async def now(pi: Session) -> None:
    """Reload Pi."""
    await pi.reload()


@plugin.tool
async def reload_runtime(pi: Session) -> ToolOutput:
    """Reload Pi's extensions, after this reply."""
    await settled.switch(pi, True)
    return ToolOutput("Pi reloads next.", end_run=True)


@plugin.hook(enabled=False)
async def settled(pi: Session, event: AgentSettled) -> None:
    await pi.reload()
