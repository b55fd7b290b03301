"""The actions of the model's tool. Whatever it writes is a note, and never speaks for the user."""

from dataclasses import replace

from piplug import PluginError, Session, ToolOutput
from piplug_memory import keeper, prompts
from piplug_memory.memories import Change, Memory, Scope, checked_text, read_trigger
from piplug_memory.recall import IN_FULL, IN_INDEX, IN_PROMPT, SEARCH_BUDGET, fitting

_RESULTS = 10
_LONGEST = 20_000


async def save(pi: Session, text: str, scope: Scope, trigger: str) -> ToolOutput:
    if not text.strip():
        raise PluginError("save needs `text`: the fact, as one sentence that stands alone.")
    wording = await keeper.wording(pi)
    triggers = (read_trigger(trigger),) if trigger.strip() else ()
    new = Memory(checked_text(text), scope, "model", triggers, branch=wording.branch * (scope == "project"))
    done = await keeper.apply(pi, [Change(new=new)])
    if not (done and done[0].new):
        return ToolOutput("That is already remembered.")
    await keeper.read(pi)
    similar = [wording.line(it, IN_INDEX) for it in await keeper.similar(pi, done[0].new)]
    return ToolOutput(prompts.saved(done[0].new.id, similar))


async def search(pi: Session, query: str) -> ToolOutput:
    """An id gives that memory whole, and no words give the newest."""
    memories, wording = await keeper.read(pi), await keeper.wording(pi)
    if named := memories.get(query.strip().strip("[]")):
        return ToolOutput(wording.line(named, _LONGEST))
    found = await keeper.search(pi, query) if query.strip("* ") else list(memories.values())
    lines = fitting(
        (wording.line(it, IN_PROMPT if at else IN_FULL) for at, it in enumerate(found[:_RESULTS])),
        SEARCH_BUDGET,
    )
    if not lines:
        return ToolOutput(prompts.NO_MATCH if memories else "There are no memories yet.")
    more = [f"{len(found) - len(lines):,} more are not shown."] * (len(found) > len(lines))
    return ToolOutput("\n".join(lines + more), details={"found": len(lines)})


async def update(pi: Session, id: str, text: str, trigger: str) -> ToolOutput:
    old = await _changeable(pi, id, "update")
    if not (text.strip() or trigger.strip()):
        raise PluginError("update needs `text`: the whole new text.")
    triggers = (read_trigger(trigger),) if trigger.strip() else old.triggers
    new = replace(old, text=checked_text(text) if text.strip() else old.text, triggers=triggers)
    if new != old:
        branch = (await keeper.wording(pi)).branch * (old.scope == "project")
        await keeper.apply(pi, [Change((old,), replace(new, source="model", pinned=False, branch=branch))])
    return ToolOutput(f"Updated {old.id}.", details={"was": old.text[:IN_PROMPT]})


async def forget(pi: Session, id: str) -> ToolOutput:
    old = await _changeable(pi, id, "forget")
    await keeper.apply(pi, [Change((old,))])
    return ToolOutput(f"Forgot {old.id}.", details={"was": old.text[:IN_PROMPT]})


async def _changeable(pi: Session, id: str, action: str) -> Memory:
    if not id.strip():
        raise PluginError(f"{action} needs `id`: the name in brackets before a memory. Search to find it.")
    memory = await keeper.get(pi, id)
    if memory.scope == "shared":
        raise PluginError(
            f"{memory.id} is shared in the repository, so only the user changes it, with /memory."
        )
    return memory
