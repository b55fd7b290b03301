"""The tables of the history, and the upgrade from each earlier version of them."""

import os
import sqlite3
import stat
from pathlib import Path

from piplug.git import FileState
from piplug_undo.copies import Copies, Kept

VERSION = 2

_TURNS_OF_VERSION_1 = """
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, folder BLOB, session TEXT, message TEXT, prompt TEXT, time REAL,
    shell INTEGER DEFAULT 0, undone REAL
)

CREATE INDEX by_message ON turns (session, message)

CREATE INDEX by_folder ON turns (folder)

CREATE INDEX by_time ON turns (time)
"""

_UNUSED_CONTENTS = """DELETE FROM contents WHERE digest IN (old.before_digest, old.after_digest)
    AND NOT EXISTS (SELECT 1 FROM changes WHERE before_digest = digest)
    AND NOT EXISTS (SELECT 1 FROM changes WHERE after_digest = digest)"""

_ADDED_IN_VERSION_2 = f"""
ALTER TABLE turns ADD COLUMN step TEXT DEFAULT ''

ALTER TABLE turns ADD COLUMN position REAL

ALTER TABLE turns ADD COLUMN undone_by TEXT

ALTER TABLE turns ADD COLUMN undone_in INTEGER

ALTER TABLE turns ADD COLUMN commits INTEGER DEFAULT 0

ALTER TABLE turns ADD COLUMN staged INTEGER DEFAULT 0

ALTER TABLE turns ADD COLUMN jobs INTEGER DEFAULT 0

ALTER TABLE turns ADD COLUMN running TEXT

CREATE INDEX by_undone_by ON turns (undone_by) WHERE undone_by IS NOT NULL

CREATE INDEX by_running ON turns (running) WHERE running IS NOT NULL

CREATE TABLE changes (
    sequence INTEGER PRIMARY KEY, turn INTEGER REFERENCES turns ON DELETE CASCADE, path BLOB,
    before_mode INTEGER, before_digest TEXT, before_problem TEXT,
    after_mode INTEGER, after_digest TEXT, after_problem TEXT,
    undone INTEGER, by_command INTEGER, secret INTEGER, doubt TEXT
)

CREATE INDEX by_turn ON changes (turn)

CREATE INDEX by_path ON changes (path)

CREATE INDEX by_before ON changes (before_digest)

CREATE INDEX by_after ON changes (after_digest)

CREATE TABLE contents (id INTEGER PRIMARY KEY, digest TEXT UNIQUE)

CREATE TABLE chunks (id INTEGER PRIMARY KEY, digest BLOB UNIQUE, data BLOB)

CREATE TABLE pieces (
    content INTEGER REFERENCES contents ON DELETE CASCADE, position INTEGER, chunk INTEGER,
    PRIMARY KEY (content, position)
) WITHOUT ROWID

CREATE INDEX by_chunk ON pieces (chunk)

CREATE TRIGGER unused_contents AFTER DELETE ON changes BEGIN {_UNUSED_CONTENTS}; END

CREATE TRIGGER unused_chunks AFTER DELETE ON pieces BEGIN
    DELETE FROM chunks WHERE id = old.chunk AND NOT EXISTS (SELECT 1 FROM pieces WHERE chunk = old.chunk);
END
"""


def upgrade(db: sqlite3.Connection, copies: Copies) -> None:
    """Within a transaction, so that another process sees the old tables or the new ones."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version >= VERSION:
        return
    for statement in f"{'' if version else _TURNS_OF_VERSION_1}\n{_ADDED_IN_VERSION_2}".split("\n\n"):
        db.execute(statement)
    if version:
        _move_version_1(db, copies)
    db.execute(f"PRAGMA user_version = {VERSION}")


def _move_version_1(db: sqlite3.Connection, copies: Copies) -> None:
    """It kept a copy of what a turn wrote only once the turn was undone. Until then it had its SHA-256."""
    db.execute("UPDATE turns SET position = time, undone_by = CASE WHEN undone THEN session END")
    files = """SELECT turn, path, expected, mixed, folders, undone FROM files JOIN turns ON id = turn
        WHERE changed ORDER BY coalesce(undone, time), turn"""
    sides = "SELECT side, fingerprint, data, mode, problem FROM copies WHERE turn = ? AND path = ?"
    add = "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?)"
    for turn, path, expected, mixed, folders, undone in db.execute(files).fetchall():
        kept, fingerprints = {}, {}
        for side, fingerprint, data, mode, problem in db.execute(sides, (turn, path)).fetchall():
            state = FileState(problem=problem) if data is None else FileState(stat.S_IFREG | mode, data)
            fingerprints[side] = fingerprint
            kept[side] = state
        is_undone = bool(undone and "after" in kept and expected == fingerprints["before"])
        after = copies.keep(kept["after"]) if is_undone else _from_fingerprint(expected)
        doubt = "something else changed it during the turn" if mixed else ""
        db.execute(add, (turn, path, *copies.keep(kept["before"]), *after, is_undone, doubt))
        for folder in Path(os.fsdecode(path)).parents[:folders]:
            made = Kept(stat.S_IFDIR | 0o755)
            db.execute(add, (turn, bytes(folder), *Kept(), *made, is_undone, ""))
    db.execute("DROP TABLE files")
    db.execute("DROP TABLE copies")


def _from_fingerprint(fingerprint: str) -> Kept:
    mode, _, digest = fingerprint.partition(" ")
    return Kept(stat.S_IFREG | int(mode, 8), digest) if mode.isdigit() else Kept(problem=fingerprint)
