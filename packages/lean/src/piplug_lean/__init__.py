"""Keeps old tool traffic out of a long session's requests, so that it costs less."""

from typing import Annotated

from pydantic import Field

from piplug import Block, PiError, Plugin, PluginError, Session, ToolCall, ToolOutput
from piplug.context import AgentContext
from piplug.events import BeforeRequest, Compaction, SessionBeforeCompact, SessionCompact, SessionTree
from piplug.messages import CustomMessage, SummaryMessage
from piplug_lean import outputs, prompts, recalling, savings, summaries
from piplug_lean.keeping import Keeping
from piplug_lean.recalling import stored_in
from piplug_lean.settings import LeanSettings
from piplug_lean.trimming import Follower, Followers, bring_back, drop_bound_thinking
from piplug_lean.views import Report, draw_recall, draw_report, tokens_by_kind

plugin = Plugin("lean")
settings = plugin.settings(LeanSettings)
followers = plugin.state(Followers)
switches = plugin.entries(savings.Switch, "switch")
batches = plugin.entries(savings.BatchRecord, "batch")
report = plugin.card(draw_report, "report")


async def is_on(pi: Session) -> bool:
    state = followers.get(pi)
    if not state.has_read_switch:
        last = await switches.last(pi)
        state.switched_on, state.has_read_switch = last.on if last else None, True
    return settings.get(pi).enabled if state.switched_on is None else state.switched_on


@plugin.hook(min_size=outputs.SHORT)
async def trim(pi: Session, event: BeforeRequest) -> None:
    if not await is_on(pi):
        return
    follower = followers.get(pi).of(pi)
    for record in await follower.trim(pi, settings.get(pi)):
        if not pi.is_child:
            await batches.append(pi, record)
    # No hook hears of a child's compaction.
    if pi.is_child and follower.take_compaction():
        await repeat_users_words(pi)


@plugin.hook(wait=True)
async def moved(pi: Session, event: SessionTree) -> None:
    followers.get(pi).has_read_switch = False


@plugin.tool(read_only=True, view=draw_recall)
async def recall(
    pi: Session, id: str = "", search: str = "", offset: Annotated[int, Field(ge=0)] = 0
) -> ToolOutput | str:
    """Get text that left your context: by the id in a [lean: …] placeholder, or search by words.
    Both give only its matching lines. offset counts characters."""
    context, id, words = AgentContext(pi), recalling.id_in(id), search.split()
    if id and ((found := await context.find(id=id, images=True)) or not words):
        return ToolOutput(recalling.by_id(found, id, offset, words))
    if not words:
        raise PluginError(prompts.NEEDS_ID_OR_SEARCH)
    return recalling.by_search(await context.find(words=words), words)


@plugin.gate(contains=[prompts.MARK], except_tools=["recall", "read", "grep", "find", "ls"])
def refuse_placeholders(pi: Session, call: ToolCall) -> Block | None:
    reason = recalling.refusal(call.input, pi.cwd)
    return Block(reason) if reason else None


@plugin.hook(wait=True)
async def compacted(pi: Session, event: SessionCompact) -> None:
    if await is_on(pi):
        await repeat_users_words(pi)


async def repeat_users_words(pi: Session) -> None:
    context = AgentContext(pi)
    now = (await context.update()).added
    summary = now[0].message if now else None
    if not isinstance(summary, SummaryMessage) or summary.summary.startswith(prompts.SUMMARY):
        return
    present = {it.id for it in now}
    gone = list(stored_in([it for it in await context.find(roles=["user"]) if it.id not in present]))
    if words := summaries.users_words(gone, settings.get(pi).user_characters):
        text = f"{prompts.EARLIER_WORDS}\n{words}"
        if not any(isinstance(it.message, CustomMessage) and it.message.text == text for it in now):
            await context.append(text)


@plugin.command
async def lean(pi: Session) -> None:
    """Show what fills the context, and what was saved."""
    follower = Follower()
    traffic = await follower.catch_up(pi, settings.get(pi))
    model = follower.limits.model
    own = {it.id: it for it in await pi.tree.branch(types=[savings.BATCH, savings.SWITCH], full=True)}
    branch = await pi.tree.branch(types=["assistant", "compaction", savings.BATCH, savings.SWITCH])
    shown = Report(
        on=await is_on(pi),
        window=model.context_window if model else 0,
        tokens=tokens_by_kind(traffic, await pi.system_prompt(), await pi.tools(schemas=True)),
        savings=savings.add_up(own.get(it.id, it) for it in branch if it.id in own or not it.custom_type),
    )
    await report.show(pi, shown)


@lean.subcommand
async def off(pi: Session) -> None:
    """Bring everything back into the context, and leave nothing more out."""
    await switch(pi, on=False)
    if not await pi.is_idle():
        await pi.ui.notify("lean is off. What it left out comes back when this run ends.")
        await pi.wait_until_idle()
    count = await bring_back(pi, settings.get(pi))
    followers.get(pi).leader = Follower()
    back = (
        f" {count} shortened {'message is' if count == 1 else 'messages are'} whole again." if count else ""
    )
    await pi.ui.notify(f"lean is off.{back}")


@lean.subcommand
async def on(pi: Session) -> None:
    """Leave old tool traffic out again."""
    await switch(pi, on=True)
    await pi.ui.notify("lean is on.")


async def switch(pi: Session, *, on: bool) -> None:
    await switches.append(pi, savings.Switch(on=on))
    followers.get(pi).has_read_switch = False


@lean.subcommand
async def compact(pi: Session) -> None:
    """Compact at once, with no model call."""
    await summarize.switch(pi, True)
    try:
        await pi.compact()
    except PiError:
        if pi.mode != "tui":  # where Pi has already shown it
            raise
    else:
        await drop_bound_thinking(pi, settings.get(pi))
    finally:
        await summarize.switch(pi, False)


@plugin.hook(enabled=False)
async def summarize(pi: Session, event: SessionBeforeCompact) -> Compaction:
    plan, values = event.preparation, settings.get(pi)
    entries = await AgentContext(pi).find()
    order = {it.id: at for at, it in enumerate(await pi.tree.branch())}
    gone = [it for it in entries if order[it.id] < order[plan.first_kept_entry_id]]
    older = sum(1 for _ in stored_in(gone))
    text = summaries.summary(list(stored_in(entries)), older, Keeping(values), values.user_characters)
    return Compaction(text, plan.first_kept_entry_id, plan.tokens_before)
