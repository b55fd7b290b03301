"""Asks before a command destroys work that exists nowhere else."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING

from piplug import Block, Plugin, PluginError, Session, ToolCall
from piplug.events import AgentEnd, AgentStart, SessionStart, SessionTree, ToolResult
from piplug.paths import resolve_path
from piplug.readonly import as_written, only_reads
from piplug_guard import prompts, views
from piplug_guard.approval import Approvals, Approved, Question
from piplug_guard.authorship import Notes
from piplug_guard.concerns import Concern, Harm
from piplug_guard.places import Places
from piplug_guard.settings import Mode, Rules, combined

if TYPE_CHECKING:
    from piplug_guard.copies import Copies
    from piplug_guard.tracking import Tracker
    from piplug_guard.verdict import Review

plugin = Plugin("guard")
settings = plugin.settings(Rules)
modes = plugin.entries(Mode, "mode")
notes = plugin.entries(Notes, "notes")
mode = plugin.state(Mode)
turn = plugin.state(asyncio.Lock)
approvals = Approvals(settings, plugin.memory(Approved, "session"))


@plugin.state
def tracker() -> "Tracker":
    from piplug_guard.tracking import Tracker

    return Tracker(notes)


# The user


@plugin.command
async def guard(pi: Session) -> None:
    """Show what is guarded, the rules and your lasting answers."""
    lasting = await approvals.for_session(pi), approvals.always(pi)
    copies = Places.around(pi.cwd).name(store) if (store := copies_in(pi)).exists() else None
    await pi.ui.notify(views.summary(mode.get(pi).ask, rules_in(pi), *lasting, copies))


@guard.subcommand
async def ask(pi: Session) -> None:
    """Ask before every call that is not read-only, in this session."""
    await choose(pi, Mode(ask=True))


@guard.subcommand
async def auto(pi: Session) -> None:
    """Ask only before destructive commands."""
    await choose(pi, Mode(ask=False))


@guard.subcommand
async def check(pi: Session, args: str) -> None:
    """Show the verdict on a command without running it."""
    if not args:
        raise PluginError("Give a command, as in /guard check git reset --hard")
    if late := (review := read(pi, args)).late_revert():
        await pi.ui.notify(f"Refused: {prompts.run_apart(*map(str, late))}")
        return
    concerns, _ = await judge(pi, review)
    await pi.ui.notify(
        views.verdict([it for it in concerns if not await approvals.is_approved(pi, it.subjects)])
    )


@guard.subcommand
async def forget(pi: Session) -> None:
    """Take back each "Yes, for this session" and this project's "Always"."""
    await approvals.forget(pi)
    await guard.run(pi, "")


async def choose(pi: Session, chosen: Mode) -> None:
    await enforce(pi, chosen)
    await modes.append(pi, chosen)
    await guard.run(pi, "")


async def enforce(pi: Session, chosen: Mode) -> None:
    mode.get(pi).ask = chosen.ask
    await other_tools.switch(pi, chosen.ask)
    await pi.ui.status("guard: ask" if chosen.ask else None)


# The model


@plugin.gate(tools=["bash"])
async def shell(pi: Session, call: ToolCall) -> Block | None:
    command = as_written(call)
    review = read(pi, command)
    concerns, copies = await judge(pi, review)
    if denied := [it for it in concerns if it.kind == "deny"]:
        return Block(prompts.denied(denied))
    if review.suspects and (late := review.late_revert()):
        return Block(f"Nothing ran. {prompts.run_apart(*map(str, late))}")
    notice = None
    try:
        notice = await keep(pi, copies) if copies else None
    except OSError as error:
        concerns += [review.not_copied(error)] if copies and copies.doubtful else []
    for fault in settings.faults(pi):
        concerns.append(
            Concern("ask", "", Harm(f"A rule that forbids this may be lost. {fault.rstrip('.')}"))
        )
    unlisted = mode.get(pi).ask and not await only_reads(pi, call)
    if concerns or unlisted:
        question = Question(
            "Run this command?",
            views.command(command),
            concerns,
            [command.strip()] * unlisted,
            review.is_one_call,
        )
        block = await approvals.ask(pi, question, turn.get(pi))
        await tracker.get(pi).answered(pi)
        if block:
            return block
    if notice and pi.has_ui:
        await pi.ui.notify(notice)
    await tracker.get(pi).before_command(pi, call, review)
    return None


@plugin.gate(enabled=False)
async def other_tools(pi: Session, call: ToolCall) -> Block | None:
    name = call.tool_name
    if name == "bash" or await only_reads(pi, call):
        return None
    detail = views.arguments(call.input)
    if name in ("edit", "write"):
        path = resolve_path(str(call.input.get("path")), pi.cwd, existing=name == "edit")
        detail = await asyncio.to_thread(
            views.change, name, call.input, path, Places.around(pi.cwd).name(path)
        )
    question = Question(f"Allow {name}?", detail, subjects=[views.TOOL + name])
    block = await approvals.ask(pi, question, turn.get(pi))
    await tracker.get(pi).answered(pi)
    return block


def rules_in(pi: Session) -> Rules:
    return combined(layer.values for layer in settings.layers(pi))


def read(pi: Session, command: str) -> "Review":
    from piplug_guard.verdict import Case, review

    return review(Case(command, str(pi.cwd), os.environ, rules_in(pi)))


async def judge(pi: Session, review: "Review") -> "tuple[list[Concern], Copies | None]":
    from piplug_guard.copies import Copies

    if not review.suspects:
        return list(review.concerns), None
    known, copies = await tracker.get(pi).authorship(pi), Copies()
    return await asyncio.to_thread(review.finish, Places.around(pi.cwd, pi.leader.cwd), known, copies), copies


async def keep(pi: Session, copies: "Copies") -> str | None:
    """Returns what to tell the user, if some of them may hold the user's work."""
    from piplug_guard.copies import trim

    folder = await asyncio.to_thread(copies.write, copies_in(pi))
    pi.start_task(asyncio.to_thread(trim, folder.parent))
    return views.copied(copies.doubtful, Places.around(pi.cwd).name(folder)) if copies.doubtful else None


def copies_in(pi: Session) -> Path:
    return pi.setup.agent_dir / "guard" / "copies"


# What the model makes, it may destroy


@plugin.hook(has_ui=True)
async def prompted(pi: Session, event: AgentStart) -> None:
    tracker.get(pi).survey(pi)


@plugin.gate(tools=["edit", "write"])
async def editing(pi: Session, call: ToolCall) -> None:
    path = resolve_path(str(call.input.get("path")), pi.cwd, existing=call.tool_name == "edit")
    await tracker.get(pi).before_edit(pi, call, path)


@plugin.hook(tools=["bash", "edit", "write"])
async def ran(pi: Session, result: ToolResult) -> None:
    if tracker.get(pi).after(pi, result):
        await finished.switch(pi, True)


@plugin.hook(enabled=False)
async def finished(pi: Session, event: AgentEnd) -> None:
    await tracker.get(pi).save(pi)


# The session


@plugin.hook(restores=True)
async def started(pi: Session, event: SessionStart) -> None:
    await enforce(pi, await modes.last(pi) or Mode())
    await tracker.get(pi).authorship(pi)


@plugin.hook
async def moved(pi: Session, event: SessionTree) -> None:
    """The mode and the files are the session's and not a branch's, so the new branch has to record them."""
    if (await modes.last(pi) or Mode()) != mode.get(pi):
        await modes.append(pi, mode.get(pi))
    await tracker.get(pi).save_all(pi)
