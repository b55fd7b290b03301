"""Keep long tool results out of the model's context, by hand or as they arrive."""

from piplug import Plugin, Session
from piplug.events import AddEntries, BeforeAgentStart, Compaction, SessionBeforeCompact, TurnEnd
from piplug.messages import ToolResultMessage

plugin = Plugin("trim")

LONG = 2_000


def shortened(text: str) -> str:
    return f"{text[:200]}\n[trimmed]\n{text[-200:]}"


@plugin.command
async def trim(pi: Session) -> None:
    """Shorten every long tool result."""
    results = {
        it.id: it.message.text for it in await pi.context() if isinstance(it.message, ToolResultMessage)
    }
    await pi.edit_context({key: shortened(text) for key, text in results.items() if len(text) > LONG})


@trim.subcommand
async def undo(pi: Session) -> None:
    """Bring the full results back."""
    await pi.restore_context(key for key, edit in (await pi.context_edits()).items() if edit == "replaced")


@trim.subcommand
async def auto(pi: Session) -> None:
    """Shorten each long result before the model reads it."""
    await on_arrival.switch(pi, True)
    await explain.switch(pi, True)


@plugin.hook(enabled=False)
async def on_arrival(pi: Session, turn: TurnEnd) -> AddEntries:
    results = zip(turn.tool_result_entry_ids, turn.tool_results, strict=True)
    return AddEntries(edits={key: shortened(it.text) for key, it in results if len(it.text) > LONG})


@plugin.hook(enabled=False, full=True)
async def explain(pi: Session, run: BeforeAgentStart) -> None:
    run.prompt_parts.guidelines.append("Long tool results are trimmed, so ask for small ranges.")


@plugin.hook(full=True, timeout=None)
async def summarize(pi: Session, event: SessionBeforeCompact) -> Compaction:
    plan = event.preparation
    older = [*(plan.messages_to_summarize or []), *(plan.turn_prefix_messages or [])]
    text = f"{plan.previous_summary or ''}\n\n{await pi.transcript(older)}"
    reply = await pi.ask(text, system="Summarize this in ten lines. Keep file names and decisions.")
    details = {"messages": len(older)}
    return Compaction(reply.text, plan.first_kept_entry_id, plan.tokens_before, details=details)
