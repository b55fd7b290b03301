"""The dialogs behind `/memory`: the list, the editor, and the review of proposals."""

import asyncio
from dataclasses import replace

from piplug import PluginError, Session
from piplug.views import Chosen, Highlighted, Pressed, Typed
from piplug_memory import keeper, views
from piplug_memory.memories import Change, Memory, Scope, checked_text, parse, render
from piplug_memory.store import MAX_FILE_SIZE

NOTHING_YET = "There are no memories yet. Save one with /remember <text>."
_LISTED = 200
_KEYS = {"ctrl+x": "forget", "ctrl+z": "undo"}


async def matching(pi: Session, query: str, memories: dict[str, Memory]) -> list[Memory]:
    """Those that hold every word as typed, which suits a half-typed one, and then the search's matches."""
    words = query.casefold().split()
    exact = [it for it in memories.values() if all(word in f"{it.id} {it.text}".casefold() for word in words)]
    return exact or await keeper.search(pi, query)


async def browse(pi: Session, query: str) -> list[Change]:
    """Returns what the user changed."""
    changes: list[Change] = []
    while True:
        query, chosen = await _pick(pi, query, changes)
        if not chosen:
            return changes
        changes += await edit(pi, chosen)


async def _pick(pi: Session, query: str, changes: list[Change]) -> tuple[str, Memory | None]:
    store, forgotten = await keeper.open_store(pi), 0
    async with pi.ui.pane("Memories", prompt="Search", keys=_KEYS, height=0.8, live=True) as pane:

        async def list_them(selected: int | None = None) -> None:
            memories = await keeper.read(pi)
            found, total = await matching(pi, query, memories), len(memories)
            title = f"Memories · {len(found):,} of {total:,} · Enter edits"
            view = None if found else "Nothing matches."
            await pane.show(view, title=title, choices=views.choices(found[:_LISTED]), selected=selected)

        await pane.show(text=query)
        await list_them(0)
        async for action in pane:
            match action:
                case Typed(text):
                    query = text
                    await list_them(0)
                case Highlighted(Memory() as memory):
                    await pane.show(views.preview(memory, store.path(memory)), scroll="top")
                case Chosen(Memory() as memory):
                    return query, memory
                case Pressed("ctrl+x", Memory() as memory) if memory.id in await keeper.read(pi):
                    changes += await keeper.apply(pi, [Change((memory,))])
                    forgotten += 1
                    await list_them()
                case Pressed("ctrl+z") if forgotten:
                    await asyncio.to_thread(store.undo, pi.id)
                    changes.pop()
                    forgotten -= 1
                    await list_them(0)
    return query, None


async def edit(pi: Session, memory: Memory) -> list[Change]:
    """A text that cannot be saved comes back to the editor, with the reason."""
    if not pi.has_ui:
        raise PluginError(f"Edit the file: {(await keeper.open_store(pi)).path(memory)}")
    title, draft = f"Edit {memory.id}", render(memory).rstrip()
    while (typed := await pi.ui.edit(title, draft)) is not None:
        try:
            new = replace(parse(typed, memory.scope), file=memory.file, id=memory.id)
            checked_text(new.text, MAX_FILE_SIZE // 5)
            return await keeper.apply(pi, [Change((memory,), new)])
        except PluginError as error:
            title, draft = f"Not saved: {error}", typed
            memory = (await keeper.read(pi)).get(memory.id, memory)
    return []


async def move(pi: Session, memory: Memory, scope: Scope) -> list[Change]:
    await allow(pi, scope)
    return await keeper.apply(pi, [Change((memory,), replace(memory, scope=scope))])


async def allow(pi: Session, scope: Scope) -> None:
    if scope == "shared" and "shared" not in (await keeper.open_store(pi, sharing=True)).scopes:
        raise PluginError("Shared memories need a trusted project. Start Pi with --approve, or use /trust.")


async def review(pi: Session) -> list[Change]:
    store, changes = await keeper.open_store(pi), list[Change]()
    await asyncio.to_thread(store.tidy)
    if not (waiting := await asyncio.to_thread(store.proposals.read)):
        await pi.ui.notify("No proposals are waiting.")
    elif not pi.has_ui:
        raise PluginError("Proposals are waiting. Use /memory review in the terminal.")
    for number, (path, proposal) in enumerate(waiting, 1):
        now = await keeper.read(pi)
        # What it was to replace may have been edited or deleted since.
        change = Change(tuple(it for it in proposal.change.old if now.get(it.id) == it), proposal.change.new)
        if change.old or change.new:
            title, body = f"Proposal {number} of {len(waiting)}", views.proposal(change, proposal.quote)
            if (keep := await pi.ui.menu(title, {"Keep": True, "Discard": False}, body=body)) is None:
                break
            changes += await keeper.apply(pi, [change]) if keep else []
        path.unlink(missing_ok=True)
    return changes
