"""Finding sessions in the index, and the passages in them that match."""

import math
import os
import re
import sqlite3
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from piplug import PluginError, one_line
from piplug.projects import project_root
from piplug.search import find_matches, query_terms
from piplug_sessions.entries import (
    CONVERSATION,
    Passage,
    read_entries,
    read_header,
    read_passages,
    text_at,
    time_of,
)
from piplug_sessions.index import open_index
from piplug_sessions.places import Places

_COLUMNS = "path, id, cwd, project, iif(name = '', prompt, name), modified, turns, is_fork, position"
_WANTED = "turns and path != :skip and (:project is null or project = :project)"
_SHORTEST_PREFIX = 3
_LONG_WORD = re.compile(r'"\w{4,}"')
_MOST_TERMS = 12
_SHORT_ID = 8
_NEAR = 64 << 10


@dataclass(frozen=True)
class Found:
    """A session, with the place in its file that matched."""

    file: str
    id: str
    cwd: str
    project: str
    title: str
    modified: float
    turns: int
    is_fork: bool
    size: int
    chunk: tuple[int, int, int] | None = None
    """Its start, its end, and the turn before it."""
    has_all_words: bool = True

    @property
    def short_id(self) -> str:
        """The start of Pi's ids is a time, so the end tells them apart."""
        return self.id[-_SHORT_ID:] if len(self.id) > 2 * _SHORT_ID else self.id


@dataclass(frozen=True)
class Search:
    words: str = ""
    project: Path | None = None
    """None for all of them."""
    limit: int = 50
    skip: Path | None = None
    typing: bool = False
    """The last word may be unfinished."""
    some_words: bool = False
    """For a model's guesses: a word may have any ending, and if no session has all, the rarest will do."""

    def run(self, places: Places) -> list[Found]:
        """First those whose conversation has the words in one turn, then those with them in one turn's
        tool calls and results, each newest first. Last come those with the words in different turns."""
        last = self.words.split()[-1] if self.words.strip() else ""
        prefix = self.typing and (len(last) >= _SHORTEST_PREFIX or not last.isascii())
        terms = query_terms(self.words, prefix=prefix)[:_MOST_TERMS]
        if self.some_words:
            terms = [f"{it}*" if _LONG_WORD.fullmatch(it) else it for it in terms]
        with open_index(places) as db:
            found = self._matching(db, terms) if last else self._newest(db)
        by_file = {it.file: it for it in found if Path(it.file).exists()}
        copies = [it.file for it in found if it.is_fork] + [str(self.skip)] * bool(self.skip)
        moved = {_moved_from(it, by_file) for it in copies}
        return [it for it in by_file.values() if it.file not in moved]

    @property
    def _values(self) -> dict[str, object]:
        skip = os.fsencode(os.path.realpath(self.skip)) if self.skip else b""
        return {"project": self.project and os.fsencode(self.project), "skip": skip, "limit": self.limit}

    def _newest(self, db: sqlite3.Connection) -> list[Found]:
        query = f"select {_COLUMNS} from files where {_WANTED} order by modified desc limit :limit"
        return [_found(*row) for row in db.execute(query, self._values)]

    def _matching(self, db: sqlite3.Connection, terms: list[str]) -> list[Found]:
        if not terms:
            return []
        query = f"select shard, max(modified) from files where {_WANTED} group by shard order by 2 desc"
        shards = db.execute(query, self._values).fetchall()
        every = " AND ".join(terms)
        chunks: dict[int, int] = {}
        for match in f"said: ({every})", every:
            rows: list[tuple[float, int, int]] = []
            for shard, newest in shards:
                room = self.limit - len(chunks)
                if room <= 0 or (len(rows) >= room and rows[room - 1][0] >= newest):
                    break
                rows += [it for it in self._in_shard(db, shard, match) if it[1] not in chunks]
                rows.sort(reverse=True)
            chunks |= {file: chunk for _, file, chunk in rows[: self.limit - len(chunks)]}
        is_partial = False
        if len(chunks) < self.limit and len(terms) > 1:
            spread, is_partial = self._spread(db, [shard for shard, _ in shards], terms, chunks)
            chunks |= spread
        query = (
            f"select {_COLUMNS}, start, end, turn from chunks join files on files.number = file "
            "where chunks.number = ?"
        )
        found = [_found(*db.execute(query, [it]).fetchone()) for it in [*chunks.values()][: self.limit]]
        return [replace(it, has_all_words=False) for it in found] if is_partial else found

    def _in_shard(self, db: sqlite3.Connection, shard: int, match: str) -> list[tuple[float, int, int]]:
        """Each session's time and number, and its last chunk that matches."""
        query = (
            "select modified, file, chunk from (select file, max(chunks.number) as chunk "
            f"from shard{shard:d}(:match) as hit "
            "cross join chunks on chunks.number = hit.rowid group by file) "
            f"cross join files on files.number = file where {_WANTED}"
        )
        return db.execute(query, {**self._values, "match": match}).fetchall()

    def _spread(
        self, db: sqlite3.Connection, shards: list[int], terms: list[str], taken: dict[int, int]
    ) -> tuple[dict[int, int], bool]:
        """Sessions with the words in different turns, each with a chunk of its rarest word.

        The second value says that they lack some of the words.
        """
        each: list[dict[int, tuple[float, int]]] = [{} for _ in terms]
        for shard in shards:
            for term, files in sorted(zip(terms, each, strict=True), key=lambda it: len(it[1])):
                rows = self._in_shard(db, shard, term)
                if rows and self.some_words:  # where the word was said replaces where a tool had it
                    rows += self._in_shard(db, shard, f"said: ({term})")
                files.update((file, (time, chunk)) for time, file, chunk in rows)
                if not rows and not self.some_words:
                    break
        each.sort(key=len)
        if complete := [it for it in each[0] if it not in taken and all(it in files for files in each)]:
            return {it: each[0][it][1] for it in sorted(complete, key=each[0].__getitem__)[::-1]}, False
        if taken or not self.some_words:
            return {}, False
        places = {file: place for files in each[::-1] for file, place in files.items()}
        scores: Counter[int] = Counter()
        for files in filter(None, each):
            scores.update(dict.fromkeys(files, round(1000 * math.log(1 + len(places) / len(files)))))
        best = sorted(places, key=lambda it: (scores[it], places[it]), reverse=True)
        return {it: places[it][1] for it in best}, True


def _moved_from(copy: str, found: dict[str, Found]) -> str | None:
    """The session that went on as `copy` in another folder of its project, such as a worktree."""
    with suppress(OSError, ValueError), Path(copy).open("rb") as stream:
        header = read_header(stream) or {}
        parent, cwd = found.get(os.path.realpath(text_at(header, "parentSession"))), text_at(header, "cwd")
        if not parent or parent.cwd == cwd:
            return None
        project = found[copy].project if copy in found else str(project_root(cwd))
        if project == parent.project and _has_end_of(copy, parent.file, parent.size):
            return parent.file
    return None


@lru_cache(maxsize=1024)
def _has_end_of(copy: str, original: str, size: int) -> bool:
    """A whole copy has the last message of its original at about the same place."""

    def times(file: str, end: int) -> list[float | None]:
        with Path(file).open("rb") as stream:
            stream.seek(max(0, size - _NEAR))
            return [time_of(it) for it, _ in read_entries(stream, end) if it.get("type") == "message"]

    last = times(original, size)[-1:]
    return any(it and it in times(copy, size + _NEAR) for it in last)


def sessions_named(places: Places, name: str) -> list[Found]:
    """Those with this id or file, else those whose id ends or starts like this. Newest first."""
    values = {"name": name.encode(errors="replace").decode().lower(), "path": b""}
    with suppress(OSError, ValueError):
        values["path"] = os.fsencode(os.path.realpath(name))
    with open_index(places) as db:
        for test in (
            "lower(id) = :name or path = :path",
            "length(:name) > 3 and (lower(substr(id, -length(:name))) = :name or instr(id, :name) = 1)",
        ):
            query = f"select {_COLUMNS} from files where shard and ({test}) order by modified desc"
            if found := [_found(*row) for row in db.execute(query, values)]:
                return found
    return []


def passages_of(found: Found, *, whole: bool = False) -> list[Passage]:
    """Of the chunk that matched. Without one, or with `whole`, of the session."""
    try:
        return read_passages(found.file, *(() if whole else found.chunk or ()))
    except OSError as error:
        raise PluginError(f"The session {found.file} cannot be read: {error.strerror}.") from error


def last_passages(file: str, size: int = 128 << 10) -> list[Passage]:
    """Of the end of a file, which need not exist yet. Their turns are not counted from the start."""
    try:
        return read_passages(file, max(1, Path(file).stat().st_size - size))
    except OSError:
        return []


def best_passages(passages: list[Passage], words: str, limit: int) -> list[Passage]:
    """Those with most of the words. Among equals, the conversation comes before the tools."""
    ranked = []
    for number, it in enumerate(passages):
        if matched := {it.text[start:end].lower() for start, end in find_matches(it.text, words)}:
            ranked.append((-min(len(matched), len(words.split())), it.role not in CONVERSATION, number))
    return [passages[number] for *_, number in sorted(ranked)[:limit]]


def _found(path: bytes, id: str, cwd: str, project: bytes, title: str, *rest: Any) -> Found:
    modified, turns, is_fork, size, *chunk = rest
    place = (chunk[0], chunk[1], chunk[2]) if chunk else None
    file, root = os.fsdecode(path), os.fsdecode(project)
    return Found(file, one_line(id), cwd, root, title, modified, turns, bool(is_fork), size, place)
