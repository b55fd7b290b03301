"""Applying and removing a worktree's work, without losing any of it."""

from typing import Literal

from pydantic import BaseModel

from piplug import PluginError, Session, counted
from piplug.git import Application, Contents, UserWorktree, apply, changing_files, plan_apply
from piplug_worktree import views
from piplug_worktree.places import name_of

Ending = Literal["apply", "keep", "remove"]


class Decision(BaseModel):
    """What becomes of a worktree once the session has left it."""

    name: str
    ending: Ending
    seen: str = ""
    """What it held when the user decided. A yes does not cover work that came later."""


def _fingerprint(contents: Contents) -> str:
    return repr((contents.tree, contents.commits, contents.detached, contents.unrecorded))


async def contents_of(tree: UserWorktree) -> Contents:
    if not (contents := await tree.contents()):
        raise PluginError(f"There is no worktree called {name_of(tree)}. /worktree lists them.")
    return contents


async def decide(pi: Session, tree: UserWorktree, ending: Ending | None) -> Decision | None:
    """Ask what is still open. None if the user backs out. It changes nothing."""
    name = name_of(tree)
    if ending == "keep" or not (ending or pi.has_ui):
        return Decision(name=name, ending="keep")
    contents = await contents_of(tree)
    if not ending:
        conflicts = (await plan_apply(tree.repository, [contents.own])).conflicts if contents.changes else []
        ending = await views.choose_ending(pi, name, contents, conflicts)
    if ending == "apply":
        await _plan(tree, contents)
    if ending == "remove":
        _check_vacant(tree)
    if ending == "remove" and not contents.disposable:
        if not pi.has_ui:
            raise PluginError(
                f"{name} holds {views.summary(contents)}. Removing it needs a yes, in the terminal."
            )
        if not await views.confirm_removal(pi, name, contents):
            return None
    return Decision(name=name, ending=ending, seen=_fingerprint(contents)) if ending else None


async def carry_out(pi: Session, tree: UserWorktree, decision: Decision) -> str:
    """From outside the worktree. Returns what happened, for the user and the model."""
    name = decision.name
    if decision.ending == "keep":
        return (
            f"The worktree {name} is kept, and nothing of it was applied. /worktree {name} goes back to it."
        )
    async with tree.held():
        contents = await contents_of(tree)
        if decision.ending == "apply":
            return await _apply(pi, tree, contents)
        if _fingerprint(contents) != decision.seen:
            raise PluginError(f"{name} has changed since you were asked, so it is kept.")
        _check_vacant(tree)
        await tree.remove()
    return f"The worktree {name} is removed, and nothing of it was applied."


def _occupant(tree: UserWorktree) -> str:
    others = tree.other_occupants() if tree.exists else []
    return f"another Pi (process {', '.join(map(str, others))})" if others else ""


def _check_vacant(tree: UserWorktree) -> None:
    if other := _occupant(tree):
        raise PluginError(
            f"{name_of(tree)} is kept, since {other} works in it. Quit that Pi, or type /worktree exit there."
        )


async def _plan(tree: UserWorktree, contents: Contents) -> Application:
    plan = await plan_apply(tree.repository, [contents.own])
    if plan.conflicts:
        raise PluginError(f"Nothing is applied. {views.conflict(plan.conflicts)}")
    return plan


async def _apply(pi: Session, tree: UserWorktree, contents: Contents) -> str:
    name, plan = name_of(tree), await _plan(tree, contents)
    if plan.paths:
        async with changing_files(pi, f"Apply the worktree {name}", [plan.root / it for it in plan.paths]):
            await apply(plan)
    await tree.rebase_on(contents.own.tip)
    files = counted(len(plan.paths), "file")
    done = f"Applied {name} to {files}, uncommitted." if plan.paths else f"{name} had nothing more to apply."
    if only_there := await _only_there(tree, contents):
        return f"{done} The worktree is kept for {only_there}. /worktree remove {name} deletes it."
    await tree.remove(keep_branch=bool(contents.commits))
    if contents.commits:
        return f"{done} The folder is removed, and its commits stay on the branch {tree.branch}."
    return f"{done} The worktree is removed."


async def _only_there(tree: UserWorktree, applied: Contents) -> str:
    """What removing the folder would lose, although its changes are applied."""
    if other := _occupant(tree):
        return f"{other}, which works in it"
    now = await contents_of(tree)
    if now.tree != applied.tree:
        return "what has changed in it since"
    if now.unrecorded:
        return f"what git does not record: {views.some(now.unrecorded)}"
    if now.detached:
        return f"{counted(now.detached, 'commit')} on no branch"
    if now.dirty and applied.whole.base != applied.own.base:
        rest = await plan_apply(tree.repository, [applied.whole])
        if files := rest.conflicts or rest.paths:
            return f"earlier uncommitted work that your checkout no longer has: {views.some(files)}"
    return ""
