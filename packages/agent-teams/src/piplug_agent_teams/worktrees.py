"""Where an attempt works: its boss's folder, or a git worktree that starts from that folder as it is."""

import uuid
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from piplug import PluginError, Session
from piplug.agents import refusal, shell
from piplug.git import ConflictError, Worktree, repository_root
from piplug_agent_teams import prompts
from piplug_agent_teams.board import Board, Item, Tree, name_of
from piplug_agent_teams.endings import Changes
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import listed

BRANCHES = "teammate/"
_FILES_LISTED = 40
_OUTPUT_KEPT = 4_000
_NOT_FOUND = "exited with code 127"


def worktree_of(tree: Tree) -> Worktree:
    """It may have been made inside a user's worktree that is gone. Its branch is then in the checkout."""
    source = Path(tree.repository)
    checkouts = (it for it in (source, *source.parents) if (it / ".git").exists())
    return Worktree(next(checkouts, source), tree.branch)


def branch_prefix(name: str) -> str:
    """Six hexadecimal digits follow it."""
    return f"{BRANCHES}{name.replace('.', '-')}-"


def unsaved(tree: Tree, why: str = "") -> Changes:
    return Changes(state="unsaved", branch=tree.branch, folder=tree.folder if why else "", why_kept=why)


def builds_on(board: Board, item: Item) -> list[Item]:
    """The items upstream of it whose changes are not in the working tree yet, earliest first."""
    return [it for it in board.upstream(item) if it.tree and it.changes and it.changes.waiting]


def needs_worktree(board: Board, worker: Worker, item: Item) -> bool:
    return bool(worker.member.role.worktree or item.tree or builds_on(board, item))


async def refused(pi: Session, worktree: Worktree) -> str | None:
    # As a write: a read-only policy confines a shell command instead of refusing it.
    return await refusal(
        pi, "write", path=str(worktree.folder), content=f"A git worktree on {worktree.branch}"
    )


async def changes_of(worktree: Worktree, kept: Sequence[str] = ()) -> Changes:
    files, span = await worktree.changes(), await worktree.span()
    return Changes(
        state="unapplied" if files else "none",
        branch=worktree.branch,
        base=span.base[:12] if span else "",
        files=tuple(files[:_FILES_LISTED]),
        count=len(files),
        folder=str(worktree.folder) if kept else "",
        why_kept=f"git ignores {listed(kept, 5)}." if kept else "",
    )


class Workplace:
    def __init__(self, team: Team, worker: Worker, item: Item) -> None:
        self._team = team
        self._worker = worker
        self._item = item
        self._tree: Tree | None = None
        """Set once the attempt holds it."""
        self.folder: Path | None = None
        """None without a worktree."""
        self.base = ""
        self.notes: list[str] = []
        """What the worker must be told of its folder."""

    async def open(self, held: AsyncExitStack) -> None:
        """An earlier attempt's worktree comes back under the same path, which its transcript is full of."""
        team, worker, item, pi = self._team, self._worker, self._item, self._worker.parent_session
        if not needs_worktree(team.board, worker, item):
            return
        worker.does("making a worktree")
        if not (source := await repository_root(pi.cwd)):
            raise PluginError(f"A worktree needs a git repository, and {pi.cwd} is in none.")
        tree = item.tree or await self._plan(source)
        worktree = worktree_of(tree)
        if reason := await refused(pi, worktree):
            raise PluginError(f"A worktree is refused: {reason}")
        await held.enter_async_context(worktree.held())
        self._tree = tree
        team.board.locate(item.claim, tree=tree)
        await team.store.save()  # first, so that a crash leaves nothing untraceable
        upstream = builds_on(team.board, item)
        others = [worktree_of(it.tree) for it in upstream if it.tree]
        try:
            opened = await worktree.open(
                source, others, with_conflicts=bool(item.changes and item.changes.conflicts)
            )
        except ConflictError as error:
            names = listed([name_of(it.worker or "") for it in upstream])
            raise PluginError(f"{error} The changes of {names} must be applied first.") from None
        except (OSError, PluginError) as error:
            raise PluginError(f"The worktree cannot be made. {error}") from None
        if opened.new:
            await self._set_up(worktree)
        self.folder = worktree.folder / tree.subfolder
        self.folder.mkdir(parents=True, exist_ok=True)
        span = await worktree.span()
        self.base = span.base if span else ""
        conflicts = [*dict.fromkeys([*opened.conflicts, *await worktree.unresolved()])]
        self.notes = prompts.worktree_notes(
            self.folder, item.changes, updated=opened.updated, conflicts=conflicts
        )

    async def _plan(self, source: Path) -> Tree:
        repository = await repository_root(self._team.pi.cwd) or source
        worktree = Worktree(repository, f"{branch_prefix(self._worker.name)}{uuid.uuid4().hex[:6]}")
        inner = self._worker.parent_session.cwd.resolve().relative_to(source.resolve())
        return Tree(
            repository=str(repository),
            folder=str(worktree.folder),
            subfolder=inner.as_posix(),
            branch=worktree.branch,
        )

    async def _set_up(self, worktree: Worktree) -> None:
        if command := self._team.options.setup:
            self._worker.does(f"setup {command}")
            ran = await shell(self._worker.parent_session, command, cwd=worktree.folder)
            if not ran.ok:
                how = "was refused" if ran.refused else "failed"
                raise PluginError(
                    f"The command `{command}` (agent-teams.setup) {how}:\n{ran.output[-_OUTPUT_KEPT:]}"
                )
        await worktree.ready()

    async def missing(self, command: str, output: str) -> str:
        """For a check that failed: which ignored files it may have needed, and how to provide them."""
        lacking = []
        if self._tree:
            with suppress(PluginError):
                lacking = await worktree_of(self._tree).lacks(Path(self._tree.repository))
        named = [it for it in lacking if Path(it).name in command or Path(it).name in output]
        lacking = named or (lacking if _NOT_FOUND in output else [])
        return prompts.lacking(lacking) if lacking else ""

    async def close(self) -> None:
        """Commit its edits, tidy up, and note on the board what there is to apply."""
        if not (tree := self._tree):
            return
        worktree, earlier = worktree_of(tree), self._item.changes
        try:
            if reason := await refused(self._worker.parent_session, worktree):
                raise PluginError(f"it is refused. {reason}")
            await worktree.save(self._item.subject)
        except (OSError, PluginError) as error:
            changes = unsaved(tree, f"the commit failed: {error}")
        else:
            try:
                changes = await changes_of(worktree, await worktree.close())
            except (OSError, PluginError) as error:
                changes = unsaved(tree, f"tidying up failed: {error}")
        if earlier and earlier.conflicts and not self.folder:  # the worker has yet to see them
            changes = changes.model_copy(update={"conflicts": earlier.conflicts})
        self._team.board.record(self._item.id, changes)
