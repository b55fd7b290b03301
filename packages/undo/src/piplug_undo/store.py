"""The history: one SQLite database for all sessions, which may be open in several Pi processes."""

import os
import sqlite3
import stat
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from piplug import PluginError
from piplug.git import Difference, FileState, looks_secret
from piplug_undo import schema
from piplug_undo.copies import Copies, Kept, Secrets
from piplug_undo.settings import Limits

Fact = Literal["shell", "commits", "staged", "jobs"]
_CHANGES = """SELECT sequence, turn, path, before_mode, before_digest, before_problem,
    after_mode, after_digest, after_problem, undone, by_command, secret, doubt FROM changes"""


@dataclass(frozen=True)
class Origin:
    """Which turn a call belongs to."""

    folder: Path
    session: str
    message: str
    """The id of the user's message in the session."""
    prompt: str
    step: str = ""
    """Sets apart a change that the user made through a plugin's command."""
    asked: float = field(default=0, compare=False)
    """When the call was made or, for a worker's call, when its work was asked for."""


@dataclass(frozen=True)
class Turn:
    id: int
    session: str
    message: str
    prompt: str
    time: float
    position: float
    """The turn with the highest is the next to undo."""
    undone: float | None
    """When. Turns that were undone together have the same time."""
    undone_by: str | None
    """The session that can redo it with /redo."""
    undone_in: int | None
    """The process of that session."""
    shell: bool
    """It ran commands whose changes are not known."""
    commits: bool
    staged: bool
    jobs: bool
    """It left a background job running, whose later changes are not known."""
    running: bool
    """It has a command whose changes are not known yet."""
    has_changes: bool


@dataclass(frozen=True)
class Change:
    """What a turn did to a path, with nothing else in between."""

    sequence: int
    """Nanoseconds: when it was made or, later, last undone or redone."""
    turn: int
    path: Path
    before: Kept
    after: Kept
    undone: bool = False
    by_command: bool = False
    secret: bool = False
    doubt: str = ""
    """Why the user has to be asked before it is undone."""


class Store:
    def __init__(self, path: Path | None, limits: Limits, secrets: Secrets) -> None:
        """With no path, nothing reaches the disk."""
        self.limits = limits
        self._path = path
        self._lock = threading.RLock()
        with self._errors():
            if path:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(
                path or ":memory:", timeout=10, check_same_thread=False, isolation_level=None
            )
            self.copies = Copies(self._db, secrets)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > schema.VERSION:
                raise PluginError(f"A newer piplug-undo wrote {path}. Upgrade this one.")
            if not version:
                self._db.executescript("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;")
            self._db.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 8000000;"
            )
        if version < schema.VERSION:
            with self.transaction():
                schema.upgrade(self._db, self.copies)

    def _erase_deleted(self) -> None:
        """Until now, the old pages are still in the file or its log."""
        with self._lock, self._errors():
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise PluginError(f"The history in {self._path or 'memory'} cannot be used: {error}.") from error

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """Every use of the store goes in one."""
        with self._lock, self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield

    def commit(self) -> None:
        """End the transaction early, while a failure can still be made good."""
        with self._errors():
            self._db.commit()

    # Turns

    def turn_for(self, origin: Origin) -> int:
        """Changes that come after an undo make a new turn, even with no new message."""
        find = "SELECT id FROM turns WHERE session = ? AND message = ? AND step = ? AND undone IS NULL"
        key = origin.session, origin.message, origin.step
        if row := self._db.execute(f"{find} ORDER BY id DESC", key).fetchone():
            return int(row[0])
        self._db.execute("DELETE FROM turns WHERE time < ?", (time.time() - self.limits.days * 86_400,))
        add = """INSERT INTO turns (session, message, step, folder, prompt, time, position)
            VALUES (?, ?, ?, ?, ?, ?, ?)"""
        values = (*key, bytes(origin.folder), origin.prompt, time.time(), origin.asked)
        return self._db.execute(add, values).lastrowid or 0

    def turns(self, folder: Path) -> list[Turn]:
        """The next to undo comes first."""
        query = """SELECT id, session, message, prompt, time, position, undone, undone_by, undone_in, shell,
            commits, staged, jobs, running IS NOT NULL, EXISTS (SELECT 1 FROM changes WHERE turn = id)
            FROM turns WHERE folder = ? ORDER BY position DESC, id DESC"""
        return [Turn(*row) for row in self._db.execute(query, (bytes(folder),))]

    def files(self, turn: int) -> list[Path]:
        """Those that it changed, without the folders that they are in."""
        changes = self.changes([turn])
        files = {it.path for it in changes if not stat.S_ISDIR(it.before.mode | it.after.mode)}
        return sorted(files or {it.path for it in changes})

    def note(self, origin: Origin, fact: Fact) -> None:
        self._db.execute(f"UPDATE turns SET {fact} = 1 WHERE id = ?", (self.turn_for(origin),))

    def note_running(self, snapshots: str, origins: Iterable[Origin]) -> None:
        """These turns, and no others, have commands whose changes the next of these snapshots will show."""
        self._db.execute("UPDATE turns SET running = NULL WHERE running = ?", (snapshots,))
        for origin in origins:
            self._db.execute("UPDATE turns SET running = ? WHERE id = ?", (snapshots, self.turn_for(origin)))

    def running(self) -> list[tuple[str, Origin]]:
        query = "SELECT running, folder, session, message, prompt, step, position FROM turns"
        rows = self._db.execute(f"{query} WHERE running IS NOT NULL")
        return [(snapshots, Origin(Path(os.fsdecode(folder)), *rest)) for snapshots, folder, *rest in rows]

    def set_undone(self, turns: Sequence[Turn], session: str) -> None:
        query = "UPDATE turns SET undone = ?, undone_by = ?, undone_in = ? WHERE id = ?"
        now = time.time()
        self._db.executemany(query, [(now, session, os.getppid(), turn.id) for turn in turns])

    def set_redone(self, turns: Sequence[Turn]) -> None:
        """Each goes back to its place, unless it is redone on top of later work: then it is the latest."""
        later = """SELECT max(other.position) FROM turns AS other, turns AS this
            WHERE this.id = ? AND other.folder = this.folder AND other.undone IS NULL
            AND EXISTS (SELECT 1 FROM changes WHERE turn = other.id)"""
        redo = "UPDATE turns SET undone = NULL, undone_by = NULL, position = ? WHERE id = ?"
        for turn in sorted(turns, key=lambda it: it.position):
            (latest,) = self._db.execute(later, (turn.id,)).fetchone()
            self._db.execute(redo, (max(turn.position, (latest or 0) + 1e-6), turn.id))

    def forget(self, folder: Path) -> set[str]:
        """Erase the turns of this folder and of those in it. Returns the digests that were in use."""
        with self.transaction():
            folders = [it for (it,) in self._db.execute("SELECT DISTINCT folder FROM turns")]
            inside = [it for it in map(Path, map(os.fsdecode, folders)) if it.is_relative_to(folder)]
            changes = self.changes([turn.id for it in inside for turn in self.turns(it)])
            self._db.executemany("DELETE FROM turns WHERE folder = ?", [(bytes(it),) for it in inside])
        self._erase_deleted()
        return {kept.digest for it in changes for kept in (it.before, it.after)}

    # Changes

    def changes(self, turns: Iterable[int]) -> list[Change]:
        """Oldest first."""
        rows = [row for turn in turns for row in self._db.execute(f"{_CHANGES} WHERE turn = ?", (turn,))]
        return [_change(*row) for row in sorted(rows)]

    def record(
        self,
        origin: Origin,
        difference: Difference,
        *,
        doubt: str = "",
        secret: bool = False,
        since: float | None = None,
    ) -> None:
        """`since` is for what a command changed: the time of the snapshot before it."""
        path, turn = difference.path, self.turn_for(origin)
        row = self._db.execute(f"{_CHANGES} WHERE path = ? ORDER BY sequence DESC", (bytes(path),)).fetchone()
        last = _change(*row) if row else None
        secret = secret or looks_secret(path) or bool(last and last.secret)
        before, after = (self.copies.name(it, secret=secret) for it in (difference.before, difference.after))
        left = last and (last.before if last.undone else last.after)
        if since is not None and last and last.sequence > since * 1e9 and left == after:
            return  # another Pi did this, and has recorded it
        change = Change(0, turn, path, before, after, False, since is not None, secret, doubt)
        if last and (last.turn, last.undone, last.after) == (turn, False, before):
            by_command = change.by_command or last.by_command
            change = replace(change, before=last.before, by_command=by_command, doubt=doubt or last.doubt)
            self._add_if_room(change, None, difference.after)
            self.remove([last])
        else:
            self._add_if_room(change, difference.before, difference.after)
        self._db.execute("UPDATE turns SET position = max(position, ?) WHERE id = ?", (origin.asked, turn))
        # As in an editor, new work ends what /redo had to offer. /local-history still has it.
        ended = "UPDATE turns SET undone_by = NULL WHERE undone_by = ? AND undone < ?"
        self._db.execute(ended, (origin.session, origin.asked))

    def note_doubt(self, origin: Origin, path: Path, doubt: str) -> None:
        query = "UPDATE changes SET doubt = ? WHERE turn = ? AND path = ?"
        self._db.execute(query, (doubt, self.turn_for(origin), bytes(path)))

    def add(self, change: Change, before: FileState | None, after: FileState) -> None:
        """As the newest change. With no `before`, it keeps the one that it has."""
        kept = change.before if before is None else self.copies.keep(before, secret=change.secret)
        (newest,) = self._db.execute("SELECT coalesce(max(sequence), 0) FROM changes").fetchone()
        values = (
            *(max(newest + 1, time.time_ns()), change.turn, bytes(change.path)),
            *(*kept, *self.copies.keep(after, secret=change.secret)),
            *(change.undone, change.by_command, change.secret, change.doubt),
        )
        self._db.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)

    def remove(self, changes: Iterable[Change]) -> None:
        self._db.executemany("DELETE FROM changes WHERE sequence = ?", [(it.sequence,) for it in changes])

    def _add_if_room(self, change: Change, before: FileState | None, after: FileState) -> None:
        if change.before == change.after:
            return
        self._db.execute("SAVEPOINT adding")
        self.add(change, before, after)
        if not self.make_room([change.turn]):
            self._db.execute("ROLLBACK TO adding")
            full = FileState(problem="the history was full")
            self.add(change, before and (full if before.data else before), full if after.data else after)
        self._db.execute("RELEASE adding")

    def make_room(self, spared: Sequence[int]) -> bool:
        """Forget the oldest turns that are not spared, until the history fits. False if it never does."""
        used = """SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        others = f"SELECT min(id) FROM turns WHERE id NOT IN ({', '.join(map(str, spared))})"
        while self._db.execute(used).fetchone()[0] > self.limits.total_bytes:
            if not self._db.execute(f"DELETE FROM turns WHERE id = ({others})").rowcount:
                return False
        return True


def _change(sequence: int, turn: int, path: bytes, *rest: Any) -> Change:
    return Change(sequence, turn, Path(os.fsdecode(path)), Kept(*rest[:3]), Kept(*rest[3:6]), *rest[6:])
