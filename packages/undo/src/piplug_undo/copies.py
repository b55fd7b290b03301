"""The copies of files. They are cut into chunks, so that the versions of a file share most of their bytes."""

import hashlib
import hmac
import os
import re
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from piplug.git import FileState

MAX_SECRET_BYTES = 20_000_000
_SECRET = "secret "
_SHORTEST_CHUNK, _LONGEST_CHUNK = 4_096, 131_072
_MULTIPLIER = 0x9E3779B97F4A7C15F39CC0605CEDC835
_BOUNDARY = re.compile(rb"\x5a[\xa4-\xa7]")


class Kept(NamedTuple):
    """A `FileState` as the history has it, with a digest in place of its bytes."""

    mode: int = 0
    digest: str = ""
    problem: str = ""


@dataclass
class Secrets:
    """The copies that never reach a disk. Their digests do, and `key` keeps those from being guessed at."""

    key: bytes = field(default_factory=lambda: os.urandom(32))
    copies: dict[str, bytes] = field(default_factory=dict)


class Copies:
    def __init__(self, db: sqlite3.Connection, secrets: Secrets) -> None:
        self._db = db
        self._secrets = secrets

    def name(self, state: FileState, *, secret: bool = False) -> Kept:
        if not (state.is_file or state.is_link):
            return Kept(state.mode, state.data.decode(), state.problem)
        if secret:
            return Kept(state.mode, _SECRET + hmac.new(self._secrets.key, state.data, "sha256").hexdigest())
        return Kept(state.mode, hashlib.sha256(state.data).hexdigest())

    def keep(self, state: FileState, *, secret: bool = False) -> Kept:
        """The copy lasts for as long as a change refers to it."""
        kept = self.name(state, secret=secret)
        if state.is_file or state.is_link:
            (self._keep_in_memory if secret else self._keep_on_disk)(kept.digest, state.data)
        return kept

    def load(self, kept: Kept) -> FileState:
        if kept.problem or not kept.digest:
            return FileState(kept.mode, kept.digest.encode(), kept.problem)
        if kept.digest.startswith(_SECRET):
            data, lack = (
                self._secrets.copies.get(kept.digest),
                "it looks secret and the Pi that held it ended",
            )
        else:
            data, lack = self._read(kept.digest), "an earlier version of undo recorded it"
        return FileState(kept.mode, problem=lack) if data is None else FileState(kept.mode, data)

    def _keep_in_memory(self, digest: str, data: bytes) -> None:
        copies = self._secrets.copies
        copies[digest] = copies.pop(digest, data)
        while sum(map(len, copies.values())) > MAX_SECRET_BYTES:
            del copies[next(iter(copies))]

    def _keep_on_disk(self, digest: str, data: bytes) -> None:
        added = self._db.execute("INSERT OR IGNORE INTO contents (digest) VALUES (?)", (digest,))
        if added.rowcount:
            pieces = [(added.lastrowid, place, self._chunk(it)) for place, it in enumerate(_cut(data))]
            self._db.executemany("INSERT INTO pieces VALUES (?, ?, ?)", pieces)

    def _chunk(self, data: bytes) -> int | None:
        digest = hashlib.sha256(data).digest()
        if known := self._db.execute("SELECT id FROM chunks WHERE digest = ?", (digest,)).fetchone():
            return int(known[0])
        add = "INSERT INTO chunks (digest, data) VALUES (?, ?)"
        return self._db.execute(add, (digest, zlib.compress(data, 1))).lastrowid

    def _read(self, digest: str) -> bytes | None:
        query = """SELECT data FROM contents JOIN pieces ON content = contents.id
            JOIN chunks ON chunks.id = chunk WHERE contents.digest = ? ORDER BY position"""
        chunks = [zlib.decompress(data) for (data,) in self._db.execute(query, (digest,))]
        return b"".join(chunks) if chunks else None


def _cut(data: bytes) -> Iterator[bytes]:
    """Into chunks of about 20 KB. Their ends depend on the bytes nearby, so an insertion moves no other."""
    if len(data) <= 2 * _SHORTEST_CHUNK:
        yield data
        return
    # Each byte of the product is a hash of the 16 bytes up to it: a rolling hash, with no loop in Python.
    hashes = (int.from_bytes(data, "little") * _MULTIPLIER).to_bytes(len(data) + 16, "little")
    start = 0
    while start < len(data):
        found = _BOUNDARY.search(hashes, start + _SHORTEST_CHUNK, start + _LONGEST_CHUNK)
        end = found.end() if found else start + _LONGEST_CHUNK
        yield data[start:end]
        start = end
