"""A worktree in which a person works. Its commits and its index are theirs, so nothing here makes any."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from piplug._base.errors import PluginError
from piplug._base.threads import methods_wait_in_def
from piplug.git._commits import commit_working_tree
from piplug.git._merging import Span, tree_of
from piplug.git._running import run_git
from piplug.git._unrecorded import CACHES, copy_unrecorded, ignored_folder, made_since
from piplug.git._worktrees import ChangedFile, Worktree, changed_files

_OCCUPANT = "pi+"


@dataclass(frozen=True)
class Contents:
    """What a worktree holds, whether or not it is committed."""

    own: Span
    """From its base to its files as they are now."""
    whole: Span
    """The same, and also the uncommitted work that it started with."""
    tree: str
    """The id of its files, which changes if any of them does."""
    changes: list[ChangedFile]
    """The files that `own` touches."""
    dirty: bool
    """Whether its files differ from its last commit."""
    commits: int
    """How many commits are on its branch and on no other, on no remote and under no tag."""
    detached: int
    """How many commits are on no branch at all, and so would go with the folder."""
    unrecorded: list[str]
    """The ignored files, submodules and nested repositories that were written in it. Caches do not count."""

    @property
    def disposable(self) -> bool:
        """Whether deleting the folder and the branch loses nothing."""
        return not (self.dirty or self.commits or self.detached or self.unrecorded)


@methods_wait_in_def
@dataclass(frozen=True)
class UserWorktree(Worktree):
    """Use `make`, `contents`, `rebase_on` and `remove` in place of `open`, `save` and `close`.

    Its branch is an ordinary one, since it holds only what the person commits.
    """

    _REFS: ClassVar[str] = "refs/heads"

    @property
    def exists(self) -> bool:
        """Whether its folder is there, and complete."""
        return (self.folder / ".git").is_file() and not self._marker("making").exists()

    @contextmanager
    def occupied(self) -> Iterator[None]:
        """Show other Pis that this one works in the folder, until the block or the process ends."""
        from filelock import FileLock

        marker = self._marker(f"{_OCCUPANT}{os.getppid()}+{uuid.uuid4().hex}")
        try:
            with FileLock(marker):
                yield
        finally:
            marker.unlink(missing_ok=True)

    def other_occupants(self) -> list[int]:
        """The process ids of the other Pis that work in the folder."""
        from filelock import FileLock, Timeout

        found = set()
        for marker in self._occupant_markers():
            try:
                with FileLock(marker, blocking=False):
                    pass
            except Timeout:
                found.add(int(marker.name.split("+")[-2]))
        return sorted(found - {os.getppid()})

    async def is_new(self) -> bool:
        """Whether `make` would start from the repository's HEAD, since nothing of earlier work is left."""
        return not self.exists and not (await self.span() and await self._unshared(self._ref))

    async def make(self, *, uncommitted: bool = False) -> None:
        """Make the folder, unless it is there. A branch that has commits of its own is checked out again.

        With `uncommitted`, a new one gets the repository's files as they are, and they stay uncommitted.
        """
        ignored_folder(self.repository)
        await self._repair()
        if self.exists:
            return
        if self.folder.exists():
            raise PluginError(
                f"{self.folder} is in the way, and is no worktree. Move it, or use another name."
            )
        head = (await run_git(self.repository, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))).text
        if not head:
            raise PluginError("A worktree needs a commit to start from. Make the first one.")
        await self._check_branch_is_free()
        span = None if await self.is_new() else await self._committed()
        self._marker("making").touch()
        await self._point(*((span.base, span.tip) if span else (head, head)))
        await self._check_out(self.branch)
        if uncommitted and not span:
            base = await commit_working_tree(self.repository, "Uncommitted work", leave_out=CACHES)
            await run_git(self.folder, "read-tree", "--reset", "-u", "--no-recurse-submodules", base)
            await self._sync_index()
            await self.rebase_on(base)
        await copy_unrecorded(self.repository, self.folder)
        (self.folder / ".git").touch()
        self._marker("making").unlink()

    async def contents(self) -> Contents | None:
        """Changes no file, index or branch. None if there is neither a folder nor a branch."""
        saved = await self.span() if self.exists else await self._committed()
        if self.exists:
            head = (await run_git(self.folder, "rev-parse", "HEAD")).text
            now = await commit_working_tree(self.folder, "Work in the worktree", leave_out=CACHES)
            base = saved.base if saved else await self._stored_base() or head
            unrecorded = await made_since(self.folder, (self.folder / ".git").stat().st_mtime_ns)
        elif saved:
            head, now, base, unrecorded = saved.tip, saved.tip, saved.base, []
        else:
            return None
        start = (await run_git(self.repository, "merge-base", "HEAD", now, ok=(0, 1))).text or base
        # After a rebase or a merge, what came from the repository's own branch is not the worktree's.
        if (await run_git(self.repository, "merge-base", "--is-ancestor", start, base, ok=(0, 1))).code:
            base = start
        return Contents(
            own=Span(base, now),
            whole=Span(start, now),
            tree=await tree_of(self.repository, now),
            changes=await changed_files(self.repository, Span(base, now)),
            dirty=now != head,
            commits=await self._unshared(self._ref) if saved else 0,
            detached=await self._unshared(head, self._ref) if saved else await self._unshared(head),
            unrecorded=unrecorded,
        )

    async def rebase_on(self, commit: str) -> None:
        """From now on its own changes are those since `commit`, such as one that has been applied."""
        await run_git(self.repository, "update-ref", self._base_ref, commit)

    async def remove(self, *, keep_branch: bool = False) -> None:
        """Delete the folder, whatever it holds, and the branch too unless `keep_branch`."""
        await (self._remove_folder() if keep_branch else self.discard())
        for marker in self._occupant_markers():  # of Pis that crashed
            with suppress(OSError):
                marker.unlink()

    def _occupant_markers(self) -> list[Path]:
        return list(self.folder.parent.glob(f"{glob.escape(self._marker(_OCCUPANT).name)}*"))

    async def _stored_base(self) -> str:
        """It outlives the branch, which the user may rename."""
        return (await run_git(self.repository, "rev-parse", "-q", "--verify", self._base_ref, ok=(0, 1))).text

    async def _committed(self) -> Span | None:
        """Uncommitted files in the base went with the folder, and must not count as deleted by the branch."""
        if not (span := await self.span()):
            return None
        shared = await run_git(self.repository, "merge-base", span.base, span.tip, ok=(0, 1))
        return Span(shared.text or span.base, span.tip)

    async def _unshared(self, commit: str, *also_not_on: str) -> int:
        others = (*also_not_on, f"--exclude={self.branch}", "--branches", "--remotes", "--tags", "HEAD")
        return int(
            (await run_git(self.repository, "rev-list", "--count", commit, "--not", *others, "--")).text
        )

    async def _check_branch_is_free(self) -> None:
        place = (await run_git(self.repository, "for-each-ref", "--format=%(worktreepath)", self._ref)).text
        if place and Path(place) != self.folder:
            raise PluginError(f"The branch {self.branch} is checked out in {place}. Use another name.")
