"""Turning session files into what the index holds, on several cores if there is much to read."""

import gc
import hashlib
import os
import signal
import threading
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path
from typing import BinaryIO, NamedTuple

from piplug import PluginError, one_line
from piplug.likely_secrets import mask_secrets
from piplug.projects import project_root
from piplug.search import searchable
from piplug_sessions import entries
from piplug_sessions.entries import Entry, text_at

PART_BYTES = 8 << 20
_BATCH_BYTES = 1 << 20
_CHUNK_BYTES = 96 << 10
_TITLE = 200


@dataclass
class File:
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


Work = tuple[File, os.stat_result]


class Part(NamedTuple):
    """What the next `PART_BYTES` or so of a file hold."""

    file: File
    """As it is after them."""
    size: int
    is_session: bool
    is_last: bool
    chunks: list[tuple[int, int, int, str, str]]
    """The start, the end and the turn of each, and its two texts."""
    spending: list[tuple[object, ...]]


def extract(work: list[Work], processes: int) -> Generator[Part, None, None]:
    """The files' parts, each file's in order. Other processes read them, if more than one is allowed."""
    if processes > 1 and (pool := _pool(processes)):
        yield from _extract_in(pool, deque(work), ahead=3 * processes)
        return
    for file, stat in work:
        part = _read_part(file, stat)
        while part:
            yield part
            part = None if part.is_last else _read_part(part.file, stat)


def _pool(processes: int) -> Executor | None:
    from concurrent.futures import ProcessPoolExecutor

    try:
        return ProcessPoolExecutor(processes, initializer=_become_reader)
    except (NotImplementedError, OSError):  # Android and some containers have no semaphores
        return None


def _extract_in(pool: Executor, waiting: deque[Work], ahead: int) -> Iterator[Part]:
    started: deque[Future[list[tuple[Part, os.stat_result]]]] = deque()
    try:
        while waiting or started:
            while waiting and len(started) < ahead:
                started.append(pool.submit(_read_parts, _take_batch(waiting)))
            for part, stat in started.popleft().result():
                if not part.is_last:
                    started.append(pool.submit(_read_parts, [(part.file, stat)]))
                yield part
    except BrokenExecutor:
        raise PluginError("A process that read the sessions was ended. Try again.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _take_batch(waiting: deque[Work]) -> list[Work]:
    """Handing a small file to another process takes longer than reading it."""
    batch, size = [], 0
    while waiting and size < _BATCH_BYTES:
        file, stat = waiting.popleft()
        batch.append((file, stat))
        size += stat.st_size - file.position
    return batch


def _become_reader() -> None:
    from multiprocessing import parent_process

    gc.disable()  # nothing here makes cycles, and looking for them is slow
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    if parent := parent_process():
        exit_after(parent.join)


def exit_after(wait: Callable[[], object]) -> None:
    """End this process as soon as `wait` returns, whatever it is doing."""

    def watch() -> None:
        wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def checksum(stream: BinaryIO, position: int) -> int:
    """Of the start and the end of what was read. Pi rewrites a file when it brings it to a newer format."""
    size = min(position, 1024)
    stream.seek(0)
    start = stream.read(size)
    stream.seek(position - size)
    return zlib.crc32(start + stream.read(size))


def _read_parts(batch: list[Work]) -> list[tuple[Part, os.stat_result]]:
    return [(part, stat) for file, stat in batch if (part := _read_part(file, stat))]


def _read_part(before: File, stat: os.stat_result) -> Part | None:
    """None if the file cannot be opened."""
    try:
        stream = Path(os.fsdecode(before.path)).open("rb", buffering=1 << 18)  # noqa: SIM115
    except OSError:
        return None
    file = replace(before, size=stat.st_size, changed=stat.st_mtime_ns)
    with stream:
        stream.seek(file.position)
        if not file.position:
            if not (header := entries.read_header(stream)):
                return Part(file, stat.st_size, False, True, [], [])
            file.id, file.cwd = text_at(header, "id"), text_at(header, "cwd").replace("\0", "")
            file.is_fork = bool(header.get("parentSession") or header.get("branchedFrom"))
            file.started = file.modified = entries.time_of(header) or stat.st_mtime
        if file.cwd and (not file.project or os.path.isdir(file.cwd)):  # noqa: PTH112 (never raises)
            file.project = os.fsencode(project_root(file.cwd))
        chunks, spending = _read_entries(file, stream)
        file.checksum = checksum(stream, file.position)
    return Part(file, file.position - before.position, True, file.size == stat.st_size, chunks, spending)


def _read_entries(
    file: File, stream: BinaryIO
) -> tuple[list[tuple[int, int, int, str, str]], list[tuple[object, ...]]]:
    """If it stops early, `file` is left as if the rest had not been appended yet."""
    position = stream.tell()
    enough = position + PART_BYTES
    chunks = [chunk := _Chunk(position, file.turns)]
    spent: list[tuple[object, ...]] = []
    for entry, after in entries.read_entries(stream, file.size):
        time = entries.time_of(entry) or file.modified
        first = ""
        if texts := entries.texts_of(entry):
            first = texts[0][0]
            if first == "user" or position - chunk.start > _CHUNK_BYTES:
                if position > enough:
                    file.size = stream.seek(position)
                    break
                chunks.append(chunk := _Chunk(position, file.turns))
            if time > file.modified:
                file.modified = time
            for role, text in texts:
                (chunk.said if role in entries.CONVERSATION else chunk.tools).append(text)
            if first == "user":
                file.turns += 1
                file.prompt = file.prompt or _title(texts[0][1])
        position = after
        kind = entry.get("type")
        if kind == "session_info":
            file.name = _title(text_at(entry, "name"))
        if spending := entries.spending_of(entry, file.model):
            if first in ("assistant", "call"):
                file.model = spending.model
            is_extra = kind == "usage"
            spent.append((_spending_key(entry, spending, is_extra), int(time), int(is_extra), *spending))
    file.position = stream.tell()
    ends, seen = [*(it.start for it in chunks[1:]), position], set[str]()
    return [
        (it.start, end, it.turn, searchable("\n".join(it.said)), searchable(_new_lines(it.tools, seen)))
        for it, end in zip(chunks, ends, strict=True)
        if it.said or it.tools
    ], spent


def _new_lines(texts: list[str], seen: set[str]) -> str:
    """Reads and edits repeat the same lines many times, and once is enough to find the session."""
    lines = dict.fromkeys(filterfalse(seen.__contains__, "\n".join(texts).split("\n")))
    seen.update(lines)
    return "\n".join(lines)


def _title(text: str) -> str:
    return one_line(mask_secrets(text[:20_000]))[:_TITLE]


def _spending_key(entry: Entry, spending: entries.Spending, is_extra: bool) -> int:
    """The same in each fork that has the entry. Messages of version 1 get new ids in every copy."""
    facts = repr((entry.get("timestamp"), spending[1:5], is_extra and entry.get("id")))
    return int.from_bytes(hashlib.blake2b(facts.encode(), digest_size=8).digest(), signed=True)
