"""/production makes it hard to forget that this session works on a live system."""

from piplug import Plugin, Session
from piplug.views import Styled

plugin = Plugin("production")


@plugin.command
async def production(pi: Session) -> None:
    """Mark this session as working on a live system."""
    await pi.ui.title(f"PRODUCTION {pi.cwd.name}")
    await pi.ui.header(Styled((" This session works on a live system. ", "bold reverse error")))
    await pi.ui.status(Styled(("● live", "error")))
    await pi.ui.working_message("Working on the live system")
    await pi.ui.working_indicator([Styled(("▲", "error")), Styled(("△", "warning"))], interval=0.4)
    await pi.ui.thinking_label("Thinking twice")
    await pi.ui.set_tools_expanded(True)


@production.subcommand
async def off(pi: Session) -> None:
    """Bring Pi's own look back."""
    await pi.ui.title(None)
    await pi.ui.header(None)
    await pi.ui.status(None)
    await pi.ui.working_message(None)
    await pi.ui.working_indicator(None)
    await pi.ui.thinking_label(None)
    if await pi.ui.tools_expanded():
        await pi.ui.set_tools_expanded(False)
