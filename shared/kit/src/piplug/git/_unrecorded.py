"""The files of a worktree that no commit holds: caches, ignored files and the content of submodules."""

import asyncio
import fnmatch
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from piplug._base.files import create_file
from piplug.git._running import run_git

WORKTREES = ".pi/worktrees"
INCLUDE_FILE = ".worktreeinclude"
CACHES = (
    *("__pycache__", "*.pyc", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"),
    *(".venv", "*.egg-info", ".coverage", "node_modules", ".eslintcache", "*.tsbuildinfo", ".turbo"),
    *(".parcel-cache", ".gradle", ".DS_Store"),
)
_CACHE_NAME = re.compile("|".join(map(fnmatch.translate, CACHES)))
# A folder that holds one of these says of itself that it can be made again.
_CACHE_TAGS = {"CACHEDIR.TAG", "pyvenv.cfg"}


def ignored_folder(root: Path) -> Path:
    """The folder of the worktrees, which ignores itself."""
    with suppress(FileExistsError):
        create_file(root / WORKTREES / ".gitignore", b"*\n")
    return root / WORKTREES


def is_cache(path: str) -> bool:
    return any(map(_CACHE_NAME.match, path.split("/")))


def without_caches(paths: Iterable[str]) -> list[str]:
    listed = [PurePosixPath(it) for it in paths]
    tagged = {it.parent for it in listed if it.name in _CACHE_TAGS} - {PurePosixPath()}
    return [str(it) for it in listed if not is_cache(str(it)) and tagged.isdisjoint(it.parents)]


async def ignored(folder: Path) -> list[str]:
    """A folder that is ignored as a whole is one item, which ends in a slash."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    return (await run_git(folder, "ls-files", "-z", *options)).fields


async def submodules(folder: Path) -> list[str]:
    """Those that are checked out."""
    if not (folder / ".gitmodules").is_file():
        return []
    entries = (await run_git(folder, "ls-files", "-z", "--stage")).fields
    paths = [it.partition("\t")[2] for it in entries if it.startswith("160000")]
    return [it for it in dict.fromkeys(paths) if (folder / it / ".git").exists()]


async def copy_unrecorded(source: Path, folder: Path) -> None:
    """The submodules as they are, and the ignored files that `.worktreeinclude` lists."""
    for path in await submodules(source):
        await _copy_submodule(source / path, folder / path)
    if (source / INCLUDE_FILE).is_file():
        with TemporaryDirectory() as scratch:
            # git takes a lone CR for part of a pattern.
            patterns = Path(scratch, INCLUDE_FILE)
            patterns.write_bytes(b"\n".join((source / INCLUDE_FILE).read_bytes().splitlines()))
            options = ("--others", "--ignored", f"--exclude-from={patterns}")
            listed = (await run_git(source, "ls-files", "-z", *options)).fields
        await asyncio.to_thread(_copy, source, folder, [it for it in listed if not it.startswith(WORKTREES)])


async def _copy_submodule(source: Path, folder: Path) -> None:
    head = (await run_git(source, "rev-parse", "HEAD")).text
    await run_git(source, "clone", "--quiet", "--shared", "--no-checkout", ".", folder)
    await run_git(folder, "update-ref", "--no-deref", "HEAD", head)
    await run_git(folder, "read-tree", head)
    files = (await run_git(source, "ls-files", "-z", "--cached", "--others", "--exclude-standard")).fields
    await asyncio.to_thread(_copy, source, folder, files)
    for path in await submodules(source):
        await _copy_submodule(source / path, folder / path)


def _copy(source: Path, folder: Path, paths: Iterable[str]) -> None:
    for path in paths:
        old, new = source / path, folder / path
        if (old.is_symlink() or old.is_file()) and not os.path.lexists(new):
            new.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # deleted since it was listed
                shutil.copy2(old, new, follow_symlinks=False)


async def made_since(folder: Path, nanoseconds: int) -> list[str]:
    """What was written after that time, would be lost with the folder, and is no cache."""
    untracked = (await run_git(folder, "ls-files", "-z", "--others", "--exclude-standard")).fields
    repositories = [it for it in untracked if it.endswith("/")]
    places = [*await ignored(folder), *repositories, *await submodules(folder)]

    def changed(place: str) -> bool:
        statuses = (it.lstat() for it in _files(folder / place) if it != folder / WORKTREES / ".gitignore")
        return any(max(it.st_mtime_ns, it.st_ctime_ns) > nanoseconds for it in statuses)

    return await asyncio.to_thread(lambda: [it for it in places if not is_cache(it) and changed(it)])


def _files(place: Path) -> Iterator[Path]:
    if place.is_symlink() or not place.is_dir():
        yield place
    elif _CACHE_TAGS.isdisjoint(names := [it.name for it in place.iterdir()]):
        for name in names:
            if name != ".git" and not is_cache(name):
                yield from _files(place / name)
