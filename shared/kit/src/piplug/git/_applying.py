"""Bringing changes into a working tree, three ways, with the index and HEAD left alone."""

import asyncio
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._base.threads import waits_in_def
from piplug.git._commits import commit_working_tree, edited_tree, nul_joined, scratch_index
from piplug.git._locks import SECONDS_FOR_GIT, locked
from piplug.git._merging import Span, merge
from piplug.git._running import run_git
from piplug.git._unrecorded import ignored_folder

_SUBMODULE = "160000"
_NOTHING = "000000"


@dataclass(frozen=True)
class _Entry:
    path: str
    old_mode: str
    mode: str
    id: str


@dataclass(frozen=True)
class Application:
    """What applying would do to the working tree at `root`. With `conflicts`, it can do nothing."""

    root: Path
    spans: Sequence[Span]
    conflicts: list[str] = field(default_factory=list)
    _entries: list[_Entry] = field(default_factory=list)

    @property
    def paths(self) -> list[str]:
        """The files that it writes or deletes, relative to `root`."""
        return [it.path for it in self._entries]


async def _differences(root: Path, one: str, other: str) -> list[_Entry]:
    """Without submodules, whose commits belong to other repositories."""
    fields = (await run_git(root, "diff-tree", "-r", "-z", "--no-renames", one, other)).fields
    entries = []
    for head, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, mode, _, id, _ = head.removeprefix(":").split()
        if _SUBMODULE not in (old_mode, mode):
            entries.append(_Entry(path, old_mode, mode, id))
    return entries


def _parents(root: Path, path: str) -> list[Path]:
    return [root / it for it in Path(path).parents[:-1]]


def _files_on_disk(root: Path, paths: Sequence[str]) -> list[str]:
    return [
        it
        for it in paths
        if ((root / it).is_symlink() or (root / it).is_file())
        and not any(parent.is_symlink() for parent in _parents(root, it))
    ]


def _obstructed(root: Path, entries: Sequence[_Entry]) -> list[str]:
    """New files whose place is taken by something that git does not see, such as an ignored folder."""
    leaving = {root / it.path for it in entries if it.mode == _NOTHING}

    def blocked(path: str) -> bool:
        for parent in reversed(_parents(root, path)):
            if parent.is_symlink() or parent.is_file():
                return parent not in leaving
        inside = (root / path).rglob("*") if (root / path).is_dir() and not (root / path).is_symlink() else ()
        return any(it not in leaving for it in inside if it.is_symlink() or not it.is_dir())

    return [it.path for it in entries if it.mode != _NOTHING and blocked(it.path)]


@waits_in_def
async def plan_apply(root: Path, spans: Sequence[Span]) -> Application:
    """Merge `spans`, in this order, with the files at `root` as they are now. Nothing is written."""
    touched = [it.path for span in spans for it in await _differences(root, span.base, span.tip)]
    # Read afresh: an ignored or assume-unchanged file has content that the index knows nothing of.
    present = await asyncio.to_thread(_files_on_disk, root, touched)
    ours = tree = await edited_tree(root, await commit_working_tree(root, "Before applying"), add=present)
    for span in spans:
        merged = await merge(root, tree, span)
        if merged.conflicts:
            return Application(root, spans, merged.conflicts)
        tree = merged.tree
    entries = await _differences(root, ours, tree)
    if blocked := await asyncio.to_thread(_obstructed, root, entries):
        return Application(root, spans, blocked)
    return Application(root, spans, [], entries)


@waits_in_def
async def apply(plan: Application) -> None:
    """Write what `plan_apply` found, unless one of those files has changed since.

    The files are prepared in an ignored folder, and each is moved into place whole. After a crash in
    between, planning and applying again finishes the job.
    """
    scratch = ignored_folder(plan.root) / ".applying"
    async with locked(plan.root, "applying", SECONDS_FOR_GIT):
        await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)  # left by a crash
        scratch.mkdir()
        try:
            await _write(plan, scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


async def _write(plan: Application, scratch: Path) -> None:
    root = plan.root
    before = await asyncio.to_thread(_stamps, root, plan.paths)
    unchanged = not plan.conflicts and await plan_apply(root, plan.spans) == plan
    with scratch_index() as git:
        written = [f"{it.mode} {it.id}\t{it.path}" for it in plan._entries if it.mode != _NOTHING]
        await git(root, "update-index", "-z", "--index-info", input=nul_joined(written))
        await git(root, "checkout-index", "--all", f"--prefix={(scratch / 'new').as_posix()}/")
    # With no pause from here on, so that neither Escape nor another plugin comes between two files.
    if not unchanged or _stamps(root, plan.paths) != before:
        raise PluginError("The files changed while they were being merged. Nothing is applied: try again.")
    _move_in(root, scratch, plan._entries)


def _stamps(root: Path, paths: Sequence[str]) -> dict[str, tuple[int, int]]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            status = (root / path).lstat()
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps


def _move_in(root: Path, prepared: Path, entries: Sequence[_Entry]) -> None:
    """All of them, or none."""
    done: list[tuple[Path, Path | None]] = []
    try:
        for number, entry in enumerate(sorted(entries, key=lambda it: it.mode != _NOTHING)):
            target, old = root / entry.path, None
            if entry.old_mode != _NOTHING and os.path.lexists(target):
                old = Path(shutil.copy2(target, prepared / str(number), follow_symlinks=False))
            if entry.mode == _NOTHING:
                target.unlink(missing_ok=True)
                _remove_empty(_parents(root, entry.path))
            else:
                _replace(prepared / "new" / entry.path, target, same_mode=entry.mode == entry.old_mode)
            done.append((target, old))
    except OSError as error:
        for target, old in reversed(done):
            if old:
                _replace(old, target, same_mode=False)
            else:
                target.unlink(missing_ok=True)
        raise PluginError(f"{entry.path} cannot be written: {error.strerror}. Nothing is applied.") from None


def _replace(new: Path, target: Path, *, same_mode: bool) -> None:
    """git knows only whether a file is executable, so its other permissions come from the old one."""
    if target.is_dir() and not target.is_symlink():
        _remove_empty([*sorted(target.rglob("*"), reverse=True), target])
    elif same_mode and target.is_file() and not new.is_symlink():
        new.chmod(stat.S_IMODE(target.stat().st_mode))
    target.parent.mkdir(parents=True, exist_ok=True)
    new.replace(target)


def _remove_empty(folders: Sequence[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
