"""/themes searches Pi's themes as you type, and shows the highlighted one at once."""

from piplug import Plugin, Session
from piplug.views import Choice, Chosen, Highlighted, Styled, Typed

plugin = Plugin("theme-picker")


@plugin.command
async def themes(pi: Session) -> None:
    """Try themes, and keep one."""
    names = await pi.ui.themes()
    if not names:
        await pi.ui.notify("There are themes only in the terminal.")
        return
    async with pi.ui.pane("Themes", prompt="Search", live=True) as pane:
        await pane.show(choices=[Choice(name, name) for name in names])
        async for action in pane:
            match action:
                case Typed(text):
                    await pane.show(choices=[Choice(it, it) for it in names if text in it], selected=0)
                case Highlighted(str(name)) if theme := await pi.ui.theme(name):
                    await pi.ui.set_theme(name)
                    await pane.show(Styled((f"The accent of {name} is {theme.colours['accent']}.", "accent")))
                case Chosen(name):
                    await pi.ui.set_theme(name)
                    break
        else:
            await pi.ui.set_theme(None)
            return
    if await pi.ui.confirm(f"Keep {name}?", "Without an answer, your theme comes back.", timeout=10):
        await pi.ui.set_theme(name, save=True)
    else:
        await pi.ui.set_theme(None)
