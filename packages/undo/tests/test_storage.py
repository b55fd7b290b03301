import random
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from piplug import PluginError
from piplug_undo.records import Report


def stored(folder):
    return b"".join(it.read_bytes() for it in folder.home.glob("history.sqlite*"))


def test_storage_is_bounded_by_size_and_age(open_folder, monkeypatch):
    folder, chance = open_folder(max_megabytes=1), random.Random(0)
    for number in range(12):
        folder.write(str(number), "a", chance.randbytes(180_000))
    assert [it.prompt for it in folder.turns] == ["11", "10", "9"]
    with closing(sqlite3.connect(folder.home / "history.sqlite")) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert (folder.home / "history.sqlite").stat().st_size < 1_000_000
    folder.write("huge", "b", chance.randbytes(2_000_000))
    assert folder.undo() == {"b": "there is no copy to tell whether it has a later change"}
    assert [it.prompt for it in folder.turns] == ["huge", "11", "10", "9"]
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    folder.write("late", "c", b"")
    assert [it.prompt for it in folder.turns] == ["late"]


def test_many_small_edits_of_a_large_file_push_no_turn_out(open_folder):
    folder, chance = open_folder(max_megabytes=12), random.Random(0)
    start = text = chance.randbytes(4_400_000).hex("\n", 30).encode()
    folder.write("first", "small", b"x")
    folder.save("large", text)
    for number in range(23):
        place = chance.randrange(len(text))
        text = text[:place] + b"word" + text[place:]
        folder.write(str(number), "large", text)
    assert (len(folder.turns), len(text) // 10**6) == (24, 8)
    assert (folder.undo(folder.turns[:23]), folder.read("large") == start) == ({}, True)


def test_a_secret_is_held_only_in_memory(folder, open_folder):
    folder.save(".env", b"KEY=1")
    for turn in "23":
        folder.write(turn, ".env", b"KEY=" + turn.encode())
    assert (folder.undo(), folder.read(".env")) == ({}, b"KEY=2")
    with closing(sqlite3.connect(folder.home / "history.sqlite")) as other:
        assert other.execute("SELECT count(*) FROM chunks").fetchone() == (0,)
    (reason,) = open_folder().undo(overwrite=True).values()
    assert (reason, folder.read(".env")) == (
        "no copy was kept, as it looks secret and the Pi that held it ended",
        b"KEY=2",
    )


def test_forgetting_leaves_no_trace_and_spares_other_projects(folder, open_folder):
    other = open_folder("project-2")
    other.write("theirs", "b", b"old")
    folder.write("a private prompt", "private name", b"old")
    assert b"private" in stored(folder)
    folder.store.forget(folder.path)
    assert (folder.turns, b"private" in stored(folder)) == ([], False)
    assert other.undo() == other.redo() == {}
    assert other.read("b") == b"old"


@pytest.mark.parametrize(
    ("script", "message"), [("PRAGMA user_version = 3", "newer"), (None, "cannot be used")]
)
def test_a_database_that_is_not_ours_is_left_alone(tmp_path, open_folder, script, message):
    database = tmp_path / "undo/history.sqlite"
    database.parent.mkdir()
    database.write_bytes(b"" if script else b"not a database" * 99)
    if script:
        with closing(sqlite3.connect(database)) as other:
            other.execute(script)
    before = database.read_bytes()
    with pytest.raises(PluginError, match=message):
        open_folder()
    assert database.read_bytes() == before


@pytest.mark.posix
def test_version_1_still_opens_and_restores(tmp_path, open_folder):
    """Its turns: `a` old to new; `a` to newer, with `d/b` made; and `a` to newest, which was undone."""
    project = tmp_path.resolve() / "project"
    dump = Path(__file__).with_name("version-1.sql").read_text()
    (tmp_path / "undo").mkdir()
    with closing(sqlite3.connect(tmp_path / "undo/history.sqlite")) as other:
        other.executescript(dump.replace(b"/project".hex().upper(), bytes(project).hex()))
    folder = open_folder()
    folder.sh("umask 022; printf newer > a; mkdir d; printf made > d/b")
    assert (folder.redo(), folder.read("a")) == ({}, b"newest")
    assert folder.undo() == folder.undo() == folder.undo() == {}
    assert (list(folder.tree()), folder.read("a")) == (["a"], b"old")
    assert folder.redo() == folder.redo() == {}
    assert (folder.read("a"), folder.read("d/b")) == (b"newer", b"made")
    stored = '{"version": 1, "action": "undo", "prompt": "p", "restored": ["a"], "left": {}, "shell": false}'
    assert Report.model_validate_json(stored).lines == ["Undone: a."]


@pytest.mark.posix
def test_the_upgrade_keeps_version_1s_copies_of_secret_files(tmp_path, open_folder):
    project = tmp_path.resolve() / "project"
    dump = Path(__file__).with_name("version-1.sql").read_text()
    dump = dump.replace(b"/project/a".hex().upper(), bytes(project / ".env").hex())
    (tmp_path / "undo").mkdir()
    with closing(sqlite3.connect(tmp_path / "undo/history.sqlite")) as other:
        other.executescript(dump.replace(b"/project".hex().upper(), bytes(project).hex()))
    project.mkdir()
    (project / ".env").write_text("newer")
    (project / ".env").chmod(0o644)
    open_folder()
    later = open_folder()
    assert (later.undo(), later.undo(), later.read(".env")) == ({}, {}, b"old")
