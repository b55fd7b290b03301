"""Notices when a model loops, and waits for a spent quota to come back."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from piplug import Plugin, PluginError, Session, add_on_off
from piplug.agents import Child, ReplyText, follow_replies
from piplug.events import (
    AddEntries,
    AgentBeforeSettle,
    AgentSettled,
    BeforeAgentStart,
    MessageEnd,
    RepeatedCall,
    ReplaceMessage,
)
from piplug.messages import AssistantMessage
from piplug_watchdog import prompts, views
from piplug_watchdog.loops import Loop, Watch
from piplug_watchdog.settings import WatchdogSettings

RETRY_KEY = "alt+r"
MAX_WAITS = 20


@dataclass
class Runtime:
    leader: Watch = field(default_factory=Watch)
    children: WeakKeyDictionary[Child, Watch] = field(default_factory=WeakKeyDictionary)
    waits: int = 0
    """For a quota, in this run."""
    retry: asyncio.Event | None = None
    untold: str = ""
    """Why the run was stopped, until the user has been told."""


plugin = Plugin("watchdog")
settings = plugin.settings(WatchdogSettings)
correction = plugin.message(views.draw_correction, "correction")
runtime = plugin.state(Runtime)


def watch_of(pi: Session) -> Watch:
    now = runtime.get(pi)
    return now.children.setdefault(pi.child, Watch()) if pi.child else now.leader


# Loops


@plugin.hook(wait=True)
async def first_run(pi: Session, event: BeforeAgentStart) -> None:
    await follow_replies(pi, written)
    await first_run.switch(pi, False)


async def written(piece: ReplyText) -> None:
    pi = piece.pi
    found = watch_of(pi).read(piece.reply, piece.kind, piece.text)
    if found and settings.get(pi).loops:
        loop, keep = found
        if loop.stops:
            async with watch_of(pi).stopping:
                await piece.cut(keep, prompts.CUT)
                await stop(pi, loop)
        else:
            await correct(pi, loop)  # first, so that it is waiting when the reply ends
            await piece.cut(keep, prompts.CUT)


@plugin.hook(wait=True)
async def repeated(pi: Session, call: RepeatedCall) -> None:
    if (loop := watch_of(pi).saw(call)) and settings.get(pi).loops:
        await (stop if loop.stops else correct)(pi, loop)


async def correct(pi: Session, loop: Loop) -> None:
    if pi.child:
        await pi.child.steer(prompts.correction(loop))
        await pi.ui.notify(f"watchdog corrected it: it {loop.description}.")
    else:
        await correction.send(pi, prompts.correction(loop), loop, run=True)


async def stop(pi: Session, loop: Loop) -> None:
    if pi.child:
        await pi.ui.notify(f"watchdog stopped it: it {loop.description}, after a correction.", "warning")
        await pi.add_message(prompts.child_stopped(pi.child.name, loop), display=False)
    else:
        reason = (
            f"watchdog stopped the run: the model {loop.description}, after a correction. "
            "Tell it what to do differently, or try another model."
        )
        if pi.mode == "tui":
            runtime.get(pi).untold = reason
            await explain.switch(pi, True)
        else:
            await pi.fail(reason)
    await pi.abort()


@plugin.hook(enabled=False)
async def explain(pi: Session, event: MessageEnd) -> ReplaceMessage | None:
    """Put the reason in the place of Pi's "Operation aborted", for the reply that a stop prevents."""
    now, reply = runtime.get(pi), event.message
    if (
        pi.child
        or not now.untold
        or not isinstance(reply, AssistantMessage)
        or reply.stop_reason != "aborted"
    ):
        return None
    # Pi takes an error without this word for a bug of its own, and asks for a report.
    reason, now.untold = now.untold.replace("stopped", "aborted", 1), ""
    return ReplaceMessage(reply.model_copy(update={"stop_reason": "error", "error_message": reason}))


@plugin.hook
async def settled(pi: Session, event: AgentSettled) -> None:
    now = runtime.get(pi)
    now.leader, now.waits = now.leader.for_next_run(), 0
    if pi.mode == "tui" and event.aborted:
        reason, now.untold = now.untold, ""
        await explain.switch(pi, False)
        if reason:
            await pi.fail(reason)


# Quotas


@plugin.hook(timeout=None)
async def failed(pi: Session, event: AgentBeforeSettle) -> AddEntries | None:
    async with runtime.get(pi).leader.stopping:
        pass  # a cut reply must not end the run as a success before the stop has reached Pi
    if event.outcome != "error":
        return None
    from piplug_watchdog.quotas import reset_time  # its patterns are compiled on import

    replies = [it for it in await pi.context(last=10) if isinstance(it.message, AssistantMessage)]
    error = getattr(replies[-1].message, "error_message", None) if replies else None
    now, limit = runtime.get(pi), settings.get(pi).max_wait_hours
    if not (limit and now.waits < MAX_WAITS and (until := reset_time(error or "", time.time()))):
        return None
    if until - time.time() > limit * 3600:
        when = views.moment(until)
        await pi.ui.notify(
            f"The quota is spent until {when}, which is past watchdog.maxWaitHours.", "warning"
        )
        return None
    now.waits += 1
    await wait_until(pi, until)
    return AddEntries(edits={replies[-1].id: None}, keep_going=True)


async def wait_until(pi: Session, until: float) -> None:
    """By the wall clock, which unlike a timer goes on while a laptop sleeps."""
    now = runtime.get(pi)
    now.retry = asked = asyncio.Event()
    tick = 1 if pi.mode == "tui" else 60
    try:
        if pi.mode != "tui":
            await pi.ui.notify(f"The quota is spent. Trying again at {views.moment(until)}.")
        while (left := until - time.time()) > 0 and not asked.is_set():
            await pi.ui.widget(views.countdown(left, RETRY_KEY if pi.mode == "tui" else "/watchdog retry"))
            with suppress(TimeoutError):
                await asyncio.wait_for(asked.wait(), min(left, tick))
    finally:
        now.retry = None
        pi.start_task(pi.ui.widget(None))


@plugin.shortcut(RETRY_KEY)
async def retry_now(pi: Session) -> None:
    """Try again now, while waiting for a quota."""
    if asked := runtime.get(pi).retry:
        asked.set()


# The user


@plugin.command
async def watchdog(pi: Session) -> None:
    """Show whether loops are stopped and quotas waited for."""
    now = settings.get(pi)
    quota = f"is waited for up to {now.max_wait_hours:g} hours" if now.max_wait_hours else "is not waited for"
    await pi.ui.notify(f"Loops are {'' if now.loops else 'not '}stopped. A spent quota {quota}.")


add_on_off(watchdog, settings, "loops", on="Correct and stop loops.", off="Let the model repeat itself.")


@watchdog.subcommand
async def retry(pi: Session) -> None:
    """Try again now, while waiting for a quota."""
    if not runtime.get(pi).retry:
        raise PluginError("Nothing is waiting for a quota.")
    await retry_now(pi)
