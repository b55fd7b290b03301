"""A line or two above the editor for someone coming back: the goal, where it stands, what is next."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass

from pydantic import BaseModel

from piplug import ModelChoice, Plugin, PluginError, Session, one_line
from piplug.events import AgentSettled, AgentStart, SessionStart, SessionTree
from piplug_recap import views
from piplug_recap.settings import RecapSettings
from piplug_recap.writing import Recap, Writer

MAX_NOTICE = 200


@dataclass
class Pending:
    task: asyncio.Task[None] | None = None
    warned: bool = False

    def replace(self, pi: Session, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        """Whatever was under way is about a state that has passed."""
        if self.task:
            self.task.cancel()
        self.task = pi.start_task(work)
        return self.task


class LastRun(BaseModel):
    needs_recap: bool = False
    """Whether a run has ended that no recap was tried for. It outlasts the wait, which `/reload` ends."""


plugin = Plugin("recap")
settings = plugin.settings(RecapSettings)
choice = ModelChoice(settings, "Recap model")
writer = Writer(plugin.entries(Recap, "recap"), choice)
pending = plugin.state(Pending)
last_run = plugin.memory(LastRun)


@plugin.command
async def recap(pi: Session) -> None:
    """Where this session stands."""
    options = settings.get(pi)
    actions = {
        "Recap now": now,
        "Recap only when idle" if options.auto_recap else "Recap after every run": auto,
        "Turn off" if options.enabled else "Turn on": off if options.enabled else on,
        "Choose the model": model,
    }
    if chosen := await pi.ui.select(options.summary, actions) if pi.has_ui else now:
        await chosen.run(pi, "")


@recap.subcommand
async def now(pi: Session) -> None:
    """Write a recap."""
    if not pi.has_ui:
        await pi.ui.notify((await writer.write(pi, settings.get(pi))).text)
        return
    writing = pending.get(pi).replace(pi, write(pi, asked=True))
    # The terminal holds back the next prompt until a command returns. An RPC client is free to go on.
    if pi.mode == "rpc":
        await asyncio.wait([writing])


@recap.subcommand
async def on(pi: Session) -> None:
    """Recap unasked."""
    await change(pi, enabled=True)


@recap.subcommand
async def off(pi: Session) -> None:
    """Hide the recap, and write one only when asked."""
    await change(pi, enabled=False)


@recap.subcommand
async def auto(pi: Session) -> None:
    """Switch between after every run and when idle."""
    options = settings.get(pi)
    await change(pi, enabled=True, auto_recap=not (options.enabled and options.auto_recap))


model = choice.add_to(recap)


@plugin.hook(has_ui=True)
async def started(pi: Session, event: SessionStart) -> None:
    await apply_settings(pi)


@plugin.hook(has_ui=True)
async def moved(pi: Session, event: SessionTree) -> None:
    pending.get(pi).replace(pi, restore(pi))
    await last_run.set(pi, LastRun())


@plugin.hook(has_ui=True)
async def run_began(pi: Session, event: AgentStart) -> None:
    pending.get(pi).replace(pi, restore(pi) if settings.get(pi).auto_recap else pi.ui.widget(None))


@plugin.hook(has_ui=True)
async def run_ended(pi: Session, event: AgentSettled) -> None:
    state = pending.get(pi)
    state.task = pi.start_task(write_when_due(pi, state.task))
    await last_run.set(pi, LastRun(needs_recap=True))


async def change(pi: Session, **changes: bool) -> None:
    if await settings.choose(pi, **changes):
        await apply_settings(pi)
        await pi.ui.notify(settings.get(pi).summary)


async def apply_settings(pi: Session) -> None:
    active = settings.get(pi).enabled
    for hook in run_began, run_ended:
        await hook.switch(pi, active)
    pending.get(pi).replace(pi, restore_and_catch_up(pi))


async def restore_and_catch_up(pi: Session) -> None:
    await restore(pi)
    if settings.get(pi).enabled and (await last_run.get(pi)).needs_recap and await pi.is_idle():
        await write_when_due(pi, None)


async def restore(pi: Session) -> None:
    if pi.has_ui:
        await show(pi, await writer.recaps.last(pi) if settings.get(pi).enabled else None)


async def show(pi: Session, recap: Recap | None) -> None:
    if recap is None:
        await pi.ui.widget(None)
        return
    current = await writer.is_current(pi, recap)
    first_line = views.draw_recap(recap.text, current=current, wrap=False)
    await pi.ui.widget(views.draw_recap(recap.text, current=current), shorter=[first_line])


async def write_when_due(pi: Session, earlier: asyncio.Task[None] | None) -> None:
    if earlier:  # one that the user asked for during the run
        await earlier
    await pi.background.wait()
    if not (options := settings.get(pi)).auto_recap:
        await pi.wait_until_away(options.idle / 1_000)
        await pi.background.wait()
    if (
        settings.get(pi).enabled
        and await pi.is_idle()
        and not await writer.is_current(pi, await writer.recaps.last(pi))
    ):
        await write(pi, asked=False)


async def write(pi: Session, *, asked: bool) -> None:
    state = pending.get(pi)
    try:
        if asked:
            await pi.ui.widget(views.draw_writing())
        await show(pi, await writer.write(pi, settings.get(pi)))
        state.warned = False
    except PluginError as error:
        if asked or not state.warned:
            await pi.ui.notify(f"No recap. {one_line(str(error))[:MAX_NOTICE]}")
        state.warned = True
        await restore(pi)
    await last_run.set(pi, LastRun())
