"""Memories that outlast a session: saved by the user or the model, or learned from corrections."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from piplug import Block, Completion, Plugin, PluginError, Session, ToolCall, ToolOutput, one_line
from piplug.context import AgentContext
from piplug.events import (
    AgentSettled,
    BeforeAgentStart,
    BeforeRequest,
    Input,
    PrepareRun,
    PromptSection,
    Section,
    SessionShutdown,
    ToolExecutionStart,
)
from piplug.paths import resolve_path
from piplug_memory import arguments, browsing, keeper, lessons, memory_tool, prompts, recall, views
from piplug_memory.history import Log
from piplug_memory.keeper import RUNTIME, SessionIndex
from piplug_memory.memories import Change, Memory
from piplug_memory.places import FOLDER_PATTERNS, checkout_of
from piplug_memory.settings import MemorySettings
from piplug_memory.triggers import SKILL_BLOCK, Touched, reaches, touched_by

_SECONDS_TO_FINISH = 8


@dataclass
class Learner:
    typed: list[str] = field(default_factory=list)
    """What the user has said since the last lesson, if it passed the first look."""
    task: asyncio.Task[None] | None = None
    warned: bool = False
    leaving: bool = False
    caught_up: bool = False


plugin = Plugin("memory")
settings = plugin.settings(MemorySettings)
indexes = plugin.entries(SessionIndex, "index")
report = plugin.card(views.draw_report, "report")
triggered = plugin.card(views.draw_recall, "triggered")
recalled = plugin.message(views.draw_recall, "recalled")
learner = plugin.state(Learner)


# What the model is given


@plugin.hook(if_exists=FOLDER_PATTERNS)
async def give_index(pi: Session, event: PromptSection) -> Section | None:
    if not (memories := await keeper.read(pi)):
        return None
    text = (await keeper.wording(pi)).index(list(memories.values()))
    await indexes.append(pi, SessionIndex(text=text))
    return Section(text)


@plugin.hook(if_exists=FOLDER_PATTERNS)
async def give_matches(pi: Session, event: BeforeAgentStart) -> PrepareRun | None:
    memories, runtime = await refresh(pi), RUNTIME.get(pi)
    wording, given = await keeper.wording(pi), await keeper.given(pi, indexes)
    wanted = [memories[id] for id in runtime.remembered if id in memories]
    wanted += await matches(pi, event.prompt or "")
    lines = wording.corrections(memories, given) + wording.unseen(wanted, given, recall.IN_PROMPT)
    lines = recall.fitting(lines, recall.PROMPT_BUDGET)
    runtime.remembered = [
        id for id in runtime.remembered if id not in given | recall.lines_in("\n".join(lines))
    ]
    skills = Touched(skills=tuple(SKILL_BLOCK.findall(event.prompt or "")))
    lines += recall.fitting(wording.unseen(fired(pi, skills), given, recall.IN_FULL), recall.TRIGGER_BUDGET)
    if not lines:
        return None
    return PrepareRun(message=recalled.message(prompts.recalled(lines), views.recall_report(lines)))


@plugin.hook(enabled=False, wait=True, has_ui=True)
async def watch_queued(pi: Session, event: Input) -> None:
    """A prompt that joins a run starts none."""
    if event.streaming_behavior:
        skills = Touched(skills=tuple(re.findall(r"^/skill:(\S+)", event.text)))
        await make_due(pi, [*await matches(pi, event.text), *fired(pi, skills)])


@plugin.hook(enabled=False, wait=True)
async def watch_triggers(pi: Session, event: ToolExecutionStart) -> None:
    if isinstance(event.args, dict):
        await make_due(pi, fired(pi, touched_by(event.args, pi.cwd.resolve(), checkout_of(pi.cwd))))


@plugin.hook(enabled=False, wait=True)
async def give_due(pi: Session, event: BeforeRequest) -> None:
    """A message of its own, so that a memory is never part of a tool's result."""
    due = RUNTIME.get(pi).due
    if memories := due.pop(pi.child.id if pi.child else "", None):
        given = await keeper.given(pi, indexes)
        unseen = (await keeper.wording(pi)).unseen(memories.values(), given, recall.IN_FULL)
        if lines := recall.fitting(unseen, recall.TRIGGER_BUDGET):
            await AgentContext(pi).append(text := prompts.recalled(lines))
            given |= recall.lines_in(text)
            if pi.mode == "tui" and not pi.is_child:
                await triggered.show(pi, views.recall_report(lines))
    await give_due.switch(pi, bool(due))


async def matches(pi: Session, prompt: str) -> list[Memory]:
    store = await keeper.open_store(pi)
    return recall.for_prompt(await asyncio.to_thread(store.search, SKILL_BLOCK.sub("", prompt)))


def fired(pi: Session, touched: Touched) -> list[Memory]:
    return [it for it in RUNTIME.get(pi).triggered if any(map(touched.fires, it.triggers))]


async def make_due(pi: Session, memories: Sequence[Memory]) -> None:
    if memories:
        RUNTIME.get(pi).due.setdefault(pi.child.id if pi.child else "", {}).update(
            {it.id: it for it in memories}
        )
        await give_due.switch(pi, True)


async def refresh(pi: Session) -> dict[str, Memory]:
    """Tool calls come to Python only while some memory has a trigger."""
    memories, runtime = await keeper.read(pi), RUNTIME.get(pi)
    if (wanted := (bool(memories), bool(runtime.triggered))) != runtime.watching:
        runtime.watching = wanted
        await watch_queued.switch(pi, wanted[0])
        await watch_triggers.switch(pi, wanted[1])
    return memories


# The model's tool


@plugin.tool(name="memory", description=prompts.TOOL, contained=True, view=views.draw_call)
async def use_memory(
    pi: Session,
    action: Literal["search", "save", "update", "forget"],
    text: str = "",
    query: str = "",
    id: str = "",
    scope: Literal["project", "user"] = "project",
    trigger: str = "",
) -> ToolOutput:
    """
    Args:
        text: For save and update.
        query: For search: words, or an id.
        id: For update and forget.
        scope: user is for every project.
        trigger: Recall it only at path:<glob>, command:<words> or skill:<name>.
    """
    if action == "search":
        return await memory_tool.search(pi, query or id or text)
    if pi.is_child:
        raise PluginError("A worker can only search. Put what is worth keeping in your report.")
    if action == "save":
        output = await memory_tool.save(pi, text, scope, trigger)
    elif action == "update":
        output = await memory_tool.update(pi, id, text, trigger)
    else:
        output = await memory_tool.forget(pi, id)
    await changed(pi)
    return output


@plugin.gate(tools=["write", "edit", "bash"], contains=["memories"])
async def protect_store(pi: Session, call: ToolCall) -> Block | None:
    """A file that the model wrote in the store would pass for the user's."""
    is_inside = reaches(call.input, pi.cwd, keeper.store_of(pi).places.home)
    return Block(prompts.USE_THE_TOOL) if is_inside else None


# Learning from corrections


@plugin.hook(has_ui=True)
async def listen(pi: Session, event: Input) -> None:
    state = learner.get(pi)
    words = "" if event.source == "extension" else lessons.own_words(event.text)
    if lessons.may_teach(words) and settings.get(pi).learn != "off":
        state.typed.append(words)
    if not state.caught_up:
        state.caught_up = True
        await asyncio.to_thread(keeper.store_of(pi).tidy)
        for path, record in unseen_rows(pi).read():
            await report.show(pi, record)
            path.unlink(missing_ok=True)


@plugin.hook(has_ui=True)
async def settled(pi: Session, event: AgentSettled) -> None:
    state = learner.get(pi)
    if state.typed and not event.aborted:
        typed, state.typed = state.typed[-10:], []
        state.task = pi.start_task(learn(pi, typed, after=state.task))
        await finish_learning.switch(pi, True)


@plugin.hook(enabled=False, timeout=_SECONDS_TO_FINISH + 1)
async def finish_learning(pi: Session, event: SessionShutdown) -> None:
    """People often leave right after a correction."""
    state = learner.get(pi)
    state.leaving = True
    if state.task:
        await asyncio.wait([state.task], timeout=_SECONDS_TO_FINISH)


async def learn(pi: Session, typed: list[str], after: asyncio.Task[None] | None) -> None:
    from piplug_memory import learning

    if after:
        await asyncio.wait([after])
    state = learner.get(pi)
    try:
        made, proposed = await learning.learn(pi, typed, apply=settings.get(pi).learn == "apply")
    except PluginError as error:
        if not state.warned:
            await pi.ui.notify(
                f"memory learned nothing: {one_line(str(error))[:200]} Use /remember to save it."
            )
        state.warned = True
        return
    for record in views.lesson_reports(made, proposed):
        if state.leaving:
            unseen_rows(pi).add(record.model_copy(update={"title": f"{record.title}, as you left"}))
        else:
            await changed(pi)
            await report.show(pi, record)


def unseen_rows(pi: Session) -> Log[views.Report]:
    return Log(keeper.store_of(pi).places.unseen, views.Report)


# The user's commands


@plugin.command
async def remember(pi: Session, args: str) -> None:
    """Save a memory, with no model call."""
    new = arguments.remembered(args)
    await browsing.allow(pi, new.scope)
    done = await keeper.apply(pi, [Change(new=new)])
    if not (done and (saved := done[0].new)):
        await pi.ui.notify("That is already remembered.")
        return
    RUNTIME.get(pi).remembered += [] if saved.triggers else [saved.id]
    await changed(pi)
    record = views.change_report(f"saved as {saved.id}", done)
    record.lines += [f"Similar, and kept: {views.listing([it])}" for it in await keeper.similar(pi, saved)]
    await report.show(pi, record)


@remember.completer
async def remember_options(pi: Session, typed: str) -> list[Completion]:
    before, space, word = typed.rpartition(" ")
    wanted = word.startswith("-") and typed.startswith("-")
    return [
        Completion(before + space + it, help)
        for it, help in arguments.OPTIONS.items()
        if wanted and it.startswith(word)
    ]


@plugin.command
async def memory(pi: Session, args: str) -> None:
    """Browse, search and edit the memories."""
    if not (memories := await keeper.read(pi)):
        await pi.ui.notify(browsing.NOTHING_YET)
    elif pi.mode == "tui":
        await show(pi, "changed", await browsing.browse(pi, args))
    else:
        await pi.ui.notify(views.listing(await browsing.matching(pi, args, memories)) or "Nothing matches.")


@memory.subcommand
async def undo(pi: Session) -> None:
    """Take back the last change."""
    undone, left = await asyncio.to_thread((await keeper.open_store(pi)).undo, pi.id)
    await changed(pi)
    await report.show(pi, views.undo_report(undone, left))


@memory.subcommand
async def review(pi: Session) -> None:
    """Keep or discard what was proposed."""
    await show(pi, "learned", await browsing.review(pi))


@memory.subcommand
async def edit(pi: Session, args: str) -> None:
    """Edit a memory, by its id."""
    await show(pi, "changed", await browsing.edit(pi, await named(pi, args)))


@memory.subcommand
async def forget(pi: Session, args: str) -> None:
    """Delete a memory, by its id."""
    await show(pi, "forgot", await keeper.apply(pi, [Change((await named(pi, args),))]))


@memory.subcommand
async def share(pi: Session, args: str) -> None:
    """Move a memory into the repository, to commit."""
    await show(pi, "moved to .pi/memories", await browsing.move(pi, await named(pi, args), "shared"))


@memory.subcommand
async def unshare(pi: Session, args: str) -> None:
    """Move a memory to your own store for this project."""
    await show(pi, "moved to your own store", await browsing.move(pi, await named(pi, args), "project"))


@memory.subcommand("import")
async def import_from_claude(pi: Session, args: str) -> None:
    """Copy Claude Code's memories of this project, or those in a folder."""
    from piplug_memory import claude

    folder = resolve_path(args.strip().strip("\"'"), pi.cwd) if args.strip() else claude.folder_for(pi.cwd)
    found = await asyncio.to_thread(claude.read_folder, folder)
    done = await keeper.apply(pi, [Change(new=it) for it in found.memories])
    skipped = [f"Left out {it}" for it in found.skipped]
    await show(pi, f"imported {len(done):,}", done, skipped)
    if not done:
        await pi.ui.notify("\n".join([f"Nothing in {folder} is new.", *skipped]))


async def complete_id(pi: Session, typed: str) -> list[Completion]:
    found = await browsing.matching(pi, typed, await keeper.read(pi))
    return [Completion(it.id, one_line(it.text[:100])) for it in found[:50]]


for _command in edit, forget, share, unshare:
    _command.completer(complete_id)


@plugin.command
async def consolidate(pi: Session) -> None:
    """Merge and prune the memories, after showing the changes."""
    from piplug_memory import consolidation

    batches = await asyncio.to_thread(consolidation.batches, await keeper.open_store(pi))
    if not batches:
        raise PluginError(browsing.NOTHING_YET)
    if not pi.has_ui:
        raise PluginError("/consolidate asks before it changes anything. Use it in the terminal.")
    if len(batches) > 1 and not await pi.ui.confirm(
        "Consolidate?", f"It takes {len(batches)} large requests."
    ):
        return
    changes = await consolidation.propose(pi, batches)
    if not changes:
        await pi.ui.notify("The model found nothing to merge or prune.")
    elif await pi.ui.review(
        "Consolidate the memories?", views.diff(changes), {"Apply": True, "Cancel": False}
    ):
        await show(pi, "consolidated", await keeper.apply(pi, changes))


@plugin.command
async def init(pi: Session, args: str) -> None:
    """Have the model write or update AGENTS.md."""
    top = checkout_of(pi.cwd)
    # Pi reads one such file in a folder, so a new AGENTS.md would hide a CLAUDE.md.
    existing = next((top / it for it in ("AGENTS.md", "CLAUDE.md") if (top / it).is_file()), None)
    await pi.send(prompts.init(top / "AGENTS.md", existing, args.strip()))


async def named(pi: Session, id: str) -> Memory:
    if not id.strip():
        raise PluginError("Give the memory's id, which /memory shows.")
    return await keeper.get(pi, id)


async def changed(pi: Session) -> None:
    await refresh(pi)
    # Forgetting the last memory removes the folders that the bridge looks for, and the model must still hear.
    await give_matches.switch(pi, True)


async def show(pi: Session, title: str, changes: Sequence[Change], notes: Iterable[str] = ()) -> None:
    if changes:
        await changed(pi)
        record = views.change_report(title, changes)
        await report.show(pi, record.model_copy(update={"lines": [*record.lines, *notes]}))
