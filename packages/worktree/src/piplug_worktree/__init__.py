"""Moves the conversation into a git worktree and back, and applies, keeps or removes the work."""

import asyncio
from dataclasses import dataclass
from typing import Literal, cast, get_args

from piplug import Block, Plugin, PluginError, Session, ToolCall, ToolOutput, Work
from piplug.events import AgentSettled, SessionStart
from piplug.git import UserWorktree
from piplug_worktree import prompts, views, work
from piplug_worktree.moves import Move, Moves
from piplug_worktree.places import Place, name_of, worktree_around
from piplug_worktree.settings import WorktreeSettings
from piplug_worktree.work import Ending

_STARTS = {"--head": "head", "--uncommitted": "uncommitted"}


@dataclass
class Requested:
    """The move that the model has asked for. It happens once the run has ended."""

    move: Move | None = None


plugin = Plugin("worktree")
plugin.flag("worktree", "Start in the git worktree of this name", default="", command="worktree enter")
settings = plugin.settings(WorktreeSettings)
requested = plugin.state(Requested)
moves = Moves(plugin)


# The user


@plugin.command
async def worktree(pi: Session, args: str) -> None:
    """Move the conversation into a git worktree: /worktree NAME"""
    if args:
        await enter.run(pi, args)
    elif not await moves.arrive(pi):
        await show(pi)


@worktree.subcommand
async def enter(pi: Session, args: str) -> None:
    """Move into a worktree, and make it if it is new."""
    words, place = args.split(), await Place.of(pi.cwd)
    start = next((_STARTS[it] for it in words if it in _STARTS), settings.get(pi).start)
    tree = place.worktree(" ".join(it for it in words if it not in _STARTS))
    if tree == place.inside:
        await pi.ui.notify(f"The session is in the worktree {name_of(tree)} already.")
        return
    await wait_for_the_model(pi)
    uncommitted: bool | None = start == "uncommitted"
    asks = start == "ask" and pi.mode == "tui" and not place.inside and await tree.is_new()
    if asks and (files := await place.uncommitted_files()):
        uncommitted = await views.choose_start(pi, files)
    if uncommitted is None:
        raise PluginError("No worktree was made.")
    await moves.go(pi, await moves.into(pi, place, name_of(tree), uncommitted=uncommitted))


@worktree.subcommand("exit")
async def leave(pi: Session, args: str) -> None:
    """Come back, and apply, keep or remove the work."""
    if args and args.lower() not in get_args(Ending):
        raise PluginError("Use /worktree exit alone, or with apply, keep or remove.")
    await wait_for_the_model(pi)
    if move := await moves.out(pi, cast(Ending, args.lower()) if args else None):
        await moves.go(pi, move)


@worktree.subcommand
async def apply(pi: Session, args: str) -> None:
    """Bring a worktree's changes into your checkout."""
    await end(pi, args, "apply")


@worktree.subcommand
async def remove(pi: Session, args: str) -> None:
    """Delete a worktree and its branch."""
    await end(pi, args, "remove")


async def end(pi: Session, name: str, ending: Ending) -> None:
    place = await Place.of(pi.cwd)
    if place.inside and (not name or place.worktree(name) == place.inside):
        await leave.run(pi, ending)
        return
    if not name:
        raise PluginError(f"Name the worktree: /worktree {ending} NAME. /worktree lists them.")
    await wait_for_the_model(pi)
    tree = place.worktree(name)
    if decision := await work.decide(pi, tree, ending):
        done = await work.carry_out(pi, tree, decision)
        await pi.ui.notify(done)
        if ending == "apply":
            await pi.add_message(done, display=False)


@worktree.subcommand("list")
async def listing(pi: Session) -> None:
    """List the worktrees."""
    await show(pi)


async def show(pi: Session) -> None:
    place = await Place.of(pi.cwd)
    summaries = {
        name_of(it): ("you are here; " if it == place.inside else "")
        + views.summary(await work.contents_of(it))
        for it in await place.worktrees()
        if it.exists or await it.span()
    }
    if not summaries:
        await pi.ui.notify(
            "There are no worktrees. /worktree NAME makes one, and moves the conversation there."
        )
    elif pi.mode != "tui":
        await pi.ui.notify("\n".join(f"{name}: {text}" for name, text in summaries.items()))
    elif chosen := await views.choose_worktree(
        pi, summaries, name_of(place.inside) if place.inside else None
    ):
        name, action = chosen
        await worktree.run(pi, action if action == "exit" else f"{action} {name}")


async def wait_for_the_model(pi: Session) -> None:
    if not await pi.is_idle():
        await pi.ui.notify("/worktree waits until the model has finished.")
        await pi.wait_until_idle()


@worktree.completer
@enter.completer
@apply.completer
@remove.completer
async def names(pi: Session, typed: str) -> list[str]:
    return [name_of(it) for it in await (await Place.of(pi.cwd)).worktrees()]


@leave.completer
async def endings(pi: Session, typed: str) -> list[str]:
    return list(get_args(Ending))


@plugin.hook(restores=True)
async def resumed(pi: Session, event: SessionStart) -> None:
    """After a crash, `pi --continue` finds the conversation as it was before the move."""
    if tree := worktree_around(pi.cwd):
        pi.start_task(occupy(tree))
    if event.reason not in ("startup", "resume") or not (later := await moves.went_on(pi)):
        return
    if (place := await Place.of(pi.cwd)).inside:
        await pi.ui.notify(f"This conversation went on in {place.way_back}. Run pi --continue there.")
    else:
        await pi.ui.notify(
            f"This conversation went on in a worktree. /worktree {later[0]} takes it up there."
        )


async def occupy(tree: UserWorktree) -> None:
    """For as long as the session lasts, no other Pi removes its folder."""
    with tree.occupied():
        await asyncio.Event().wait()


# The model


@plugin.tool(name="worktree", leader_only=True, sequential=True)
async def move(
    pi: Session, action: Literal["enter", "exit"], name: str = "", uncommitted: bool = False
) -> ToolOutput:
    """Move this session into a git worktree, or back. Only on request. On exit the user decides on the work.

    Args:
        name: To enter, e.g. fix-login
        uncommitted: Also copy uncommitted work
    """
    if action == "enter":
        wanted: Move | None = await moves.into(pi, await Place.of(pi.cwd), name, uncommitted=uncommitted)
    else:
        wanted = await moves.out(pi, None)
    if not wanted:
        return ToolOutput(prompts.STAYING)
    requested.get(pi).move = wanted
    pi.background.declare([Work("worktree", f"moving to {wanted.folder}")])
    await hold_calls.switch(pi, True)
    await settled.switch(pi, True)
    return ToolOutput(prompts.MOVING, end_run=True)


@plugin.gate(enabled=False)
async def hold_calls(pi: Session, call: ToolCall) -> Block | None:
    """A call that follows in the same reply is meant for the next folder."""
    return Block(prompts.WAIT, end_run=True) if requested.get(pi).move and not pi.is_child else None


@plugin.hook(enabled=False)
async def settled(pi: Session, event: AgentSettled) -> None:
    wanted, requested.get(pi).move = requested.get(pi).move, None
    await hold_calls.switch(pi, False)
    await settled.switch(pi, False)
    if wanted:
        pi.start_task(move_now(pi, wanted, go_on=not event.aborted))


async def move_now(pi: Session, wanted: Move, *, go_on: bool) -> None:
    if pi.has_ui:  # where declared work would make Pi ask. Without a user it keeps Pi from exiting.
        pi.background.declare([])
    try:
        await moves.go(pi, wanted, go_on=go_on)
    except PluginError as error:
        await pi.add_message(prompts.not_moved(str(error)))
        pi.background.declare([])
