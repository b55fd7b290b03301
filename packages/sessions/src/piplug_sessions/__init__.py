"""Search past sessions, resume or fork one, and see what they cost."""

from piplug import Plugin, Session
from piplug.events import AgentSettled, AgentStart, SessionStart, UiPromptEnd, UiPromptStart
from piplug_sessions import views
from piplug_sessions.running import Presence
from piplug_sessions.settings import SessionsSettings
from piplug_sessions.updating import Updater

plugin = Plugin("sessions")
settings = plugin.settings(SessionsSettings)
updater = plugin.state(Updater)
presence = plugin.state(Presence)
allowed = plugin.state(set[str])

# What needs SQLite is imported on first use, so that an idle host does not hold it.


@plugin.command
async def sessions(pi: Session, args: str) -> None:
    """Search past sessions, and resume or fork one"""
    from piplug_sessions.browsing import browse

    await browse(pi, updater.get(pi), args)


@plugin.command
async def usage(pi: Session, args: str) -> None:
    """Tokens, cost and cache hits by day, project and model: [DAYS | today | all]"""
    from piplug_sessions.usage import show_usage

    await show_usage(pi, updater.get(pi), args)


@usage.completer
async def periods(pi: Session, typed: str) -> list[str]:
    return [it for it in ("today", "7", "30", "all") if it.startswith(typed.lower())]


@plugin.tool(read_only=True, view=views.draw_call)
async def session_search(pi: Session, query: str = "", session: str = "", all_projects: bool = False) -> str:
    """Search this project's past sessions for keywords, or read one: session="ID" or "ID:TURN"."""
    from piplug_sessions import lookup

    if all_projects:
        await lookup.ask_for_other_projects(pi, settings.get(pi), allowed.get(pi))
    return await lookup.answer(pi, updater.get(pi), query, session, all_projects=all_projects)


@plugin.hook(has_ui=True)
async def start(pi: Session, event: SessionStart) -> None:
    pi.start_task(presence.get(pi).announce(pi))
    pi.start_task(updater.get(pi).at_start(pi))


@plugin.hook(has_ui=True)
async def note_run(pi: Session, event: AgentStart) -> None:
    presence.get(pi).change(working=True)


@plugin.hook(has_ui=True)
async def note_rest(pi: Session, event: AgentSettled) -> None:
    presence.get(pi).change(working=False)


@plugin.hook(has_ui=True)
async def note_dialog(pi: Session, event: UiPromptStart) -> None:
    presence.get(pi).change(asking=True)


@plugin.hook(has_ui=True)
async def note_answer(pi: Session, event: UiPromptEnd) -> None:
    presence.get(pi).change(asking=False)
