"""Bringing the index up to date. As a program, it takes Pi's folder and others, and prints its progress."""

import gc
import hashlib
import os
import sqlite3
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, dataclass, field, fields
from itertools import filterfalse
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from piplug import PluginError, one_line
from piplug.likely_secrets import mask_secrets
from piplug.projects import project_root
from piplug.search import TOKENIZER, searchable
from piplug_sessions import entries
from piplug_sessions.entries import Entry, text_at
from piplug_sessions.index import DamagedError, open_index
from piplug_sessions.places import Places

SHARD_BYTES = 48 << 20
_COMMIT_BYTES = 16 << 20
_CHUNK_BYTES = 96 << 10
_REMEMBERED_LINES = 200_000
_TITLE = 200


@dataclass
class _File:
    """A row of `files`."""

    number: int | None
    path: bytes
    shard: int | None = None
    """None if the file is no session."""
    size: int = 0
    changed: int = 0
    position: int = 0
    """How far it has been read."""
    checksum: int = 0
    id: str = ""
    cwd: str = ""
    project: bytes = b""
    name: str = ""
    prompt: str = ""
    is_fork: bool = False
    started: float = 0
    modified: float = 0
    turns: int = 0
    model: str = ""


@dataclass
class _Chunk:
    """What is matched as one text: a turn, or a part of a long one."""

    start: int
    turn: int
    said: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)


def update(places: Places, progress: Callable[[int], object] = lambda percent: None) -> None:
    """Waits for any other process that is at it."""
    with _lock(places, -1):
        try:
            _update(places, progress, None)
        except DamagedError:
            _update(places, progress, None)


def update_if_small(places: Places, most_bytes: int) -> bool:
    """False if there is more to read than that, or another process is at it."""
    try:
        with _lock(places, 0):
            return _update(places, lambda percent: None, most_bytes)
    except (Timeout, DamagedError):
        return False


def _lock(places: Places, timeout: float) -> FileLock:
    try:
        return FileLock(places.make_cache() / "lock", timeout=timeout, mode=0o600)
    except OSError as error:
        raise PluginError(f"The session index cannot be kept in {places.cache}: {error.strerror}.") from error


def _update(places: Places, progress: Callable[[int], object], most_bytes: int | None) -> bool:
    with open_index(places) as db:
        known = {os.fsdecode(row[1]): _File(*row) for row in db.execute("select * from files")}
        found = places.session_files(known)
        stale = [it for path, it in known.items() if not _was_only_extended(it, found.get(path))]
        shards = {it.shard for it in stale if it.shard is not None}
        stale += [it for it in known.values() if it.shard in shards]
        # These keep their rows: a file outside the usual folders is known only by that, and the project
        # of a worktree that is gone cannot be worked out again.
        unread = {it.path: _File(None, it.path, project=it.project) for it in stale}
        unread = {path: it for path, it in unread.items() if os.fsdecode(path) in found}
        known |= {os.fsdecode(path): it for path, it in unread.items()}
        work = [(known.get(path) or _File(None, os.fsencode(path)), stat) for path, stat in found.items()]
        work = [it for it in work if not _is_same(*it)]
        total = sum(stat.st_size - it.position for it, stat in work)
        if most_bytes is not None and total > most_bytes:
            return False
        _forget(db, stale, shards)
        for file in unread.values():
            _save(db, file)
        done = committed = 0
        for file, stat in sorted(work, key=lambda it: -it[1].st_mtime):
            done += stat.st_size - file.position
            _index_file(db, file, stat)
            if done - committed > _COMMIT_BYTES:
                db.commit()
                db.execute("begin")
                committed = done
                progress(100 * done // total)
        db.commit()
        if shards:  # the log still holds the old pages
            db.execute("pragma wal_checkpoint(truncate)")
    return True


def _is_same(file: _File, stat: os.stat_result) -> bool:
    return (file.size, file.changed) == (stat.st_size, stat.st_mtime_ns)


def _was_only_extended(file: _File, stat: os.stat_result | None) -> bool:
    if stat is None or _is_same(file, stat):
        return stat is not None
    with suppress(OSError), Path(os.fsdecode(file.path)).open("rb") as stream:
        return stat.st_size > file.size and _checksum(stream, file.position) == file.checksum
    return False


def _checksum(stream: BinaryIO, position: int) -> int:
    """Of the start and the end of what was read. Pi rewrites a file when it brings it to a newer format."""
    size = min(position, 1024)
    stream.seek(0)
    start = stream.read(size)
    stream.seek(position - size)
    return zlib.crc32(start + stream.read(size))


def _forget(db: sqlite3.Connection, files: list[_File], shards: set[int]) -> None:
    if not files:
        return
    db.executemany("delete from files where number = ?", [(it.number,) for it in files])
    for table in "chunks", "spending":
        db.execute(f"delete from {table} where file not in (select number from files)")
    for shard in shards:
        db.execute(f"drop table shard{shard:d}")


def _save(db: sqlite3.Connection, file: _File) -> None:
    marks = ", ".join("?" * len(fields(file)))
    file.number = db.execute(f"insert or replace into files values ({marks})", astuple(file)).lastrowid


def _index_file(db: sqlite3.Connection, file: _File, stat: os.stat_result) -> None:
    try:
        stream = Path(os.fsdecode(file.path)).open("rb", buffering=1 << 18)  # noqa: SIM115
    except OSError:
        return
    with stream:
        stream.seek(file.position)
        if file.shard is None and (header := entries.read_header(stream)):
            file.id, file.cwd = text_at(header, "id"), text_at(header, "cwd").replace("\0", "")
            file.is_fork = bool(header.get("parentSession") or header.get("branchedFrom"))
            file.started = file.modified = entries.time_of(header) or stat.st_mtime
            file.shard = _shard_with_room(db)
            _save(db, file)
        if file.shard is not None:
            if file.cwd and (not file.project or os.path.isdir(file.cwd)):  # noqa: PTH112 (never raises)
                file.project = os.fsencode(project_root(file.cwd))
            _index_entries(db, file, stream, stat.st_size)
            file.position = stream.tell()
            file.checksum = _checksum(stream, file.position)
    file.size, file.changed = stat.st_size, stat.st_mtime_ns
    _save(db, file)


def _shard_with_room(db: sqlite3.Connection) -> int:
    sizes: dict[int, int] = dict(db.execute("select shard, sum(size) from files where shard group by shard"))
    if (last := max(sizes, default=0)) and sizes[last] < SHARD_BYTES:
        return last
    name = f"shard{last + 1}"
    db.execute(f"create virtual table {name} using fts5(said, tools, content='', tokenize='{TOKENIZER}')")
    db.execute(f"insert into {name}({name}, rank) values ('hashsize', {_COMMIT_BYTES})")
    return last + 1


def _index_entries(db: sqlite3.Connection, file: _File, stream: BinaryIO, end: int) -> None:
    position = stream.tell()
    chunk = _Chunk(position, file.turns)
    spent = []
    seen: set[str] = set()
    for entry, after in entries.read_entries(stream, end):
        texts = entries.texts_of(entry)
        if texts and (texts[0][0] == "user" or position - chunk.start > _CHUNK_BYTES):
            _index_chunk(db, file, chunk, position, seen)
            chunk = _Chunk(position, file.turns)
        position = after
        time = entries.time_of(entry) or file.modified
        if texts and time > file.modified:
            file.modified = time
        for role, text in texts:
            (chunk.said if role in entries.CONVERSATION else chunk.tools).append(text)
            if role == "user":
                file.turns += 1
                file.prompt = file.prompt or _title(text)
        if entry.get("type") == "session_info":
            file.name = _title(text_at(entry, "name"))
        if spending := entries.spending_of(entry, file.model):
            is_extra = entry.get("type") == "usage"
            if texts and texts[0][0] in ("assistant", "call"):
                file.model = spending.model
            key = _spending_key(entry, spending, is_extra)
            spent.append((key, file.number, int(time), spending.model, is_extra, *spending[1:]))
    _index_chunk(db, file, chunk, position, seen)
    db.executemany("insert into spending values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", spent)


def _index_chunk(db: sqlite3.Connection, file: _File, chunk: _Chunk, end: int, seen: set[str]) -> None:
    if not (chunk.said or chunk.tools):
        return
    row = file.number, chunk.start, end, chunk.turn
    number = db.execute("insert into chunks values (null, ?, ?, ?, ?)", row).lastrowid
    # Reads and edits repeat the same lines many times, and once is enough to find the session.
    if len(seen) > _REMEMBERED_LINES:
        seen.clear()
    lines = dict.fromkeys(filterfalse(seen.__contains__, "\n".join(chunk.tools).split("\n")))
    seen.update(lines)
    db.execute(
        f"insert into shard{file.shard:d}(rowid, said, tools) values (?, ?, ?)",
        (number, searchable("\n".join(chunk.said)), searchable("\n".join(lines))),
    )


def _title(text: str) -> str:
    return one_line(mask_secrets(text[:20_000]))[:_TITLE]


def _spending_key(entry: Entry, spending: entries.Spending, is_extra: bool) -> int:
    """The same in each fork that has the entry. Messages of version 1 get new ids in every copy."""
    facts = repr((entry.get("timestamp"), spending[1:5], is_extra and entry.get("id")))
    return int.from_bytes(hashlib.blake2b(facts.encode(), digest_size=8).digest(), signed=True)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    gc.disable()  # nothing here makes cycles, and looking for them is slow
    agent_dir, *others = map(Path, sys.argv[1:])
    try:
        update(Places(agent_dir, tuple(others)), lambda percent: print(percent, flush=True))
    except PluginError as error:
        sys.exit(str(error))
