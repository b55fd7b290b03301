"""The folders of memories: reading them, changing them under a lock, and taking changes back.

All of it blocks, so a session calls it in a thread.
"""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from piplug import PluginError, one_line, replace_file
from piplug.front_matter import decoded
from piplug_memory import erasing, moves
from piplug_memory.history import UNDO_DAYS, Batch, FileEdit, Log, Proposal
from piplug_memory.memories import SOURCES, Change, Memory, Scope, parse, render
from piplug_memory.places import Places
from piplug_memory.words import EMPTY

if TYPE_CHECKING:
    from piplug_memory.finding import Index, Match

MAX_FILES = 20_000
MAX_FILE_SIZE = 100_000
_SECONDS_FOR_LOCK = 20
_Stamp = tuple[int, int, int]


class Store:
    def __init__(self, places: Places, warn: Callable[[str], None]) -> None:
        self.places = places
        self.scopes: tuple[Scope, ...] = ("project", "user")
        """The folders that are read. The shared one joins them once the project is trusted."""
        self.history = Log(places.history, Batch)
        self.proposals = Log(places.proposals, Proposal)
        self._warn = warn
        self._folders = {scope: places.folder(scope) for scope in get_args(Scope)}
        self._files: dict[tuple[Scope, str], tuple[_Stamp, Memory | None]] = {}
        self._memories: dict[str, Memory] = {}
        self._index: Index[str] | None = None
        self._indexed: object = None
        self._turn = threading.RLock()
        self._is_tidy = False

    def tidy(self) -> None:
        """Follow the project if it has moved, and erase what is past undoing. Once; a change does it anew."""
        with self._turn:
            if self._is_tidy:
                return
            self._is_tidy = True
            try:
                if erasing.expired(self.places.home) or not moves.is_current(self.places):
                    with self._locked():
                        pass
            except (PluginError, OSError) as error:
                self._warn(f"The memories in {self.places.home} could not be tidied: {error}")

    def read(self) -> dict[str, Memory]:
        """By id, the newest first, as the files are now. Only those that have changed are opened."""
        with self._turn:
            self.tidy()
            stamps = {(scope, name): stamp for scope in self.scopes for name, stamp in self._listing(scope)}
            if stamps != {key: stamp for key, (stamp, _) in self._files.items()}:
                known = self._files
                self._files = {
                    key: known[key]
                    if key in known and known[key][0] == stamp
                    else (stamp, self._load(*key, stamp))
                    for key, stamp in stamps.items()
                }
                by_id: dict[str, Memory] = {}
                for memory in filter(None, (it for _, it in self._files.values())):
                    unique = (
                        memory
                        if memory.id not in by_id
                        else replace(memory, id=f"{memory.scope}/{memory.id}")
                    )
                    by_id[unique.id] = unique
                self._memories = dict(sorted(by_id.items(), key=lambda it: (-it[1].time, it[0])))
            return self._memories

    def search(self, query: str) -> list[tuple[Memory, "Match[str]"]]:
        """Among the memories of the last `read`, the best first."""
        with self._turn:
            memories = self._memories
            if not memories:
                return []
            from piplug_memory.finding import Index

            self._index = self._index or Index()
            if self._indexed is not memories:
                self._index.update(
                    {
                        id: " ".join([it.text, *(pattern for _, pattern in it.triggers)])
                        for id, it in memories.items()
                    }
                )
                self._indexed = memories
            return [(memories[it.key], it) for it in self._index.search(query)]

    def get(self, id: str) -> Memory:
        memories, wanted = self.read(), id.strip().strip("[]").removesuffix(".md")
        if found := memories.get(wanted) or next(
            (it for it in memories.values() if it.id.casefold() == wanted.casefold()), None
        ):
            return found
        near = ", ".join(it.id for it, _ in self.search(wanted)[:3])
        raise PluginError(
            f'No memory has the id "{one_line(id)[:80]}".' + f" The nearest: {near}." * bool(near)
        )

    def path(self, memory: Memory) -> Path:
        return self._folders[memory.scope] / memory.file

    def apply(self, changes: Sequence[Change], session: str) -> list[Change]:
        """Make the changes as one step of the history. Returns those that did something, with ids."""
        for change in changes:
            if change.new:
                refuse_secrets(change.new)
        with self._locked():
            if any(it.new and it.new.scope == "project" for it in changes) and moves.has_left(self.places):
                raise PluginError(f"{self.places.root} has moved or is gone. Start Pi in its new place.")
            now = {(it.scope, it.file): it for it in self.read().values()}
            if stale := [it for change in changes for it in change.old if now.get((it.scope, it.file)) != it]:
                raise PluginError(
                    f"The memory {stale[0].id} has changed meanwhile, so nothing was done. Try again."
                )
            done = self._planned(changes)
            contents: dict[tuple[Scope, str], str | None] = {}
            contents |= {(it.new.scope, it.new.file): render(it.new) for it in done if it.new}
            for old in (old for change in done for old in change.old):
                contents.setdefault((old.scope, old.file), None)
            if len(self._files) + sum(bool(it.new) - len(it.old) for it in done) > max(
                MAX_FILES, len(self._files)
            ):
                raise PluginError(f"The limit is {MAX_FILES:,} memories. Use /consolidate, or delete some.")
            if done:
                edits = [
                    FileEdit(scope, name, self._content(scope, name), after)
                    for (scope, name), after in contents.items()
                ]
                # The history goes first, and new files before deletions, so a crash loses no text.
                self.history.add(Batch(session=session, edits=[it.without_secrets() for it in edits]))
                dates = {it.new.file: it.new.time for it in done if it.new and not it.old}
                for edit in edits:
                    self._write(edit.scope, edit.file, edit.after, dates.get(edit.file, 0))
                moves.follow(self.places)  # these may be the project's first
            return done

    def undo(self, session: str) -> tuple[list[FileEdit], list[FileEdit]]:
        """Take back this session's last step, or else the project's. Returns the edits undone and left."""
        with self._locked():
            steps = self.history.read()
            if not steps:
                raise PluginError(
                    f"There is no change of memory from the last {UNDO_DAYS} days to take back."
                )
            path, batch = next((it for it in reversed(steps) if it[1].session == session), steps[-1])
            undone, left = [], []
            for edit in reversed(batch.edits):
                if (content := self._content(edit.scope, edit.file)) == edit.after:
                    self._write(edit.scope, edit.file, edit.before)
                    undone.append(edit)
                elif content != edit.before:  # else a crash came before this edit
                    left.append(edit)
            path.unlink()
            return undone, left

    def _planned(self, changes: Sequence[Change]) -> list[Change]:
        """Gives each new memory a file, and drops those that are already known."""
        leaving = {it.id for change in changes for it in change.old}
        known = {(it.scope, it.gist): it for it in self._memories.values() if it.id not in leaving}
        taken = {name[:-3].casefold() for _, name in self._files}
        planned = []
        for change in changes:
            old, new = change.old, change.new
            if new and (twin := known.get((new.scope, new.gist))):
                outranks = SOURCES.index(new.source) > SOURCES.index(twin.source) or new.pinned > twin.pinned
                if outranks and twin.id in self._memories:
                    old, new = (
                        (*old, twin),
                        replace(new, file=twin.file, id=twin.id, pinned=new.pinned or twin.pinned),
                    )
                else:
                    new = None
            elif new and not any((it.scope, it.file) == (new.scope, new.file) for it in old):
                moved = (
                    new.file
                    and any(it.file == new.file for it in old)
                    and (new.scope, new.file) not in self._files
                )
                vacated = {it.file[:-3] for it in old if it.scope == new.scope}
                stem = new.file[:-3] if moved else _free_name(new.file[:-3] or new.text, taken, vacated)
                taken.add(stem.casefold())
                new = replace(new, file=f"{stem}.md", id=_id_of(f"{stem}.md"))
            if new:
                known[new.scope, new.gist] = new
            if old != ((new,) if new else ()):
                planned.append(Change(old, new))
        return planned

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            self.places.home.mkdir(0o700, parents=True, exist_ok=True)
            with self._turn, FileLock(self.places.home / ".lock", timeout=_SECONDS_FOR_LOCK):
                self._is_tidy = True
                moves.follow(self.places)
                erasing.erase(self.places.home)
                erasing.erase_drafts(self._folders[it] for it in self.scopes)
                yield
        except Timeout:
            raise PluginError("Another Pi is changing the memories. Try again.") from None
        except OSError as error:
            raise PluginError(f"The memories could not be changed: {error}") from None

    def _listing(self, scope: Scope) -> list[tuple[str, _Stamp]]:
        folder, found = self._folders[scope], []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.lower().endswith(".md") and not entry.name.startswith("."):
                        with suppress(OSError):  # deleted just now
                            # A repository's link could bring any file of the user's into the prompt.
                            if entry.is_file(follow_symlinks=scope != "shared"):
                                status = entry.stat()
                                found.append(
                                    (entry.name, (status.st_mtime_ns, status.st_size, status.st_ino))
                                )
        except FileNotFoundError:
            pass
        except OSError as error:
            self._warn(f"The memories in {folder} cannot be read: {error.strerror}.")
        if len(found) > MAX_FILES:
            self._warn(f"{folder} has over {MAX_FILES:,} memories, and only the newest are used.")
            return sorted(found, key=lambda it: it[1])[-MAX_FILES:]
        return found

    def _load(self, scope: Scope, name: str, stamp: _Stamp) -> Memory | None:
        try:
            if stamp[1] > MAX_FILE_SIZE:
                raise PluginError(f"it is over {MAX_FILE_SIZE // 1000} KB; split it")
            memory = parse(decoded((self._folders[scope] / name).read_bytes()), scope)
            return replace(memory, file=name, id=_id_of(name), time=stamp[0] / 1e9) if memory.text else None
        except FileNotFoundError:
            return None
        except (PluginError, OSError, UnicodeDecodeError) as error:
            reason = "it is not UTF-8; save it as that" if isinstance(error, UnicodeDecodeError) else error
            self._warn(f"The memory {self._folders[scope] / name} is left out: {reason}.")
            return None

    def _content(self, scope: Scope, name: str) -> str | None:
        try:
            return decoded((self._folders[scope] / name).read_bytes(), "replace")
        except FileNotFoundError:
            return None

    def _write(self, scope: Scope, name: str, content: str | None, written_at: float = 0) -> None:
        path = self._folders[scope] / name
        if content is not None:
            replace_file(path, content)
            # A file system's clock ticks too slowly to order memories that are saved in a row.
            os.utime(path, (time.time(), written_at or time.time()))
            return
        path.unlink(missing_ok=True)
        with suppress(OSError):  # not empty
            path.parent.rmdir()
            if scope != "user":
                path.parent.parent.rmdir()


def refuse_secrets(memory: Memory) -> None:
    from piplug.likely_secrets import find_secrets

    if find_secrets(render(memory)):
        raise PluginError("That looks like a secret, so it was not saved. Save where it is kept instead.")


def _id_of(name: str) -> str:
    return re.sub(r"[\s\[\]]+", "-", one_line(name[:-3]))


def _free_name(text: str, taken: set[str], vacated: set[str]) -> str:
    words = [it for it in re.findall(r"[^\W_]+", text[:300].casefold()) if it not in EMPTY]
    # Windows keeps a few names for devices.
    stem = re.sub(r"^(?:con|prn|aux|nul|com\d|lpt\d)?$", "memory", "-".join(words[:3])[:24].strip("-"))
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(it for it in names if it not in taken or it in vacated)
