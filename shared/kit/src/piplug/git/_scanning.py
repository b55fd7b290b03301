"""Finding what has changed in a folder since its private repository's index was written."""

import asyncio
import os
import stat
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from piplug._base.errors import PluginError
from piplug.git._commits import nul_joined
from piplug.git._running import run_git
from piplug.git._snapshot_store import PrivateRepository


class SnapshotLimitError(PluginError):
    """The folder is one that snapshots are not taken of: a home folder, or one past a limit."""


@dataclass
class Scan:
    """Names are relative to the folder, with `/` between their parts."""

    changed: set[str] = field(default_factory=set)
    """In the index, and different now."""
    removed: set[str] = field(default_factory=set)
    """In the index, and gone or ignored now."""
    new: set[str] = field(default_factory=set)
    folders: dict[str, int] = field(default_factory=dict)
    """The mode of each folder that has no file in the index."""
    ignored: set[str] = field(default_factory=set)
    """Files, and folders that stand for all that is in them."""
    refs: str = ""


def ancestors(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def is_under(name: str, names: Container[str]) -> bool:
    return name in names or any(it in names for it in ancestors(name))


def is_folder(path: Path) -> bool:
    """Not a link to one, and not reached through a link."""
    return os.path.isdir(path) and os.path.realpath(path) == str(path)  # noqa: PTH112 (it never raises)


class Scanner:
    def __init__(self, folder: Path, private: PrivateRepository, skipped: set[str], max_files: int) -> None:
        self._folder = folder
        self._private = private
        self._skipped = skipped
        self._max_files = max_files
        self._user_index: Path | None = None
        self._forced: set[str] = set()
        self._forced_at: tuple[int, int] | None = None

    async def scan(self, known_files: int) -> Scan:
        is_repository = await self._find_repository()
        # With no ignore rules, git lists what the index lacks without entering a folder that it lacks
        # whole. The walk below enters those, and also nested repositories, which git would not.
        differing, others, refs, _ = await asyncio.gather(
            self._private.git("diff-files", "-z", "--name-status"),
            self._private.git("ls-files", "-z", "--others", "--directory"),
            self._refs(),
            self._find_forced(),
        )
        scan, fields = Scan(refs=refs), differing.fields
        level = {it.removesuffix("/") for it in others.fields}
        for status, name in zip(fields[::2], fields[1::2], strict=True):
            became_folder = is_folder(self._folder / name)
            (scan.removed if status == "D" or became_folder else scan.changed).add(name)
            if became_folder:
                level.add(name)
        ignored = await self._ignored(level | scan.changed, is_repository)
        rules_changed = any(it.endswith(".gitignore") for it in level - ignored | scan.changed)
        # A file that has come to be ignored is let go, but not by the change that also ignored it.
        if not rules_changed and (dropped := scan.changed & ignored - self._forced):
            await self._find_forced(again=True)
            dropped -= self._forced
            scan.changed -= dropped
            scan.removed |= dropped
            scan.ignored |= dropped
        while level:
            scan.ignored |= level & ignored
            level = await asyncio.to_thread(self._enter, level - ignored, scan)
            if known_files - len(scan.removed) + len(scan.new) > self._max_files:
                raise SnapshotLimitError(f"it has more than {self._max_files:,} files")
            ignored = await self._ignored(level, is_repository)
        self._add_forced(scan)
        return scan

    def _enter(self, names: set[str], scan: Scan) -> set[str]:
        """Note these files and folders. Returns what is in the folders."""
        inside: set[str] = set()
        for name in names:
            place = f"{self._folder}/{name}"
            try:
                mode = os.lstat(place).st_mode
                if stat.S_ISDIR(mode):
                    inside.update(f"{name}/{it}" for it in os.listdir(place))  # noqa: PTH208
                    scan.folders[name] = mode
                elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                    scan.new.add(name)
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError:
                scan.ignored.add(name)
        return inside

    async def _ignored(self, names: set[str], is_repository: bool) -> set[str]:
        never = {it for it in names if it in self._skipped or it.rpartition("/")[2].lower() == ".git"}
        if names <= never:
            return never
        found = await run_git(
            self._folder,
            *("check-ignore", "--no-index", "-z", "--stdin"),
            input=nul_joined(f"./{it}" for it in names - never),  # a leading colon would mean more
            ok=(0, 1),
            env={"GIT_FLUSH": "0", **({} if is_repository else self._private.location)},
        )
        return never | {it.removeprefix("./") for it in found.fields}

    async def _find_repository(self) -> bool:
        if not (self._folder / ".git").exists():
            self._user_index, self._forced, self._forced_at = None, set(), None
        elif self._user_index is None:
            found = await run_git(
                self._folder, "rev-parse", "--show-cdup", "--git-path", "index", ok=(0, 128)
            )
            if not found.code and not found.lines[0]:
                self._user_index = self._folder / found.lines[1]
        return self._user_index is not None

    async def _refs(self) -> str:
        if self._user_index is None:
            return ""
        return (await run_git(self._folder, "show-ref", "--head", "--heads", ok=(0, 1, 128))).text

    async def _find_forced(self, *, again: bool = False) -> None:
        """A file that the user's repository tracks is not ignored, whatever the rules say."""
        if self._user_index is None:
            return
        with suppress(FileNotFoundError):
            status = self._user_index.stat()
            if again or self._forced_at != (status.st_mtime_ns, status.st_size):
                found = await run_git(self._folder, "ls-files", "-zci", "--exclude-standard")
                self._forced = {it for it in found.fields if not is_under(it, self._skipped)}
                self._forced_at = status.st_mtime_ns, status.st_size

    def _add_forced(self, scan: Scan) -> None:
        for name in self._forced:
            place = self._folder / name
            if is_under(name, scan.ignored) and place.is_file() and place.parent.resolve() == place.parent:
                scan.ignored.discard(name)
                scan.new.add(name)
