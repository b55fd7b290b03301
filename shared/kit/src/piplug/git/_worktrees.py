"""A worktree that starts from a working tree as it is, and that a crash at any moment cannot damage.

Its own changes are those from its base, a commit that `refs/piplug/bases/<branch>` names, to its branch.
The branch holds the user's uncommitted files, so it is hidden: it is `refs/<branch>`, which git finds by the
same name and `git push --all` passes over. The folder's HEAD is detached, and is moved along with it.
A file beside the folder marks the times at which the folder's content must not be taken for changes.
"""

import asyncio
import shlex
import shutil
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel

from piplug._base.errors import PluginError
from piplug._base.threads import methods_wait_in_def
from piplug.git._commits import commit_tree, commit_working_tree, edited_tree
from piplug.git._locks import SECONDS_FOR_GIT, locked
from piplug.git._merging import Span, merge, tree_of
from piplug.git._running import run_git
from piplug.git._unrecorded import (
    CACHES,
    WORKTREES,
    copy_unrecorded,
    ignored,
    ignored_folder,
    made_since,
    without_caches,
)

_BASES = "refs/piplug/bases"
_TRASH = ".removed-"
_OWN_MOVE = "piplug"
_SECONDS_FOR_AN_ENDING_PI = 3


class ConflictError(PluginError):
    """The changes that a new worktree builds on conflict with the working tree, or with each other."""


class ChangedFile(BaseModel, frozen=True):
    """A file with its numbers of added and removed lines, which are None if it is binary."""

    path: str
    added: int | None = None
    removed: int | None = None


async def changed_files(repository: Path, span: Span) -> list[ChangedFile]:
    options = ("-r", "--numstat", "--no-renames", "-z")
    fields = (await run_git(repository, "diff-tree", *options, span.base, span.tip)).data.decode(
        errors="replace"
    )
    rows = [it.split("\t", 2) for it in fields.split("\0") if it]
    return [
        ChangedFile(path=path)
        if added == "-"
        else ChangedFile(path=path, added=int(added), removed=int(gone))
        for added, gone, path in rows
    ]


@dataclass(frozen=True)
class Opened:
    """How `Worktree.open` left the folder."""

    new: bool
    """It has just been made. Set it up, and then call `ready`."""
    updated: bool = False
    """It held earlier work, and now also has what changed in the source since."""
    conflicts: Sequence[str] = ()
    """The files in which the two collide. They have conflict markers, with the source's side first."""


@methods_wait_in_def
@dataclass(frozen=True)
class Worktree:
    """A hidden branch of `repository`, and the folder in `.pi/worktrees` in which it is worked on.

    Neither has to exist. Hold it, with `held`, around every method that changes it.
    """

    repository: Path
    branch: str
    _REFS: ClassVar[str] = "refs"

    @classmethod
    async def all(cls, repository: Path, prefix: str) -> list[Self]:
        """Those whose branch starts with `prefix`, such as `teammate/`, oldest first."""
        options = ("--format=%(refname)", "--sort=committerdate")
        patterns = (f"{cls._REFS}/{prefix}", f"refs/heads/{prefix}")
        listed = await run_git(repository, "for-each-ref", *options, *patterns)
        names = (it.removeprefix("refs/").removeprefix("heads/") for it in listed.lines)
        return [cls(repository, it) for it in dict.fromkeys(names)]

    @property
    def folder(self) -> Path:
        """The same for its whole life, however often it is removed and made again."""
        return self.repository / WORKTREES / self.branch.replace("/", "-")

    @asynccontextmanager
    async def held(self, *, wait: bool = True) -> AsyncIterator[None]:
        """Keep every other Pi away from it, or raise `WorktreeBusyError`. A crash lets go of it."""
        async with locked(
            self.repository, self.folder.name, _SECONDS_FOR_AN_ENDING_PI if wait else 0
        ) as lock:
            yield
            if not (self.folder.exists() or await self.span()):
                with suppress(OSError):
                    lock.unlink()

    # Reading

    async def span(self) -> Span | None:
        """Its own changes as far as they are saved, or None if there is no such branch."""
        commits = await self._commits()
        if not (tip := commits.get(self._ref) or commits.get(self._visible_ref)):
            return None
        base = commits.get(self._base_ref)
        if not base:  # somebody else made the branch
            base = (await run_git(self.repository, "merge-base", "HEAD", tip, ok=(0, 1))).text
        if not base:
            raise PluginError(f"{self.branch} shares no history with HEAD, so its own changes are unknown.")
        return Span(base, tip)

    async def changes(self) -> list[ChangedFile]:
        """The files that its own changes touch."""
        span = await self.span()
        return await changed_files(self.repository, span) if span else []

    async def diff(self) -> str:
        """Its own changes as a patch, for reading."""
        return await self._compare("--patch", "--find-renames")

    async def unresolved(self) -> list[str]:
        """The files that still have conflict markers which `open` put there."""
        return [
            it for it in (await self._compare("--name-only", "-z", "-G^<{7} [0-9a-f]{40}")).split("\0") if it
        ]

    async def lacks(self, source: Path) -> list[str]:
        """The ignored files and folders of `source` that are not in the folder."""
        listed = await ignored(source)
        return [it for it in listed if not (self.folder / it).exists() and not it.startswith(".pi/")]

    # Its life

    async def open(
        self, source: Path, builds_on: "Sequence[Worktree]" = (), *, with_conflicts: bool = False
    ) -> Opened:
        """Fill the folder with the working tree at `source`, the changes of `builds_on`, and its own.

        If its own changes conflict with the rest, it stays on its old base, unless `with_conflicts`.
        """
        ignored_folder(self.repository)
        await self.save("Unfinished work")
        span, (base, clashes) = await self.span(), await self._start(source, builds_on)
        tip, conflicts = base, list[str]()
        if span is None and clashes:
            raise ConflictError(f"The work that it builds on conflicts in {', '.join(clashes)}.")
        if span:
            merged = await merge(self.repository, base, span)
            same = await tree_of(self.repository, base) == await tree_of(self.repository, span.base)
            if same or clashes or (merged.conflicts and not with_conflicts):
                base, tip = span.base, span.tip
            else:
                message = "Merge the working tree"
                tip = await commit_tree(self.repository, merged.tree, [span.tip, base], message)
                conflicts = merged.conflicts
        updated = span is not None and tip != span.tip
        if self.folder.exists():
            await self._sync_index()
            self._marker("updating").touch()
            await self._point(base, tip)
            await self._repair()
            await self._hide()
            return Opened(False, updated, conflicts)
        self._marker("making").touch()
        await self._point(base, tip)
        await self._check_out("--detach", tip)
        await self._hide()
        await copy_unrecorded(source, self.folder)
        return Opened(True, updated, conflicts)

    async def ready(self) -> None:
        """From now on, what changes in a new folder counts as its own. What set-up wrote does not."""
        span = await self.span()
        assert span
        if (tip := await self._record(span, "Set up")) != span.tip:
            merged = await merge(self.repository, span.base, Span(span.tip, tip))
            if not merged.conflicts:
                base = await commit_tree(self.repository, merged.tree, [span.base], "Set up")
                tree = await tree_of(self.repository, tip)
                tip = await commit_tree(self.repository, tree, [span.tip, base], "Set up")
                await self._point(base, tip)
                await self._sync_index()
        (self.folder / ".git").touch()
        self._marker("making").unlink()

    async def save(self, message: str) -> None:
        """Commit what is in the folder, if there is one, to the branch. Caches are left out."""
        await self._repair()
        if not self.folder.exists():
            return
        # Without its .git file, git would act on the checkout above.
        if not (self.folder / ".git").is_file():
            raise PluginError(f"{self.folder} is no longer a git worktree.")
        head = (await run_git(self.folder, "rev-parse", "HEAD")).text
        span = await self.span() or Span(head, head)
        if (latest := await self._latest(span.tip)) != head:
            behind = await run_git(self.folder, "merge-base", "--is-ancestor", latest, head, ok=(0, 1))
            if behind.code:
                back = f"git switch --detach {latest[:12]}"
                raise PluginError(f"{self.folder} has left its branch. Run `{back}` there.")
        await self._point(span.base, await self._record(span, message))

    async def close(self) -> list[str]:
        """After `save`: remove the folder, and the branch too if it has no changes of its own.

        The folder stays if ignored files or submodules were written in it. Those are returned.
        """
        await self._repair()
        empty, kept = not await self.changes(), []
        if self.folder.exists():
            await self._sync_index()
            kept = await made_since(self.folder, (self.folder / ".git").stat().st_mtime_ns)
        if not kept:
            await self._remove_folder()
        if empty:
            await self._delete_branch()
        return kept

    async def mark_applied(self) -> list[str]:
        """Its changes have reached their destination, so it has none of its own. Then as `close`."""
        if span := await self.span():
            await self._point(span.tip, span.tip)
        return await self.close()

    async def discard(self) -> str:
        """Delete the folder and the branch, whatever they hold.

        Returns the shell command that brings the branch back, which is empty if there was none.
        """
        span = await self.span()
        await self._remove_folder()
        await self._delete_branch()
        refs = {self._ref: span.tip, self._base_ref: span.base} if span else {}
        return " && ".join(f"git update-ref {shlex.quote(ref)} {it[:12]}" for ref, it in refs.items())

    # Steps

    @property
    def _ref(self) -> str:
        return f"{self._REFS}/{self.branch}"

    @property
    def _visible_ref(self) -> str:
        """An ordinary branch of its name, as stored sessions have, stands in until there is a hidden one."""
        return f"refs/heads/{self.branch}"

    @property
    def _base_ref(self) -> str:
        return f"{_BASES}/{self.branch}"

    def _marker(self, step: str) -> Path:
        return self.folder.with_name(f".{self.folder.name}.{step}")

    @asynccontextmanager
    async def _registry(self) -> AsyncIterator[None]:
        """git fails on a worktree that another command is still registering."""
        async with locked(self.repository, "worktrees", SECONDS_FOR_GIT):
            yield

    async def _commits(self) -> dict[str, str]:
        refs = (self._ref, self._visible_ref, self._base_ref)
        listed = await run_git(self.repository, "for-each-ref", "--format=%(refname) %(objectname)", *refs)
        return dict(it.split() for it in listed.lines)

    async def _latest(self, saved: str) -> str:
        """Where a checked-out branch would be now: it follows a commit or a reset, and not a checkout."""
        moves = await run_git(self.folder, "log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--")
        latest, follows = saved, True
        for commit, _, how in (it.partition(" ") for it in reversed(moves.lines)):
            follows = commit == latest if how.startswith("checkout:") else follows or how == _OWN_MOVE
            latest = commit if follows else latest
        return latest

    async def _hide(self) -> None:
        """git keeps an ordinary branch that the user has checked out."""
        if self._visible_ref in await self._commits():
            async with self._registry():
                await run_git(self.repository, "branch", "--delete", "--force", self.branch, ok=(0, 1))

    async def _check_out(self, *what: str) -> None:
        async with self._registry():
            add = ("worktree", "add", "--force", "--force", "--no-checkout")
            await run_git(self.repository, *add, self.folder, *what)
        await run_git(self.folder, "reset", "--hard", "--quiet", "--no-recurse-submodules")

    async def _compare(self, *options: str) -> str:
        if not (span := await self.span()):
            return ""
        compared = await run_git(self.repository, "diff-tree", "-r", *options, span.base, span.tip)
        return compared.data.decode(errors="replace")

    async def _point(self, base: str, tip: str) -> None:
        updates = f"update {self._base_ref} {base}\nupdate {self._ref} {tip}\n"
        is_open = (self.folder / ".git").is_file()
        await run_git(
            self.folder if is_open else self.repository,
            *("update-ref", "--no-deref", "-m", _OWN_MOVE, "--stdin"),
            input=(updates + f"update HEAD {tip}\n" * is_open).encode(),
        )

    async def _start(self, source: Path, builds_on: "Sequence[Worktree]") -> tuple[str, list[str]]:
        base = await commit_working_tree(source, "Uncommitted work", leave_out=CACHES)
        for other in builds_on:
            if span := await other.span():
                merged = await merge(self.repository, base, span)
                if merged.conflicts:
                    return base, merged.conflicts
                base = await commit_tree(self.repository, merged.tree, [base], f"The work of {other.branch}")
        return base, []

    async def _record(self, span: Span, message: str) -> str:
        commit = await commit_working_tree(self.folder, message, leave_out=CACHES)
        options = ("-r", "-z", "--name-only", "--no-renames", "--diff-filter=A")
        added = (await run_git(self.folder, "diff-tree", *options, span.base, commit)).fields
        if caches := set(added) - set(without_caches(added)):
            tree = await edited_tree(self.folder, commit, remove=sorted(caches))
            return await commit_tree(self.folder, tree, ["HEAD"], message)
        return commit

    async def _sync_index(self) -> None:
        lock = (await run_git(self.folder, "rev-parse", "--git-path", "index.lock")).text
        (self.folder / lock).unlink(missing_ok=True)  # of a command that was killed with its worker
        await run_git(self.folder, "reset", "--quiet", "--no-recurse-submodules")

    async def _repair(self) -> None:
        """Finish or take back the step that a marker says is under way."""
        if self._marker("making").exists():
            await self._remove_folder()
        elif self._marker("updating").exists() and (self.folder / ".git").is_file():
            await run_git(self.folder, "reset", "--hard", "--quiet", "--no-recurse-submodules")
        self._marker("updating").unlink(missing_ok=True)

    async def _remove_folder(self) -> None:
        """Renamed first, so that half a folder is never found under its name."""
        with suppress(FileNotFoundError):
            self.folder.rename(self.folder.with_name(f"{_TRASH}{uuid.uuid4().hex}"))
        self._marker("making").unlink(missing_ok=True)
        async with self._registry():
            await run_git(
                self.repository, "worktree", "remove", "--force", "--force", self.folder, ok=(0, 128)
            )
        for trash in self.folder.parent.glob(f"{_TRASH}*"):
            await asyncio.to_thread(shutil.rmtree, trash, ignore_errors=True)

    async def _delete_branch(self) -> None:
        if self._visible_ref in await self._commits():
            async with self._registry():
                await run_git(self.repository, "branch", "--delete", "--force", self.branch)
        deletions = f"delete {self._ref}\ndelete {self._base_ref}\n"
        await run_git(self.repository, "update-ref", "--stdin", input=deletions.encode())
