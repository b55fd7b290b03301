"""Recording, comparing and restoring the state of a folder."""

import asyncio
import json
import os
import stat
import tempfile
import time
import weakref
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from piplug._base.errors import PluginError
from piplug._base.threads import methods_wait_in_def
from piplug.git._commits import nul_joined
from piplug.git._file_states import Difference, FileState, find_obstacles, read_state, writing_files
from piplug.git._running import GitError, GitMissingError
from piplug.git._scanning import Scan, Scanner, SnapshotLimitError, ancestors, is_folder, is_under
from piplug.git._secret_files import looks_secret
from piplug.git._snapshot_store import PrivateRepository, size_of

_LISTING = "listing-1.json"
_ATTEMPTS = 3
# git compares times to the second, so it can miss a change of mode that soon follows another change.
_RECENT_NANOSECONDS = 2_000_000_000
_PACK_FROM_FILES = 200
_BYTES_PER_READ = 32_000_000
_TIDY_FROM_BYTES = 50_000_000
_BYTES_PER_OBJECT = 4096


@dataclass(frozen=True)
class _Listing:
    """A git tree, and what a tree cannot say. Snapshots share the parts that are the same."""

    tree: str = ""
    refs: str = ""
    usual_modes: list[int] = field(default_factory=lambda: [0o100644, 0o100755])
    """Of a file that is not executable, and of one that is."""
    modes: dict[str, int] = field(default_factory=dict)
    """Of the files whose mode is not the usual one."""
    folders: dict[str, int] = field(default_factory=dict)
    bare_folders: list[str] = field(default_factory=list)
    """Those that may have no file in the tree."""
    ignored: list[str] = field(default_factory=list)
    recent: list[str] = field(default_factory=list)
    files: int = 0
    size: int = 0
    untidy_bytes: int = 0


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A folder's state at one time. It can be used for as long as you hold it and its `Snapshots` is open."""

    time: float
    """When the recording began, as `time.time()` gives it."""
    _listing: _Listing = field(repr=False)
    _held: dict[str, FileState] = field(repr=False)
    """The files that are kept out of git: secret ones, and those of which there is no copy."""
    _ignored: frozenset[str] = field(repr=False)

    @property
    def refs(self) -> str:
        """Where HEAD and the branches of the folder's repository were, as a text to compare."""
        return self._listing.refs

    @property
    def ignored(self) -> frozenset[str]:
        """The relative paths that it leaves out. A folder stands for all that is in it."""
        return self._ignored


@dataclass(frozen=True)
class _Blob:
    id: str
    mode: int


_Entry = FileState | _Blob


@methods_wait_in_def
class Snapshots:
    """The snapshots of one folder, kept in a private repository under `store`. Close it, or use `async with`.

    They hold each file that git does not ignore, byte for byte and with its mode, and nothing is written
    to the folder or its `.git`. Files that look secret are held only in memory. `skip` leaves paths out.
    A home folder, or one past `max_files` or `max_bytes`, raises `SnapshotLimitError`.
    """

    def __init__(
        self,
        folder: Path,
        store: Path,
        *,
        skip: Iterable[Path] = (),
        max_files: int = 200_000,
        max_bytes: int = 2_000_000_000,
        max_file_bytes: int = 10_000_000,
    ) -> None:
        self.folder = folder = folder.resolve()
        if Path.home().resolve().is_relative_to(folder):
            raise SnapshotLimitError("it is a home folder")
        if folder == Path(tempfile.gettempdir()).resolve():
            raise SnapshotLimitError("other programs keep their temporary files in it")
        if looks_secret(folder / "file"):
            raise SnapshotLimitError("all of its files look secret")
        self._private = PrivateRepository(folder, store.resolve())
        inside = (it for it in map(Path.resolve, [store, *skip]) if it.is_relative_to(folder))
        self._scanner = Scanner(folder, self._private, {self._name(it) for it in inside}, max_files)
        self._max_bytes, self._max_file_bytes = max_bytes, max_file_bytes
        self._lock = asyncio.Lock()
        self._storing: asyncio.Task[Snapshot] | None = None
        self._in_use: weakref.WeakSet[Snapshot] = weakref.WeakSet()
        self.last: Snapshot | None = self._load()
        """The newest snapshot. At first, that of the process that had this repository before."""

    @property
    def id(self) -> str:
        """Names the private repository. A later process may get the same one, once this one is closed."""
        return self._private.path.name

    async def record(self) -> Snapshot:
        """The folder as it is now. Only the files that changed are read. It is safe to cancel."""
        async with self._lock:
            await self._finish_storing()
            for _ in range(_ATTEMPTS - 1):
                try:
                    return await self._record()
                except GitMissingError:
                    raise
                except GitError:  # git gives up on a file that changes while it is read
                    continue
            try:
                return await self._record()
            except GitError:
                self.last = None  # the repository may be damaged, so the next snapshot starts afresh
                raise

    async def compare(self, old: Snapshot, new: Snapshot) -> AsyncIterator[list[Difference]]:
        """What differs, in order of path, in batches of a size that is safe to hold in memory."""
        entries = await self._differing(old, new)
        for batch in await self._batches(entries):
            states = await self._states([entry for name in batch for entry in entries[name]])
            pairs = zip(batch, states[::2], states[1::2], strict=True)
            yield [Difference(self.folder / name, *both) for name, *both in pairs if both[0] != both[1]]

    async def read(self, snapshot: Snapshot, path: Path) -> FileState | None:
        """What was at `path`. None if the snapshot does not cover it."""
        if not path.is_relative_to(self.folder):
            return None
        name, listing = self._name(path), snapshot._listing
        if name in snapshot._held or name in listing.folders:
            return _outside_git(snapshot, name)
        found = await self._private.git("--literal-pathspecs", "ls-tree", "-z", listing.tree, "--", name)
        if not found.data:
            return None if is_under(name, snapshot._ignored) else FileState()
        mode, _, id = found.text.partition("\t")[0].split()
        return (await self._states([_entry(snapshot, name, mode, id)]))[0]

    async def restore(self, snapshot: Snapshot, paths: Iterable[Path] | None = None) -> dict[Path, str]:
        """Make the folder, or only `paths` and what is in them, as it was. Later changes are overwritten.

        Returns the files that could not be restored, each with the reason.
        """
        chosen = None if paths is None else {self.folder / it for it in paths}
        differences = [
            it
            async for batch in self.compare(await self.record(), snapshot)
            for it in batch
            if chosen is None or not chosen.isdisjoint([it.path, *it.path.parents])
        ]

        def write() -> dict[Path, str]:
            obstacles = find_obstacles(differences)
            with writing_files([it for it in differences if it.path not in obstacles]):
                return obstacles

        return await asyncio.to_thread(write)

    async def tidy(self) -> None:
        """Delete the copies that no snapshot in use needs. It does nothing until there are many."""
        async with self._lock:
            await self._finish_storing()
            last = self.last
            if not last or last._listing.untidy_bytes < max(_TIDY_FROM_BYTES, last._listing.size // 2):
                return
            trees = {it._listing.tree for it in self._in_use}
            refs = "".join(f"{tree} refs/kept/{tree}\n" for tree in sorted(trees))
            (self._private.path / "packed-refs").write_bytes(refs.encode())
            await self._private.git("repack", "-adqn", "--window=0", "--no-write-bitmap-index")
            await self._private.git("prune")
            size = await asyncio.to_thread(size_of, self._private.path)
            self._keep(replace(last, _listing=replace(last._listing, size=size, untidy_bytes=0)))

    async def close(self) -> None:
        """Let another process have the private repository. Its first snapshot will then be a quick one."""
        async with self._lock:
            await self._finish_storing()
            self._private.release()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    # Recording

    async def _record(self) -> Snapshot:
        began = time.time()
        if not (self.last and (self._private.path / "HEAD").exists()):
            self.last = None
            await self._private.create()
        old = self.last._listing if self.last else _Listing()
        scan, folders = await asyncio.gather(
            self._scanner.scan(old.files), asyncio.to_thread(self._with_modes_now, old.folders)
        )
        self._storing = asyncio.create_task(self._store(scan, folders, began))
        return await asyncio.shield(self._storing)

    async def _finish_storing(self) -> None:
        if self._storing and not self._storing.done():
            await asyncio.wait([self._storing])
            if not self._storing.cancelled():
                self._storing.exception()  # no one is left to tell, and the next attempt starts over

    async def _store(self, scan: Scan, folders: dict[str, int], began: float) -> Snapshot:
        old = self.last._listing if self.last else _Listing()
        listing, held, copied, removed = await asyncio.to_thread(self._examine, scan, folders, old)
        if listing.size > self._max_bytes:
            raise SnapshotLimitError(f"its files take more than {self._max_bytes / 1e6:,g} MB")
        if copied or removed or not listing.tree:
            # With no listing, a process that comes after a crash does not trust the index.
            (self._private.path / _LISTING).unlink(missing_ok=True)
            try:
                listing = replace(listing, tree=await self._update_index(copied, removed))
            except GitError:
                if old.tree:  # some files may be in the index now, and their modes in no listing
                    await self._private.git("read-tree", "--reset", old.tree)
                raise
        snapshot = Snapshot(began, listing, held, frozenset(listing.ignored))
        return self._keep(snapshot, save=bool(copied or removed) or listing != old)

    async def _update_index(self, copied: list[str], removed: set[str]) -> str:
        git = self._private.git
        if removed:
            await git("update-index", "--force-remove", "-z", "--stdin", input=nul_joined(removed))
        if len(copied) >= _PACK_FROM_FILES:
            await self._private.pack(copied)
        if copied:
            await git(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=nul_joined(copied)
            )
        return (await git("write-tree", "--missing-ok")).text

    def _examine(
        self, scan: Scan, folders: dict[str, int], old: _Listing
    ) -> tuple[_Listing, dict[str, FileState], list[str], set[str]]:
        """The new listing but for its tree, the files to hold, and those to put in and take out of git."""
        held: dict[str, FileState] = {}
        modes: dict[str, int] = {}
        copied, recent, removed = [], [], set(scan.removed)
        added = added_bytes = written = 0
        recently = time.time_ns() - _RECENT_NANOSECONDS
        for name in sorted(scan.new | scan.changed | set(old.recent) - removed):
            place, is_new = f"{self.folder}/{name}", name in scan.new
            try:
                status = os.lstat(place)
            except OSError:
                removed |= {name} - scan.new
                continue
            is_link = stat.S_ISLNK(status.st_mode)
            fits = stat.S_ISREG(status.st_mode) and status.st_size <= self._max_file_bytes
            if (is_new and looks_secret(name)) or not (is_link or (fits and os.access(place, os.R_OK))):
                held[name] = read_state(Path(place), self._max_file_bytes)
                removed |= {name} - scan.new
                continue
            if not is_link:
                modes[name] = status.st_mode
            if status.st_ctime_ns > recently:
                recent.append(name)
            if is_new or name in scan.changed:
                copied.append(name)
                written += status.st_size + _BYTES_PER_OBJECT * (2 + name.count("/"))
                added, added_bytes = added + is_new, added_bytes + is_new * status.st_size
        usual = old.usual_modes if old.tree else _usual_modes(modes.values(), old.usual_modes)
        all_modes = {
            name: mode for name, mode in old.modes.items() if name not in modes and name not in removed
        }
        all_modes |= {name: mode for name, mode in modes.items() if mode not in usual or os.name == "nt"}
        doubtful = {*old.bare_folders, *(it for name in removed for it in ancestors(name))}
        gone = {it for it in doubtful if not is_folder(self.folder / it)}
        listing = _Listing(
            tree=old.tree,
            refs=scan.refs,
            usual_modes=usual,
            modes=all_modes,
            folders={name: mode for name, mode in folders.items() if name not in gone} | scan.folders,
            bare_folders=sorted(scan.folders.keys() | (doubtful - gone - set(old.bare_folders))),
            ignored=sorted(scan.ignored),
            recent=recent,
            files=old.files + added - len(removed),
            size=old.size + added_bytes,
            untidy_bytes=old.untidy_bytes + written if old.tree else 0,
        )
        return listing, held, copied, removed

    def _with_modes_now(self, folders: dict[str, int]) -> dict[str, int]:
        """git does not notice that a folder's permissions have changed."""
        found, top = dict(folders), str(self.folder)
        for name in found:
            try:
                mode = os.lstat(f"{top}/{name}").st_mode
            except OSError:
                continue
            if stat.S_ISDIR(mode):
                found[name] = mode
        return found

    def _keep(self, snapshot: Snapshot, *, save: bool = True) -> Snapshot:
        names = snapshot._held.keys()
        save = save or not self.last or names != self.last._held.keys()
        self.last = snapshot
        self._in_use.add(snapshot)
        if save:
            # To the next process, a file that was held in memory is one that was not looked at.
            stored = {**vars(snapshot._listing), "ignored": [*snapshot._ignored, *names]}
            (self._private.path / _LISTING).write_text(json.dumps(stored), encoding="utf-8")
        return snapshot

    def _load(self) -> Snapshot | None:
        with suppress(OSError, ValueError, TypeError):
            path = self._private.path / _LISTING
            listing = _Listing(**json.loads(path.read_bytes()))
            snapshot = Snapshot(path.stat().st_mtime, listing, {}, frozenset(listing.ignored))
            self._private.path.touch()
            self._in_use.add(snapshot)
            return snapshot
        return None

    # Comparing

    async def _differing(self, old: Snapshot, new: Snapshot) -> dict[str, tuple[_Entry, _Entry]]:
        before, after = old._listing, new._listing
        entries: dict[str, tuple[_Entry, _Entry]] = {}
        if before.tree != after.tree:
            fields = (await self._private.git("diff-tree", "-r", "-z", before.tree, after.tree)).fields
            for line, name in zip(fields[::2], fields[1::2], strict=True):
                old_mode, new_mode, old_id, new_id, _ = line[1:].split()
                entries[name] = _entry(old, name, old_mode, old_id), _entry(new, name, new_mode, new_id)
        changed_folders = {name for name, _ in before.folders.items() ^ after.folders.items()}
        for name in changed_folders | old._held.keys() | new._held.keys():
            if name not in entries and (was := _outside_git(old, name)) != (now := _outside_git(new, name)):
                entries[name] = was, now
        if before.modes != after.modes:
            for name in {name for name, _ in before.modes.items() ^ after.modes.items()} - entries.keys():
                both = f"{after.tree}:{name}"
                entries[name] = (
                    _Blob(both, _mode(before, name, after)),
                    _Blob(both, _mode(after, name, before)),
                )
        # A file that was ignored is not new, and one that is ignored now is not gone.
        nothing = FileState()
        entries = {
            name: (was, now)
            for name, (was, now) in entries.items()
            if not (was == nothing and is_under(name, old._ignored))
            and not (now == nothing and name in new._ignored)
        }
        folders = {name for name, pair in entries.items() if not any(map(_has_content, pair))}
        # Nor does a folder count that is there only for ignored files, as a cache is.
        needed = {it for name in entries.keys() - folders for it in ancestors(name)}
        needed |= changed_folders & before.folders.keys() & after.folders.keys()
        if folders - needed:
            caches = {it for name in old._ignored | new._ignored for it in ancestors(name)} & folders - needed
            entries = {name: pair for name, pair in entries.items() if name not in caches}
        return entries

    async def _batches(self, entries: dict[str, tuple[_Entry, _Entry]]) -> list[list[str]]:
        if len(entries) * 2 * self._max_file_bytes <= 4 * _BYTES_PER_READ:
            return [sorted(entries)] if entries else []
        blobs = [(name, it.id) for name, pair in entries.items() for it in pair if isinstance(it, _Blob)]
        asked = nul_joined(id for _, id in blobs)
        answers = await self._private.git("cat-file", "-z", "--batch-check=%(objectsize)", input=asked)
        sizes: Counter[str] = Counter()
        for (name, _), size in zip(blobs, answers.lines, strict=False):
            sizes[name] += int(size) if size.isdigit() else 0
        batches: list[list[str]] = []
        room = 0
        for name in sorted(entries):
            if room <= 0:
                batches.append([])
                room = _BYTES_PER_READ
            batches[-1].append(name)
            room -= sizes[name] + _BYTES_PER_OBJECT
        return batches

    async def _states(self, entries: Sequence[_Entry]) -> list[FileState]:
        asked = nul_joined(it.id for it in entries if isinstance(it, _Blob))
        data = (
            asked and (await self._private.git("cat-file", "-z", "--batch=%(objectsize)", input=asked)).data
        )
        states, position = [], 0
        for entry in entries:
            if isinstance(entry, FileState):
                states.append(entry)
                continue
            start = data.index(b"\n", position) + 1
            if not (size := data[position : start - 1]).isdigit():
                self.last = None
                raise PluginError(f"A copy is missing from {self._private.path}. It will be made again.")
            position = start + int(size) + 1
            states.append(FileState(entry.mode, data[start : position - 1]))
        return states

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


def _usual_modes(modes: Iterable[int], otherwise: list[int]) -> list[int]:
    ranked = [mode for mode, _ in Counter(modes).most_common()]
    return [next((it for it in ranked if not (it ^ mode) & stat.S_IXUSR), mode) for mode in otherwise]


def _entry(snapshot: Snapshot, name: str, git_mode: str, id: str) -> _Entry:
    if git_mode == "120000":
        return _Blob(id, stat.S_IFLNK)
    if git_mode in ("100644", "100755"):
        listing = snapshot._listing
        return _Blob(id, listing.modes.get(name) or listing.usual_modes[git_mode == "100755"])
    return _outside_git(snapshot, name)


def _mode(listing: _Listing, name: str, other: _Listing) -> int:
    """Of a file that git finds the same in both, and whose mode is unusual in at least one."""
    return listing.modes.get(name) or listing.usual_modes[bool(other.modes[name] & stat.S_IXUSR)]


def _outside_git(snapshot: Snapshot, name: str) -> FileState:
    return snapshot._held.get(name) or FileState(snapshot._listing.folders.get(name, 0))


def _has_content(entry: _Entry) -> bool:
    return isinstance(entry, _Blob) or (entry.exists and not entry.is_folder)
