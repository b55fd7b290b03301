"""Keeps the agent going until a command or a reviewer says that the user's goal is met."""

import asyncio
import time
from dataclasses import dataclass

from piplug import PinnedText, Plugin, PluginError, Session, Work
from piplug.events import (
    AgentBeforeSettle,
    AgentSettled,
    AgentStart,
    KeepGoing,
    SessionShutdown,
    SessionStart,
    SessionTree,
    TurnEnd,
    TurnStart,
    UiPromptEnd,
    UiPromptStart,
)
from piplug.messages import AssistantMessage
from piplug.readonly import ReadOnly
from piplug_goal import checking, prompts, views
from piplug_goal.arguments import OPTIONS, read_goal
from piplug_goal.goals import Goal, Stopped, Verdict
from piplug_goal.settings import GoalSettings

_LOOK_BACK = 100


@dataclass
class Runtime:
    goal: Goal | None = None
    clock: float | None = None
    """Since when the agent has worked without that being counted. None while it waits for the user."""
    stalled: float | None = None
    """Since when a run has stood still, for a dialog or after a failed request. That time is not counted."""
    cost: float = 0
    """The session's, when it was last counted."""
    round_start: str | None = None
    """The entry at which the last check was made."""
    awaiting: asyncio.Task[None] | None = None


plugin = Plugin("goal")
settings = plugin.settings(GoalSettings)
goals = plugin.entries(Goal, "goal")
verdict_card = plugin.card(views.draw_verdict, "verdict")
failure = plugin.message(views.draw_verdict, "failure")
stopped = plugin.topic(Stopped)
runtime = plugin.state(Runtime)
policy = ReadOnly(plugin, reason=prompts.READ_ONLY)


async def open_goal_text(pi: Session) -> str | None:
    now = runtime.get(pi).goal
    return prompts.brief(now) if now and now.is_open else None


pinned = PinnedText(plugin, open_goal_text, heading=prompts.COMPACTED)


# The user


@plugin.command
async def goal(pi: Session, args: str) -> None:
    """Work until a goal is met: /goal <text> [--until "<command>"]. Alone, show the goal."""
    if args:
        await begin(pi, read_goal(args, settings.get(pi)))
    else:
        await pi.ui.notify(views.describe(await counted(pi, current(pi))))


@goal.completer
async def options(pi: Session, typed: str) -> list[str]:
    word = typed.rpartition(" ")[2]
    names = [f"--{name}" for name in OPTIONS] if word.startswith("--") else []
    return [typed.removesuffix(word) + name for name in names if name.startswith(word)]


@goal.subcommand
async def pause(pi: Session) -> None:
    """Stop checking the goal, and keep it."""
    await end(pi, current(pi).being("paused", "you paused it"))


@goal.subcommand
async def resume(pi: Session) -> None:
    """Go on with the goal. A limit that it reached starts again."""
    now = current(pi)
    await begin(pi, now.afresh() if now.limit_reached() or now.status == "met" else now.being("active"))


@goal.subcommand
async def clear(pi: Session) -> None:
    """Drop the goal."""
    await end(pi, current(pi).being("cleared"))
    await pi.ui.notify("The goal is cleared.")


def current(pi: Session) -> Goal:
    now = runtime.get(pi).goal
    if now is None or now.status == "cleared":
        raise PluginError('There is no goal. Set one, as in /goal fix the parser --until "pytest -q"')
    return now


async def begin(pi: Session, new: Goal) -> None:
    await start_counting(pi)
    await store(pi, new)
    await pi.send(prompts.brief(new), if_busy="steer")


async def end(pi: Session, ended: Goal) -> None:
    await store(pi, await counted(pi, ended))
    runtime.get(pi).clock = None
    if ended.status == "paused":
        await stopped.announce(pi, Stopped(status="paused"))
        text = f"The goal is paused, because {ended.reason.rstrip('.')}. {views.GO_ON}"
        await (pi.ui.notify(text, "warning") if pi.has_ui else pi.fail(text))
    if ended.status != "met":
        await pi.add_message(prompts.ended(ended), display=False, with_next_prompt=True)


# Keeping count


async def start_counting(pi: Session) -> None:
    now = runtime.get(pi)
    now.clock, now.stalled, now.cost = time.monotonic(), None, (await pi.totals()).cost


def stall(pi: Session, is_stalled: bool) -> None:
    now = runtime.get(pi)
    if now.clock is not None and now.stalled is not None:
        now.clock += time.monotonic() - now.stalled
    now.stalled = time.monotonic() if is_stalled else None


async def counted(pi: Session, before: Goal) -> Goal:
    """With what has been spent since counting last started."""
    now = runtime.get(pi)
    if (clock := now.clock) is None:
        return before
    minutes = ((now.stalled or time.monotonic()) - clock) / 60
    return before.having_spent(minutes, (await pi.totals()).cost - now.cost)


async def store(pi: Session, new: Goal) -> None:
    await goals.append(pi, new)
    await show(pi, new)


async def show(pi: Session, new: Goal | None) -> None:
    now, is_open = runtime.get(pi), bool(new and new.is_open)
    now.goal = new
    if now.awaiting and now.awaiting is not asyncio.current_task():
        now.awaiting.cancel()
    await pi.ui.widget(views.widget(new) if new else None)
    await pinned.switch(pi, is_open)
    for hook in run_started, turn_started, turn_ended, asking, answered, finishing, settled, quitting:
        await hook.switch(pi, is_open)


# The rounds


@plugin.hook(enabled=False, wait=True)
async def run_started(pi: Session, event: AgentStart) -> None:
    if runtime.get(pi).clock is None:
        await start_counting(pi)
        await show(pi, current(pi).being("active"))


@plugin.hook(enabled=False, wait=True)
async def turn_started(pi: Session, event: TurnStart) -> None:
    """A model that never ends its turn must meet the limits too."""
    stall(pi, False)
    if reason := (await counted(pi, current(pi))).limit_reached():
        await end(pi, current(pi).being("paused", reason))
        await pi.abort()


@plugin.hook(enabled=False)
async def turn_ended(pi: Session, event: TurnEnd) -> None:
    """The next request may be hours away, if a quota is waited for."""
    if event.outcome == "error":
        stall(pi, True)


@plugin.hook(enabled=False)
async def asking(pi: Session, event: UiPromptStart) -> None:
    stall(pi, True)


@plugin.hook(enabled=False)
async def answered(pi: Session, event: UiPromptEnd) -> None:
    stall(pi, False)


@plugin.hook(enabled=False, timeout=None)
async def finishing(pi: Session, event: AgentBeforeSettle) -> KeepGoing | None:
    if (
        event.outcome != "completed"
        or event.continues
        or pi.background.busy
        or await pi.has_pending_messages()
    ):
        return None
    return KeepGoing() if await check(pi, run=False) else None


@plugin.hook(enabled=False, wait=True)
async def settled(pi: Session, event: AgentSettled) -> None:
    now = current(pi)
    last = await last_replies(pi, 1)
    if event.aborted:
        await end(pi, now.being("paused", "the run was stopped"))
    elif last and last[0].stop_reason == "error":
        await end(pi, now.being("paused", "a request to the model failed"))
    elif now.status == "active" and last and last[0].stop_reason == "toolUse":
        await end_for_answer(pi, now)  # a tool has ended the run, as for a move into a worktree
    elif now.status == "active":
        await pi.ui.widget(views.widget(now, "waiting for background work"))
        runtime.get(pi).awaiting = pi.start_task(check_after_background(pi))


async def check_after_background(pi: Session) -> None:
    """For work that ends without waking the model. If it does wake it, the end of that run checks."""
    await pi.background.wait()
    pi.background.declare([Work("goal", "checking it")])
    try:
        if await pi.is_idle():
            await check(pi, run=True)
    finally:
        pi.background.declare([])


async def check(pi: Session, *, run: bool) -> bool:
    """End a round. True if the model has been told to go on."""
    now, before = runtime.get(pi), current(pi)
    replies = await last_replies(pi, _LOOK_BACK, now.round_start)
    last = replies[-1] if replies else None
    await pi.ui.widget(views.widget(before, "checking"))
    try:
        verdict = await judge(pi, before, last.text if last else "")
    except PluginError as error:
        if now.goal is before:
            await end(pi, before.being("paused", str(error)))
        return False
    if now.goal is not before:  # the user paused or replaced it meanwhile
        return False
    after = before.having_spent(0, 0, rounds=1)
    verdict.round = after.used.rounds
    if verdict.met:
        await end(pi, after.being("met"))
    elif last and (last.is_question or last.stop_reason == "toolUse"):  # a tool can hand over to the user
        await end_for_answer(pi, after)
    else:
        calls = [(call.name, call.arguments) for reply in replies for call in reply.calls]
        state = await checking.work_state(pi, verdict.findings if before.until else "", calls)
        after = (await counted(pi, after)).after_failing(state, settings.get(pi).idle_rounds)
        await start_counting(pi)
        now.round_start = "".join(it.id for it in await pi.history(last=1)) or None
        if after.is_open:
            await store(pi, after)
            await failure.send(pi, prompts.not_met(after, verdict), verdict, run=run)
            return True
        await verdict_card.show(pi, verdict)
        await end(pi, after)
        return False
    await verdict_card.show(pi, verdict)
    return False


async def judge(pi: Session, now: Goal, last_reply: str) -> Verdict:
    if now.until:
        return await checking.run_check(pi, now.until, settings.get(pi).check_minutes)
    return await checking.review(pi, now, last_reply, policy)


async def end_for_answer(pi: Session, now: Goal) -> None:
    await store(pi, await counted(pi, now.being("waiting")))
    runtime.get(pi).clock = None
    await stopped.announce(pi, Stopped(status="waiting"))


async def last_replies(pi: Session, count: int, after: str | None = None) -> list[AssistantMessage]:
    found = await pi.history(last=count, after=after, roles=["assistant"], clip=8_000)
    return [it.message for it in found if isinstance(it.message, AssistantMessage)]


# The session


@plugin.hook(enabled=False)
async def quitting(pi: Session, event: SessionShutdown) -> None:
    now = current(pi)
    if runtime.get(pi).clock is not None:
        await goals.append(pi, await counted(pi, now))
    if not pi.has_ui and event.reason == "quit":  # a move or a reload takes the goal along
        why = "The model asked a question" if now.status == "waiting" else "Pi ended first"
        await pi.fail(f"The goal is not met. {why}; `pi --continue` goes on.")


@plugin.hook(restores=True)
async def started(pi: Session, event: SessionStart) -> None:
    await show(pi, now := await goals.last(pi))
    if now and now.status == "active" and event.reason != "restart":
        await pi.ui.widget(views.widget(now, "interrupted: /goal resume goes on"))


@plugin.hook
async def moved(pi: Session, event: SessionTree) -> None:
    now = runtime.get(pi)
    now.clock = now.round_start = None
    await show(pi, await goals.last(pi))
