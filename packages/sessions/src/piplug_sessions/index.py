"""The index: one SQLite file, which holds words and positions but not the sessions' text.

FTS5 cannot take a text out of such a table, so the sessions are spread over several, the shards. When a
session is deleted or rewritten, its shard is dropped and the others in it are read again.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from piplug import PluginError
from piplug_sessions.places import Places

# Another layout gets another name, so that two releases can run side by side.
_FILE = "index-1.db"
_TABLES = """
pragma auto_vacuum = full;
begin;
create table files (
    number integer primary key, path blob unique, shard integer, size integer, changed integer,
    position integer, checksum integer, id text, cwd text, project blob, name text, prompt text,
    is_fork integer, started real, modified real, turns integer, model text
);
create table chunks (
    number integer primary key, file integer, start integer, end integer, turn integer
);
create table spending (
    key integer, file integer, time integer, model text, is_extra integer,
    input integer, output integer, cache_read integer, cache_write integer, cost real
);
pragma user_version = 1;
commit;
pragma journal_mode = wal;
"""
_NOT_DAMAGE = ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "READONLY", "PERM", "NOMEM", "PROTOCOL")


class DamagedError(PluginError):
    """The index made no sense and has been deleted. The next update builds it again."""


def index_file(places: Places) -> Path:
    return places.cache / _FILE


@contextmanager
def open_index(places: Places) -> Iterator[sqlite3.Connection]:
    """In a transaction, so that a reader sees one state. It is committed on leaving."""
    file = index_file(places)
    try:
        places.make_cache()
        if not file.exists():
            _create(file)
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", timeout=20, uri=True)) as db:
            db.isolation_level = None
            if db.execute("pragma user_version").fetchone() != (1,):
                raise sqlite3.DatabaseError("it is empty")
            db.executescript("pragma synchronous = normal; pragma secure_delete = on; begin")
            yield db
            db.commit()
    except (OSError, sqlite3.DatabaseError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if isinstance(error, OSError) or any(it in name for it in _NOT_DAMAGE) or "module" in str(error):
            raise PluginError(f"The session index {file} cannot be used: {error}.") from error
        for suffix in "", "-wal", "-shm":
            Path(f"{file}{suffix}").unlink(missing_ok=True)
        raise DamagedError(f"The session index was damaged ({error}). Try again to rebuild it.") from error


def _create(file: Path) -> None:
    """Whole, under another name: SQLite refuses two that set up one file at once, without waiting."""
    draft = file.with_suffix(".new")
    with FileLock(file.with_suffix(".lock"), mode=0o600):
        if not file.exists():
            draft.unlink(missing_ok=True)
            draft.touch(0o600)
            with closing(sqlite3.connect(draft, isolation_level=None)) as db:
                db.executescript(_TABLES)
            draft.replace(file)
