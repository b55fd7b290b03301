"""A git worktree for an item. Its folder goes only when a commit holds all that the worker made."""

import asyncio
import os
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

from piplug import PluginError, Session, create_file, one_line
from piplug.agents import refusal
from piplug_agent_teams.board import Tree

_PATIENCE = 300
_FILES_LISTED = 40
_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".venv"}


def _git(folder: Path | str, *arguments: str) -> str:
    # Hooks are off: they are commands that no gate has seen, and a worker may have edited them.
    options = [
        "-c",
        f"core.hooksPath={os.devnull}",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "core.quotePath=false",
    ]
    try:
        ran = subprocess.run(
            ["git", "-C", str(folder), *options, *arguments],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise PluginError(f"git did not run: {error}") from None
    if ran.returncode:
        raise PluginError(one_line(ran.stderr or ran.stdout)[:500])
    return ran.stdout.rstrip("\n")


def describe_head(folder: Path) -> str:
    """Names the code in a folder for a reviewer. Empty outside a repository."""
    with suppress(PluginError):
        return f"commit {_git(folder, 'rev-parse', '--short=12', 'HEAD')} plus any uncommitted changes"
    return ""


def _plan(home: Path, cwd: Path, name: str) -> Tree:
    try:
        base = _git(cwd, "rev-parse", "--verify", "HEAD")
        repository = _git(home, "rev-parse", "--show-toplevel")
    except PluginError as error:
        raise PluginError(f"A worktree needs a git repository with a commit. {error}") from None
    id = f"{name.replace('.', '-')}-{uuid.uuid4().hex[:6]}"
    folder = Path(repository, ".pi", "worktrees", f"teammate-{id}")
    inner = _git(cwd, "rev-parse", "--show-prefix")
    return Tree(
        repository=repository, folder=str(folder), subfolder=inner, branch=f"teammate/{id}", base=base
    )


def _create(tree: Tree) -> None:
    folder = Path(tree.folder)
    if not (folder / ".git").is_file():
        with suppress(FileExistsError):
            create_file(folder.parent / ".gitignore", b"*\n")
        if not _git(tree.repository, "branch", "--list", tree.branch):
            _git(tree.repository, "branch", tree.branch, tree.base)
        _git(tree.repository, "worktree", "add", "--force", tree.folder, tree.branch)
    (folder / tree.subfolder).mkdir(parents=True, exist_ok=True)


def _commit(tree: Tree, message: str) -> None:
    # Without its .git file, git would act on the checkout above.
    if (
        not Path(tree.folder, ".git").is_file()
        or _git(tree.folder, "branch", "--show-current") != tree.branch
    ):
        raise PluginError("the worker left that branch.")
    _git(tree.folder, "add", "--all")
    if _git(tree.folder, "diff", "--cached", "--name-only"):
        known = _git(tree.folder, "config", "--default", "", "user.email")
        identity = [] if known else ["-c", "user.name=teammate", "-c", "user.email=teammate@localhost"]
        _git(tree.folder, *identity, "commit", "--message", message)


def _finish(tree: Tree, message: str) -> str:
    try:
        _commit(tree, message)
    except PluginError as error:
        return kept(tree, f"the commit failed: {error}")
    changes = _git(tree.folder, "diff", f"--stat=120,100,{_FILES_LISTED}", tree.base, "HEAD")
    lines = [f"Branch {tree.branch}, not merged, has no changes."]
    if changes:
        head = _git(tree.folder, "rev-parse", "--short=12", "HEAD")
        lines = [f"Branch {tree.branch} at {head}, not merged, changes:", changes]
    listed = _git(tree.folder, "status", "--porcelain", "-z", "--ignored=matching").split("\0")
    try:
        if ignored := [it[3:] for it in listed if it and not _CACHES & set(Path(it[3:]).parts)]:
            raise PluginError(f"git ignores {', '.join(ignored[:5])}.")
        _git(tree.repository, "worktree", "remove", tree.folder)
    except PluginError as error:
        lines.append(f"The folder {tree.folder} is kept: {error}")
    return "\n".join(lines)


def kept(tree: Tree, why: str) -> str:
    return f"The edits are in {tree.folder} (branch {tree.branch}), uncommitted, because {why}"


class Worktrees:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()  # git fails on a worktree that another command is still making

    async def open(self, pi: Session, name: str, earlier: Tree | None) -> Tree:
        """An earlier attempt's comes back under the same path, which its transcript is full of."""
        tree = earlier or await asyncio.to_thread(_plan, pi.leader.cwd, pi.cwd, name)
        if reason := await self._refusal(pi, tree):
            raise PluginError(f"A worktree is refused: {reason}")
        try:
            async with self._turn:
                await asyncio.to_thread(_create, tree)
        except (OSError, PluginError) as error:
            raise PluginError(f"The worktree cannot be made: {error}") from None
        return tree

    async def close(self, pi: Session, tree: Tree, message: str) -> str:
        """Returns where the edits are."""
        try:
            if reason := await self._refusal(pi, tree):
                return kept(tree, f"a commit is refused: {reason}")
            async with self._turn:
                return await asyncio.to_thread(_finish, tree, message)
        except PluginError as error:
            return f"The edits are in {tree.folder} (branch {tree.branch}). It was not tidied up: {error}"

    async def _refusal(self, pi: Session, tree: Tree) -> str | None:
        # As a write: a read-only policy confines a shell command instead of refusing it.
        return await refusal(pi, "write", path=tree.folder, content=f"A git worktree on {tree.branch}")
