"""A todo list that the model keeps and the user watches."""

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel

from piplug import Completion, PinnedText, Plugin, PluginError, Session, ToolOutput
from piplug.events import (
    AgentBeforeSettle,
    AgentSettled,
    KeepGoing,
    SessionStart,
    SessionTree,
)
from piplug.views import as_text
from piplug_todo import views
from piplug_todo.items import MAX_ITEMS, Item, Todos
from piplug_todo.prompts import COMPACTED, EDITED, FILLED, REMINDER, note
from piplug_todo.settings import TodoSettings
from piplug_todo.stopping import stopped_short

_LOOK_BACK = 200
_MARKER = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+(?:\[ \]\s+)?")


class Plan(BaseModel):
    text: str


class PlanMode(BaseModel):
    on: bool


@dataclass
class Runtime:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    quiet_turn: str | None = None
    """The user's message after which there has been a reminder or an abort."""
    is_planning: bool = False


plugin = Plugin("todo")
settings = plugin.settings(TodoSettings)
lists = plugin.entries(Todos, "todos")
reminder = plugin.message(views.draw_reminder, "reminder")
runtime = plugin.state(Runtime)


async def current(pi: Session) -> Todos:
    return await lists.last(pi) or Todos()


async def listing(pi: Session) -> str | None:
    now = await current(pi)
    return str(now) if now.items else None


pinned = PinnedText(plugin, listing, heading=f"[{COMPACTED}]")


async def update(pi: Session, change: Callable[[Todos], Todos]) -> Todos:
    async with runtime.get(pi).lock:
        before = await current(pi)
        if (after := change(before)) != before:
            await lists.append(pi, after)
            await show(pi, after)
        return after


async def show(pi: Session, now: Todos) -> None:
    forms = views.widget(now) if now.unfinished else []
    await pi.ui.widget(forms[0] if forms else None, shorter=forms[1:])
    await pinned.switch(pi, bool(now.items))
    for hook in finishing, settled:
        await hook.switch(pi, pi.mode == "tui" and bool(now.unfinished))


# The model


@plugin.tool(contained=True, leader_only=True, sequential=True, view=views.draw_call)
async def todo(
    pi: Session,
    add: list[str] | None = None,
    start: list[int] | None = None,
    done: list[int] | None = None,
    drop: list[int] | None = None,
) -> ToolOutput:
    """Track work of 3+ steps in a list that the user sees. Add items; mark them by id as you go. Returns the list."""  # noqa: E501
    # A model that has to fill every parameter sends [""] and [0] for those that it does not mean.
    texts = [text for text in add or () if text.strip()]
    marks = [[id for id in ids or () if id] for ids in (start, done, drop)]
    now = await update(pi, lambda it: it.changed(texts, *marks))
    return ToolOutput(str(now), details=now)


@plugin.hook(enabled=False)
async def finishing(pi: Session, event: AgentBeforeSettle) -> KeepGoing | None:
    if event.outcome != "completed" or event.continues or pi.background.busy or not settings.get(pi).remind:
        return None
    if runtime.get(pi).is_planning:
        return None
    asked = await pi.history(last=1, roles=["user"])
    since = await pi.history(last=_LOOK_BACK, after=asked[0].id if asked else None, roles=["assistant"])
    if not stopped_short([entry.message for entry in [*asked, *since]]):
        return None
    now = await current(pi)
    if not (now.unfinished and await claim_turn(pi)):
        return None
    await reminder.send(pi, note(REMINDER, now), now)
    return KeepGoing()


@plugin.hook(enabled=False)
async def settled(pi: Session, event: AgentSettled) -> None:
    if event.aborted:
        await claim_turn(pi)


@plugin.listener("goal.stopped")
async def goal_stopped(pi: Session, goal: object) -> None:
    """A reminder would take the model past the goal's limits."""
    await claim_turn(pi)


@plugin.listener("plan-mode.switched")
async def planning(pi: Session, mode: PlanMode) -> None:
    """Plan mode forbids the work that a reminder asks for."""
    runtime.get(pi).is_planning = mode.on


async def claim_turn(pi: Session) -> bool:
    """True only once for each message of the user's."""
    turn = "".join(entry.id for entry in await pi.history(last=1, roles=["user"]))
    earlier, runtime.get(pi).quiet_turn = runtime.get(pi).quiet_turn, turn
    return turn != earlier


# The user


@plugin.command
async def todos(pi: Session) -> None:
    """Show the todo list."""
    now = await current(pi)
    await pi.ui.notify(
        as_text([f"Todo: {now.progress}", *map(views.line, now.items)]) if now.items else str(now)
    )


@todos.subcommand("add")
async def add_item(pi: Session, args: str) -> None:
    """Add an item, or one for each line."""
    texts = [_MARKER.sub("", line) for line in args.splitlines() if line.strip()]
    if not texts:
        raise PluginError("Give the item's text, as in /todos add Update the README")
    await edit(pi, lambda it: it.changed(add=texts))


@todos.subcommand("done")
async def finish_items(pi: Session, args: str) -> None:
    """Mark items as done, by number."""
    await edit(pi, lambda it: it.changed(done=numbers(args)))


@todos.subcommand("drop")
async def drop_items(pi: Session, args: str) -> None:
    """Remove items, by number."""
    await edit(pi, lambda it: it.changed(drop=numbers(args)))


@finish_items.completer
async def unfinished_numbers(pi: Session, typed: str) -> list[Completion]:
    return offer((await current(pi)).unfinished, typed)


@drop_items.completer
async def all_numbers(pi: Session, typed: str) -> list[Completion]:
    return offer((await current(pi)).items, typed)


@todos.subcommand
async def clear(pi: Session) -> None:
    """Empty the list."""
    await edit(pi, lambda _: Todos())


def offer(items: Iterable[Item], typed: str) -> list[Completion]:
    """A word of an item's text completes to its number."""
    before, space, word = typed.casefold().rpartition(" ")
    found = [it for it in items if word in (str(it.id) if word.isdecimal() else it.text.casefold())]
    left = [it for it in found if str(it.id) not in before.split()]
    return [Completion(f"{before}{space}{it.id}", it.text, str(it.id)) for it in left]


def numbers(args: str) -> list[int]:
    words = args.replace(",", " ").split()
    if not words or not all(re.fullmatch(r"#?\d{1,9}", word) for word in words):
        raise PluginError("Give the items' numbers, as in /todos done 1 3")
    return [int(word.removeprefix("#")) for word in words]


async def edit(pi: Session, change: Callable[[Todos], Todos]) -> None:
    await pi.add_message(note(EDITED, await update(pi, change)), display=False)
    await todos.run(pi, "")


@plugin.listener("plan-mode.approved")
async def fill(pi: Session, plan: Plan) -> None:
    from piplug_todo.plans import steps_of  # markdown-it is slow to import, and most sessions have no plan

    def extended(now: Todos) -> Todos:
        left = now.model_copy(update={"items": tuple(now.unfinished)})
        new = [step for step in steps if all(step != item.text for item in left.items)]
        return left.changed(add=new[: MAX_ITEMS - len(left.items)])

    usable = any(tool.name == "todo" and tool.active for tool in await pi.tools())
    if usable and settings.get(pi).from_plans and (steps := steps_of(plan.text)):
        await pi.add_message(note(FILLED, await update(pi, extended)), display=False)


# The session


@plugin.hook(restores=True)
async def started(pi: Session, event: SessionStart) -> None:
    await show(pi, await current(pi))


@plugin.hook
async def moved(pi: Session, event: SessionTree) -> None:
    await show(pi, await current(pi))
