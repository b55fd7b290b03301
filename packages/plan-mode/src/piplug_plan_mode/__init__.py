"""Plan mode: the model reads, asks and writes a plan, and changes nothing until the user agrees."""

import asyncio

from pydantic import BaseModel

from piplug import ModelChoice, PinnedText, Plugin, PluginError, Session, ToolCall, ToolOutput
from piplug.events import (
    AgentSettled,
    BeforeAgentStart,
    Input,
    MessageEnd,
    PrepareRun,
    ReplaceMessage,
    SessionBeforeTree,
    SessionStart,
    SessionTree,
)
from piplug.messages import AssistantMessage, CustomMessage, TextPart
from piplug.readonly import ReadOnly
from piplug_plan_mode import prompts, questions, views
from piplug_plan_mode.document import title_of
from piplug_plan_mode.mode import Switch
from piplug_plan_mode.plans import Plans
from piplug_plan_mode.review import Review
from piplug_plan_mode.settings import PlanSettings


class Launch(BaseModel):
    flag_used: bool = False


class Approved(BaseModel):
    title: str
    text: str


class Switched(BaseModel):
    on: bool


async def is_ours(pi: Session, call: ToolCall) -> bool:
    """Not marked read-only, which other policies would honour too. An extension may have taken a name."""
    ours = {tool.__name__: tool.__doc__ for tool in (plan_ask, plan_write)}
    return any(it.name == call.tool_name and it.description == ours.get(it.name) for it in await pi.tools())


async def enforce(pi: Session, on: bool) -> None:
    for part in prompted, run_starts, policy, pinned_rules:
        await part.switch(pi, on)
    await pi.ui.status("plan mode" if on else None)
    await switched.announce(pi, Switched(on=on))


async def may_begin(pi: Session) -> bool:
    if switch.get(pi).on or not (pi.has_ui and pi.background.busy):
        return True
    names = [it.name for it in pi.background.work if not it.endless]
    shown = ", ".join(names[:6]) + (" and others" if names[6:] else "")
    warning = f"Still at work: {shown}. Workers that write are interrupted, and can go on after planning."
    return await pi.ui.confirm("Start plan mode?", warning)


async def begin(pi: Session) -> None:
    if not await switch.enter(pi):
        return
    if not any(tool.name == "plan_write" and tool.active for tool in await pi.tools()):
        await pi.ui.notify("No plan can be saved: the tool plan_write is off. Add it to --tools.", "warning")
    if not await pi.is_idle():
        await pi.add_message(await briefing(pi), display=False)


async def rules(pi: Session) -> str:
    current = await plans.current(pi)
    return prompts.briefing(current, current.path(pi) if current else None, has_user=pi.has_ui)


plugin = Plugin("plan-mode")
flag = plugin.flag("plan", "Start in plan mode")
launch = plugin.memory(Launch, lasts="process")
settings = plugin.settings(PlanSettings)
choice = ModelChoice(settings, "Planning model")
policy = ReadOnly(plugin, reason=prompts.REFUSAL, allow=is_ours)
pinned_rules = PinnedText(plugin, rules)
switch = Switch(plugin, choice, enforce)
plans = Plans(plugin)
approved = plugin.topic(Approved)
switched = plugin.topic(Switched)
reviews = Review(plugin, switch, plans, begin)


# The user


@plugin.command
async def plan(pi: Session, args: str) -> None:
    """Plan before changing anything."""
    if args:
        if await may_begin(pi):
            await begin(pi)
            await pi.send(args)
        else:
            await pi.ui.set_editor_text(f"/plan {args}")
        return
    on = switch.get(pi).on
    actions = {"Review the plan": review} if await plans.current(pi) else {}
    actions |= {"Leave plan mode": exit_} if on else {"Start planning": start}
    actions |= {"Choose the planning model": model, "Show the status": status}
    if (
        chosen := await pi.ui.select(f"Plan mode is {'on' if on else 'off'}", actions)
        if pi.has_ui
        else status
    ):
        await chosen.run(pi, "")


@plan.subcommand
async def start(pi: Session) -> None:
    """Enter plan mode."""
    if await may_begin(pi):
        await begin(pi)
        await pi.ui.notify("Plan mode is on: the model can read, and write only its plan.")


@plan.subcommand
async def exit_(pi: Session) -> None:
    """Leave plan mode without implementing."""
    reviews.close(pi)
    await switch.leave(pi)
    await pi.ui.notify("Plan mode is off.")


@plan.subcommand
async def status(pi: Session) -> None:
    """Show the mode, the model, the plan and what confines the shell."""
    mode, current, shell = switch.get(pi), await plans.current(pi), await policy.mechanism(pi)
    if mode.on:
        used = f"{await pi.model()}" + (f", then back to {mode.earlier.model}" if mode.earlier else "")
    else:
        try:
            used = str(await choice.get(pi) or "the session's")
        except PluginError as error:
            used = str(error)
    await pi.ui.notify(
        f"Plan mode is {'on' if mode.on else 'off'}.\nPlanning model: {used}\n"
        f"Plan: {current.path(pi) if current else 'none yet'}\nShell: {shell.name}. {shell.description}"
    )


@plan.subcommand
async def review(pi: Session) -> None:
    """Read the plan and decide on it."""
    current = await reviews.plan(pi)
    if pi.has_ui:
        await asyncio.wait([reviews.open(pi, current)])
    else:
        await pi.ui.notify(f"{current.text}\n\nTo approve it, send /plan implement or /plan fresh.")


@plan.subcommand
async def implement(pi: Session) -> None:
    """Approve the plan, and implement it here."""
    reviews.close(pi)
    await reviews.implement(pi, await reviews.plan(pi), fresh=False)


@plan.subcommand
async def fresh(pi: Session) -> None:
    """Approve the plan, and implement it in a fresh session."""
    reviews.close(pi)
    await reviews.implement(pi, await reviews.plan(pi), fresh=True)


model = choice.add_to(plan, then=switch.follow_settings)


@plugin.shortcut("ctrl+alt+p")
async def toggle(pi: Session) -> None:
    """Enter or leave plan mode."""
    await (exit_ if switch.get(pi).on else start).run(pi, "")


# The model


@plugin.tool(leader_only=True, sequential=True, view=views.draw_question)
async def plan_ask(pi: Session, question: str, options: list[str]) -> str:
    """Plan mode only: ask the user."""
    require_plan_mode(pi)
    if not pi.has_ui:
        return prompts.NO_USER
    answer = await questions.ask(pi, question, options)
    return prompts.NO_ANSWER if answer is None else prompts.answered(answer)


@plugin.tool(leader_only=True, sequential=True, view=views.draw_plan)
async def plan_write(pi: Session, markdown: str) -> ToolOutput:
    """Plan mode only: submit the plan."""
    require_plan_mode(pi)
    earlier = await plans.current(pi)
    if earlier and earlier.unseen:
        await plans.mark_seen(pi, earlier)
        raise PluginError(prompts.not_saved(earlier))
    await plans.write(pi, earlier, markdown, switch.get(pi).round)
    await (offer_review if pi.has_ui else print_plan).switch(pi, True)
    # Pi prints only a reply of the model's, so with no user the run has to go on to one.
    return ToolOutput(prompts.SAVED, end_run=pi.has_ui)


def require_plan_mode(pi: Session) -> None:
    if not switch.get(pi).on:
        raise PluginError(prompts.ONLY_IN_PLAN_MODE)


async def briefing(pi: Session) -> str:
    switch.note_briefing(pi)
    if current := await plans.current(pi):
        await plans.mark_seen(pi, current)
    return prompts.briefing(current, current.path(pi) if current else None, has_user=pi.has_ui)


# The session


@plugin.hook(restores=True)
async def started(pi: Session, event: SessionStart) -> None:
    await switch.follow_branch(pi, keep_model=event.reason in ("reload", "restart"))
    if flag.get(pi) and not (await launch.get(pi)).flag_used:
        await begin(pi)
        await launch.set(pi, Launch(flag_used=True))


@plugin.hook(wait=True)
async def moving(pi: Session, event: SessionBeforeTree) -> None:
    """Pi does not wait for `moved`, so the next run has to check the branch itself."""
    reviews.close(pi)
    await run_starts.switch(pi, True)


@plugin.hook
async def moved(pi: Session, event: SessionTree) -> None:
    await switch.follow_branch(pi)


@plugin.hook(contains=[prompts.APPROVAL], wait=True)
async def implementing(pi: Session, event: Input) -> None:
    """The prompt is all that reaches a fresh session. Pi waits here, so listeners act before the model."""
    if event.source == "extension" and (text := prompts.approved_text(event.text)):
        await approved.announce(pi, Approved(title=title_of(text), text=text))


@plugin.hook(enabled=False, wait=True)
async def prompted(pi: Session, event: Input) -> None:
    """A run that a job or a worker's report starts is no prompt, and leaves the review open."""
    reviews.close(pi)


@plugin.hook(enabled=False)
async def run_starts(pi: Session, event: BeforeAgentStart) -> PrepareRun | None:
    await switch.follow_branch(pi)
    if not switch.get(pi).on:
        return None
    return PrepareRun(
        message=CustomMessage(custom_type=plugin.name, content=await briefing(pi), display=False)
    )


@plugin.hook(enabled=False, has_ui=True)
async def offer_review(pi: Session, event: AgentSettled) -> None:
    await offer_review.switch(pi, False)
    if not switch.get(pi).on:
        return
    # The Enter that was to send a half-typed message would approve the plan.
    if event.aborted or await pi.ui.editor_text() or not await pi.is_idle():
        await pi.ui.notify("The plan is ready. /plan review opens it.")
    else:
        reviews.open(pi, await reviews.plan(pi))


@plugin.hook(enabled=False)
async def print_plan(pi: Session, event: MessageEnd) -> ReplaceMessage | None:
    reply = event.message
    if not isinstance(reply, AssistantMessage) or reply.stop_reason != "stop" or reply.calls:
        return None
    await print_plan.switch(pi, False)
    if (current := await plans.current(pi)) is None:
        return None
    await pi.ui.notify(f"The plan is saved in {current.path(pi)}.")
    thoughts = [part for part in reply.content if not isinstance(part, TextPart)]
    return ReplaceMessage(reply.model_copy(update={"content": [*thoughts, TextPart(text=current.text)]}))
