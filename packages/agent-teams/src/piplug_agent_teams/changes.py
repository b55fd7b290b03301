"""Showing, applying and discarding what workers did in worktrees, in this session or an earlier one."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

from piplug import PluginError, Session
from piplug.agents import refusal
from piplug.git import (
    Application,
    Worktree,
    WorktreeBusyError,
    apply,
    changing_files,
    plan_apply,
    repository_root,
    run_git,
)
from piplug_agent_teams import prompts
from piplug_agent_teams.board import Item, name_of
from piplug_agent_teams.endings import Changes, Refused
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.states import unapplied
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import listed
from piplug_agent_teams.worktrees import BRANCHES, branch_prefix, builds_on, changes_of, refused, worktree_of


@dataclass(frozen=True)
class Branch:
    worktree: Worktree
    item: Item | None = None
    """None if it is from another session."""


@dataclass(frozen=True)
class Applied:
    name: str
    paths: Sequence[str] = ()
    conflicts: Sequence[str] = ()
    """If there are any, nothing has changed."""
    worker: Worker | None = None
    """The one that can resolve them."""
    waiting_for: Sequence[str] = ()
    """The workers on whose unapplied changes these were built."""
    kept: Sequence[str] = ()
    """A sentence for each folder that stays."""

    def __str__(self) -> str:
        if self.conflicts:
            text = f"Nothing is applied: the changes of {self.name} conflict in {listed(self.conflicts)}."
        elif self.paths:
            text = f"Applied the changes of {self.name} to the working tree: {listed(self.paths)}."
        else:
            text = f"The working tree already has the changes of {self.name}."
        if self.waiting_for:
            text += f" They build on those of {', '.join(self.waiting_for)}, which are not applied yet."
        return " ".join([text, *self.kept])


async def left_over(team: Team, *, own: bool = False) -> list[str]:
    """The branches with unapplied work that no Pi is working on: other sessions', and this one's if `own`."""
    if not (root := await repository_root(team.pi.cwd)):
        return []
    known, found = {it.tree.branch for it in team.board.items.values() if it.tree}, []
    others = [it for it in await Worktree.all(root, BRANCHES) if own or it.branch not in known]
    for worktree in others:
        with suppress(PluginError):  # it is busy, or no worker made it
            async with worktree.held(wait=False):
                merged = await run_git(
                    root, "merge-base", "--is-ancestor", worktree.branch, "HEAD", ok=(0, 1, 128)
                )
                if worktree.folder.exists() or (merged.code and await worktree.changes()):
                    found.append(worktree.branch)
    return found


async def _find(team: Team, caller: Worker | None, name: str) -> list[Branch]:
    """By a worker's name or handle, an item's id, or a branch's name."""
    name, items = name.strip().removeprefix("@"), team.board.items.values()
    worker = team.roster.lookup(name)
    found = [it for it in items if it.tree and name in (it.id, it.tree.branch)]
    if worker:
        if worker.task and not unapplied(team, worker):
            raise Refused(f"{worker.name} is still at work.", prompts.WAIT_OR_STOP.format(name=worker.name))
        kept = [it for it in items if it.worker == worker.handle and it.changes and it.changes.folder]
        found = unapplied(team, worker) or kept
    if caller and not (found and all(team.roster.all[it.worker or ""].boss is caller for it in found)):
        raise Refused(
            f"{name[:100]} has no changes for {caller.name}.", "Name a worker that you started in a worktree."
        )
    if busy := next((it for it in found if it.owner and not it.parked), None):
        owner = name_of(busy.owner or "")
        raise Refused(f"{owner} is still at work.", prompts.WAIT_OR_STOP.format(name=owner))
    if found:
        return [Branch(worktree_of(it.tree), it) for it in found if it.tree]
    root = await repository_root(team.pi.cwd)
    everything = await Worktree.all(root, BRANCHES) if root else []
    pattern = re.compile(f"{re.escape(branch_prefix(name))}[0-9a-f]{{6}}", re.IGNORECASE)
    matching = [it for it in everything if it.branch == name or pattern.fullmatch(it.branch)]
    if len(matching) == 1 and not worker:
        return [Branch(matching[0])]
    cause = _why_nothing(team, worker) if worker else f'"{name[:100]}" names no single branch with changes.'
    branches = [it.branch for it in matching or everything]
    if branches:
        raise Refused(f"{cause} Unapplied: {listed(branches)}.", "Give one of these as `name`.")
    raise Refused(cause, "There is nothing to apply or discard.")


def _why_nothing(team: Team, worker: Worker) -> str:
    item = team.work_of(worker)
    if item and not item.tree:
        return f"{worker.name} had no worktree, so whatever it changed is in the working tree already."
    if item and item.changes and item.changes.state != "none":
        return f"The changes of {worker.name} are already {item.changes.state}."
    return f"{worker.name} has no changes."


@asynccontextmanager
async def _held(team: Team, pi: Session, name: str) -> AsyncIterator[list[Branch]]:
    async with team.applying, AsyncExitStack() as stack:
        branches = await _find(team, team.caller(pi), name)
        for branch in branches:
            try:
                await stack.enter_async_context(branch.worktree.held())
            except WorktreeBusyError:
                cause = f"Another Pi is working on {branch.worktree.branch}, so it is left alone."
                raise Refused(cause, "That Pi's session can apply or discard it.") from None
        try:
            yield branches
        except OSError as error:
            raise PluginError(f"{error.filename or name}: {error.strerror}.") from None


def _record(team: Team, branch: Branch, changes: Changes) -> None:
    if branch.item:
        team.board.record(branch.item.id, changes)
        team.outbox.revise(branch.item.id, changes)
        team.changed()


async def diff(team: Team, pi: Session, name: str) -> str:
    async with _held(team, pi, name) as branches:
        for branch in branches:
            await branch.worktree.save("Unfinished work")
        return "".join([await it.worktree.diff() for it in branches])


async def apply_changes(team: Team, pi: Session, name: str) -> Applied:
    """Into the working tree of `pi`, with its rights."""
    async with _held(team, pi, name) as branches:
        items = [it.item for it in branches if it.item]
        worker = team.roster.all.get(items[-1].worker or "") if items else None
        label = worker.name if worker else branches[0].worktree.branch
        upstream = [it for item in items for it in builds_on(team.board, item) if it not in items]
        waiting_for = [*dict.fromkeys(name_of(it.worker or "") for it in upstream)]
        plan = await _plan(team, pi, branches, label)
        if plan.conflicts:
            for branch in branches:
                changes = await changes_of(branch.worktree)
                _record(team, branch, changes.model_copy(update={"conflicts": tuple(plan.conflicts)}))
            return Applied(label, conflicts=plan.conflicts, worker=worker, waiting_for=waiting_for)
        for path in plan.paths:
            if reason := await refusal(
                pi, "write", path=str(plan.root / path), content=f"The changes of {label}"
            ):
                raise Refused(
                    f"Nothing is applied, because writing {path} is refused: {reason}", prompts.LEAVE_IT
                )
        if plan.paths:
            async with changing_files(
                pi, f"Apply the changes of {label}", [plan.root / it for it in plan.paths]
            ):
                await apply(plan)
        kept = []
        for branch in branches:
            before, stays = await changes_of(branch.worktree), await branch.worktree.mark_applied()
            after = await changes_of(branch.worktree, stays)
            _record(
                team,
                branch,
                after.model_copy(update={"state": "applied", "files": before.files, "count": before.count}),
            )
            kept += [prompts.kept(after)] if stays else []
            if branch.item and team.board.items[branch.item.id].parked:  # accepted in spite of its check
                team.board.complete(branch.item.claim, branch.item.result)
        return Applied(label, plan.paths, waiting_for=waiting_for, kept=kept)


async def _plan(team: Team, pi: Session, branches: Sequence[Branch], label: str) -> Application:
    spans = []
    for branch in branches:
        worktree = branch.worktree
        if reason := await refused(pi, worktree):
            raise Refused(f"Nothing is applied, because writing is refused: {reason}", prompts.LEAVE_IT)
        await worktree.save(branch.item.subject if branch.item else "Unfinished work")
        if unresolved := await worktree.unresolved():
            cause = f"Nothing is applied: {label} has left conflict markers in {listed(unresolved)}."
            raise Refused(cause, prompts.send_back(label if branch.item else None, worktree.branch))
        if span := await worktree.span():
            spans.append(span)
    if not spans:
        for branch in branches:
            await branch.worktree.close()
            _record(team, branch, Changes(state="none", branch=branch.worktree.branch))
        cause = f"{label} has no changes: its branch was empty, or has been applied or discarded."
        raise Refused(cause, "There is nothing to apply.")
    return await plan_apply(await repository_root(pi.cwd) or branches[0].worktree.repository, spans)


async def discard(team: Team, pi: Session, name: str) -> str:
    """Returns what to say. That names the commits, so that a mistake can be taken back."""
    async with _held(team, pi, name) as branches:
        said = []
        for branch in branches:
            worktree = branch.worktree
            if reason := await refused(pi, worktree):
                raise Refused(f"Nothing is discarded, because writing is refused: {reason}", prompts.LEAVE_IT)
            with suppress(PluginError):
                await worktree.save("Unfinished work")
            command = await worktree.discard()
            _record(team, branch, Changes(state="discarded", branch=worktree.branch))
            if branch.item:
                team.board.give_up(branch.item.id, "Its changes were discarded.")
            back = f" `{command}` brings it back." if command else ""
            said.append(f"Discarded {worktree.branch}.{back}")
        return " ".join(said)
