"""Bringing the index up to date. As a program, it takes Pi's folder and others, and prints its progress."""

import gc
import os
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import fields, replace
from pathlib import Path

from filelock import FileLock, Timeout

from piplug import PluginError
from piplug.search import TOKENIZER
from piplug_sessions.extracting import File, Part, checksum, exit_after, extract
from piplug_sessions.index import DamagedError, open_index
from piplug_sessions.places import Places

SHARD_BYTES = 48 << 20
PARALLEL_BYTES = 16 << 20
_COMMIT_BYTES = 16 << 20
_MOST_READERS = 3  # SQLite takes in no more than these can read


def update(
    places: Places, progress: Callable[[int], object] = lambda percent: None, *, parallel: bool = False
) -> None:
    """Waits for any other process that is at it. `parallel` may fork, so it is not for Pi's host."""
    processes = min(_cores(), _MOST_READERS) if parallel else 1
    with _lock(places, -1):
        try:
            _update(places, progress, None, processes)
        except DamagedError:
            _update(places, progress, None, processes)


def update_if_small(places: Places, most_bytes: int) -> bool:
    """False if there is more to read than that, or another process is at it."""
    try:
        with _lock(places, 0):
            return _update(places, lambda percent: None, most_bytes, 1)
    except (Timeout, DamagedError):
        return False


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _lock(places: Places, timeout: float) -> FileLock:
    try:
        return FileLock(places.make_cache() / "lock", timeout=timeout, mode=0o600)
    except OSError as error:
        raise PluginError(f"The session index cannot be kept in {places.cache}: {error.strerror}.") from error


def _update(
    places: Places, progress: Callable[[int], object], most_bytes: int | None, processes: int
) -> bool:
    with open_index(places) as db:
        known = {os.fsdecode(row[1]): File(*row) for row in db.execute("select * from files")}
        found = places.session_files(known)
        stale = [it for path, it in known.items() if not _was_only_extended(it, found.get(path))]
        shards = {it.shard for it in stale if it.shard is not None}
        stale += [it for it in known.values() if it.shard in shards]
        # These keep their rows: a file outside the usual folders is known only by that, and the project
        # of a worktree that is gone cannot be worked out again.
        unread = {it.path: File(None, it.path, project=it.project) for it in stale}
        unread = {path: it for path, it in unread.items() if os.fsdecode(path) in found}
        known |= {os.fsdecode(path): it for path, it in unread.items()}
        work = [(known.get(path) or File(None, os.fsencode(path)), stat) for path, stat in found.items()]
        work = [it for it in work if not _is_same(*it)]
        total = sum(stat.st_size - it.position for it, stat in work)
        if most_bytes is not None and total > most_bytes:
            return False
        _forget(db, stale, shards)
        for file in unread.values():
            _save(db, file)
        work.sort(key=lambda it: -it[1].st_mtime)
        sizes = dict(db.execute("select shard, sum(size) from files where shard group by shard"))
        done = committed = 0
        with closing(extract(work, processes if total > PARALLEL_BYTES else 1)) as parts:
            for part in parts:
                _store(db, part, sizes)
                done += part.size
                if done - committed > _COMMIT_BYTES:
                    db.commit()
                    db.execute("begin")
                    committed = done
                    progress(min(99, 100 * done // total))
        db.commit()
        if shards:  # the log still holds the old pages
            db.execute("pragma wal_checkpoint(truncate)")
    return True


def _is_same(file: File, stat: os.stat_result) -> bool:
    return (file.size, file.changed) == (stat.st_size, stat.st_mtime_ns)


def _was_only_extended(file: File, stat: os.stat_result | None) -> bool:
    if stat is None or _is_same(file, stat):
        return stat is not None
    with suppress(OSError), Path(os.fsdecode(file.path)).open("rb") as stream:
        return stat.st_size > file.size and checksum(stream, file.position) == file.checksum
    return False


def _forget(db: sqlite3.Connection, files: list[File], shards: set[int]) -> None:
    if not files:
        return
    db.executemany("delete from files where number = ?", [(it.number,) for it in files])
    for table in "chunks", "spending":
        db.execute(f"delete from {table} where file not in (select number from files)")
    for shard in shards:
        db.execute(f"drop table shard{shard:d}")


def _save(db: sqlite3.Connection, file: File) -> int | None:
    row = [getattr(file, it.name) for it in fields(file)]
    return db.execute(f"insert or replace into files values ({', '.join('?' * len(row))})", row).lastrowid


def _store(db: sqlite3.Connection, part: Part, sizes: dict[int, int]) -> None:
    """`sizes` has the bytes of sessions in each shard."""
    query = "select number, shard from files where path = ?"
    number, shard = db.execute(query, [part.file.path]).fetchone() or (None, None)
    if shard is None and part.is_session:
        shard = _shard_with_room(db, sizes)
    if shard is not None:
        sizes[shard] = sizes.get(shard, 0) + part.size
    number = _save(db, replace(part.file, number=number, shard=shard))
    for start, end, turn, said, tools in part.chunks:
        row = db.execute("insert into chunks values (null, ?, ?, ?, ?)", (number, start, end, turn)).lastrowid
        db.execute(f"insert into shard{shard:d}(rowid, said, tools) values (?, ?, ?)", (row, said, tools))
    columns = "file, key, time, is_extra, model, input, output, cache_read, cache_write, cost"
    db.executemany(f"insert into spending({columns}) values ({number:d}{', ?' * 9})", part.spending)


def _shard_with_room(db: sqlite3.Connection, sizes: dict[int, int]) -> int:
    if (last := max(sizes, default=0)) and sizes[last] < SHARD_BYTES:
        return last
    name = f"shard{last + 1}"
    db.execute(f"create virtual table {name} using fts5(said, tools, content='', tokenize='{TOKENIZER}')")
    db.execute(f"insert into {name}({name}, rank) values ('hashsize', {_COMMIT_BYTES})")
    return last + 1


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    gc.disable()  # nothing here makes cycles, and looking for them is slow
    # Pi's host holds the other end of the input, and never writes. The readers must not inherit it.
    host = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    exit_after(lambda: os.read(host, 1))
    agent_dir, *others = map(Path, sys.argv[1:])
    try:
        update(Places(agent_dir, tuple(others)), lambda percent: print(percent, flush=True), parallel=True)
    except PluginError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
