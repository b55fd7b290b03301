"""Learning from a run that has settled, in a fork that the provider's cache serves."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from piplug import PluginError, Session
from piplug.agents import spawn
from piplug.messages import AssistantMessage, BashMessage, ToolResultMessage, UserMessage
from piplug_memory import keeper, lessons, prompts
from piplug_memory.history import Proposal
from piplug_memory.lessons import Lesson, Said
from piplug_memory.memories import Change
from piplug_memory.recall import IN_PROMPT
from piplug_memory.store import refuse_secrets

TIME_LIMIT = 120
_RELATED = 8
_LOOK_BACK = 200


async def learn(pi: Session, typed: Sequence[str], *, apply: bool) -> tuple[list[Change], list[Change]]:
    """Returns the changes that were made, and those that wait for `/memory review`."""
    if not (said := await _worth_asking(pi, typed)):
        return [], []
    found = [it for it in await _ask(pi, said) if _can_be_stored(it)]
    made = (
        await keeper.apply(pi, sure)
        if (sure := [it.change for it in found if apply and it.is_grounded])
        else []
    )
    store, proposed = await keeper.open_store(pi), []
    known = {it.gist for it in (await keeper.read(pi)).values() if not it.is_note}
    waiting = [it.change for _, it in await asyncio.to_thread(store.proposals.read)]
    for lesson in (it for it in found if it.change not in (*sure, *waiting)):
        if lesson.change.old or (lesson.change.new and lesson.change.new.gist not in known):
            await asyncio.to_thread(
                store.proposals.add, Proposal(change=lesson.change, quote=_masked(lesson.quote))
            )
            proposed.append(lesson.change)
    return made, proposed


async def _worth_asking(pi: Session, typed: Sequence[str]) -> list[Said]:
    recent = [it.message for it in await pi.history(last=_LOOK_BACK, roles=["user", "assistant"], clip=2_000)]
    before = lessons.replies_before(
        (isinstance(it, UserMessage), it.text.strip())
        for it in recent
        if isinstance(it, UserMessage | AssistantMessage)
    )
    return [said for words in typed if (said := lessons.screened(words, before.get(words, "")))]


async def _ask(pi: Session, said: Sequence[Said]) -> list[Lesson]:
    await keeper.read(pi)
    related = {
        memory.id: memory
        for it in said
        for memory in (await keeper.search(pi, f"{it.words} {it.confirmed}"))[:_RELATED]
    }
    wording = await keeper.wording(pi)
    request = prompts.lesson(
        (it.words for it in said), (wording.line(it, IN_PROMPT) for it in related.values())
    )
    try:
        async with asyncio.timeout(TIME_LIMIT), await spawn(pi, "memory", fork=True, tools=[]) as fork:
            outcome = await fork.prompt(request, max_turns=2)
    except TimeoutError:
        raise PluginError(f"The model did not answer within {TIME_LIMIT} seconds.") from None
    if outcome.status == "error":
        raise PluginError(outcome.error or "The request failed.")
    if outcome.status == "aborted" or not (suggested := lessons.suggestions(outcome.text)):
        return []
    results = [
        it.message
        for it in await pi.history(
            last=_LOOK_BACK, roles=["toolResult", "bashExecution"], clip=50_000, originals=True
        )
    ]
    outside = "\n".join(
        it.output if isinstance(it, BashMessage) else it.text
        for it in results
        if isinstance(it, ToolResultMessage | BashMessage)
    )
    return await asyncio.to_thread(lessons.judged, suggested, said, related, outside, wording.branch)


def _can_be_stored(lesson: Lesson) -> bool:
    with suppress(PluginError):
        for memory in filter(None, [lesson.change.new, *lesson.change.old]):
            refuse_secrets(memory)
        return True
    return False


def _masked(text: str) -> str:
    from piplug.likely_secrets import mask_secrets

    return mask_secrets(text)[:500]
