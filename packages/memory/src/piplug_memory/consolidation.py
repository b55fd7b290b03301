"""Having a model merge and prune memories. It only proposes; the user sees the result first."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from piplug import PluginError, Session, one_line
from piplug_memory import keeper, prompts
from piplug_memory.lessons import Suggestion, suggestions
from piplug_memory.memories import MAX_TEXT, SOURCES, Change, Memory, checked_text
from piplug_memory.store import Store, refuse_secrets

BATCH_SIZE = 40_000
_TIME_LIMIT = 300
_NEIGHBOURS = 4
_LINE_OVERHEAD = 40


def batches(store: Store) -> list[list[Memory]]:
    """As much as one request takes, with like memories together and the newest first in each.

    Shared memories belong to the repository, and a long one cannot be merged whole, so both are left alone.
    """
    memories = [it for it in store.read().values() if it.scope != "shared" and len(it.text) <= MAX_TEXT]
    several = sum(len(it.text) + _LINE_OVERHEAD for it in memories) > BATCH_SIZE
    found: list[list[Memory]] = []
    room = 0
    for group in _neighbours(store, memories) if several else [memories] * bool(memories):
        if (size := sum(len(it.text) + _LINE_OVERHEAD for it in group)) > room:
            found.append([])
            room = BATCH_SIZE
        found[-1] += group
        room -= size
    return [sorted(batch, key=lambda it: -it.time) for batch in found]


async def propose(pi: Session, batches: Sequence[Sequence[Memory]]) -> list[Change]:
    """A request that fails after others have answered loses only its own part."""
    wording, changes = await keeper.wording(pi), list[Change]()
    for number, batch in enumerate(batches, 1):
        listed = "\n".join(
            f"Of {title}:\n" + "\n".join(wording.line(it, MAX_TEXT) for it in batch if it.scope == scope)
            for scope, title in [("user", "every project"), ("project", "this project")]
        )
        try:
            await pi.ui.widget(f"Consolidating, request {number} of {len(batches)}. Escape cancels.")
            reply = await pi.ask(listed, system=prompts.CONSOLIDATE, timeout=_TIME_LIMIT)
            changes += changes_from(suggestions(reply.text), batch)
        except PluginError as error:
            if not changes:
                raise
            await pi.ui.notify(f"Stopped at request {number}: {one_line(str(error))[:200]}", "warning")
            break
        finally:
            await pi.ui.widget(None)
    return changes


def changes_from(suggested: Iterable[Suggestion], batch: Sequence[Memory]) -> list[Change]:
    """Those that can be made without widening where a memory holds, or raising who speaks in it."""
    free, changes = {it.id: it for it in batch}, []
    for it in suggested:
        ids = list(dict.fromkeys(id.strip("[] ") for id in it.replaces))
        if not ids or not all(id in free for id in ids):
            continue
        old = tuple(free[id] for id in ids)
        with suppress(PluginError):
            change = _merged(old, checked_text(it.text)) if it.text.strip() else Change(old)
            if change.old and change.old != (change.new,):
                changes.append(change)
                free = {id: memory for id, memory in free.items() if id not in ids}
    return changes


def _merged(old: tuple[Memory, ...], text: str) -> Change:
    if len({(it.scope, frozenset(it.triggers)) for it in old}) > 1:
        return Change()
    if kept := next((it for it in old if it.gist[0] == Memory(text).gist[0]), None):
        return Change(tuple(it for it in old if it is not kept))
    source = min((it.source for it in old), key=SOURCES.index)
    new = replace(old[0], text=text, source=source, pinned=any(it.pinned for it in old))
    refuse_secrets(new)
    return Change(old, new)


def _neighbours(store: Store, memories: Sequence[Memory]) -> Iterator[list[Memory]]:
    left = {it.id: it for it in memories}
    for memory in memories:
        if left.pop(memory.id, None):
            near = [it.id for it, _ in store.search(memory.text)[: _NEIGHBOURS + 1]]
            yield [memory, *(left.pop(id) for id in near if id in left)]
