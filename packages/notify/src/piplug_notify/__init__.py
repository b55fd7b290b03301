"""A desktop notification when Pi has finished or is waiting for an answer."""

from piplug import Plugin, Session, add_on_off
from piplug.events import AgentBeforeSettle, AgentSettled, AgentStart, UiPromptEnd, UiPromptStart
from piplug_notify.delivery import announce, route_for, title_for
from piplug_notify.routes import Nowhere
from piplug_notify.settings import NotifySettings
from piplug_notify.watch import Watch

plugin = Plugin("notify")
settings = plugin.settings(NotifySettings)
watch = plugin.state(lambda: Watch(settings))


@plugin.command
async def notify(pi: Session) -> None:
    """Desktop notifications: status, test, on or off."""
    await status.run(pi, "")


@notify.subcommand
async def status(pi: Session) -> None:
    """Say whether notifications are on, and how they are sent."""
    options = settings.get(pi)
    state = f"on. {route_for(pi, options)}" if options.enabled else "off. /notify on turns them on."
    await pi.ui.notify(f"Notifications are {state}")


@notify.subcommand
async def test(pi: Session) -> None:
    """Send one now."""
    route, body = route_for(pi, settings.get(pi)), "This is a test"
    await announce(pi, route, body)
    outcome = "Not sent" if isinstance(route, Nowhere) else "Sent"
    await pi.ui.notify(f'{outcome}: "{await title_for(pi)}: {body}". {route}')


add_on_off(notify, settings, "enabled", on="Send notifications.", off="Send none.", then="status")


@plugin.hook(has_ui=True)
async def run_starts(pi: Session, event: AgentStart) -> None:
    watch.get(pi).run_starts(pi)


@plugin.hook(has_ui=True)
async def run_ends(pi: Session, event: AgentBeforeSettle) -> None:
    watch.get(pi).failed = event.outcome == "error"


@plugin.hook(has_ui=True)
async def run_settles(pi: Session, event: AgentSettled) -> None:
    watch.get(pi).run_settles(pi, aborted=event.aborted)


@plugin.hook(has_ui=True)
async def dialog_opens(pi: Session, event: UiPromptStart) -> None:
    watch.get(pi).dialog_opens(pi)


@plugin.hook(has_ui=True)
async def dialog_closes(pi: Session, event: UiPromptEnd) -> None:
    watch.get(pi).dialog_closes()
