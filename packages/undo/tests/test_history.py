import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piplug import PluginError
from piplug.views import as_text
from piplug_undo import preview
from piplug_undo.files import locate
from piplug_undo.history import History, next_to_redo, next_to_undo
from piplug_undo.limits import Limits
from piplug_undo.report import Report
from piplug_undo.store import Store


class Folder:
    """Drives a history as the hooks and commands do."""

    def __init__(self, path, database=None, **limits):
        self.path, self.store = path.resolve(), Store(database)
        self.history = History(self.store, Limits(**limits))

    def write(self, message, name, data, session="s"):
        with self.store.transaction():
            turn = self.store.turn_for(self.path, session, message, message)
        path = self.path / name
        self.history.before_change(turn, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        self.history.after_change(turn, path, succeeded=True)

    @property
    def turns(self):
        return self.store.turns(self.path)

    def apply(self, turn, overwrite=False):
        left = self.history.apply(turn, self.history.steps(turn), overwrite=overwrite)
        return {path.name: reason for path, reason in left.items()}

    def undo(self, **how):
        return self.apply(next_to_undo(self.turns, "s"), **how)

    def redo(self):
        return self.apply(next_to_redo(self.turns))

    def tree(self):
        return {it: (it.is_file() and it.read_bytes(), it.stat().st_mode) for it in self.path.rglob("*")}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    return Folder(tmp_path)


WRITES = st.lists(st.tuples(st.sampled_from(["a", "d/b", "d/e/c", "é f"]), st.binary(max_size=2)), max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(WRITES, max_size=4))
def test_undo_walks_back_through_every_state_and_redo_forward(turns):
    with tempfile.TemporaryDirectory() as name:
        folder = Folder(Path(name))
        (folder.path / "a").touch(0o700)
        states = [folder.tree()]
        for number, writes in enumerate(turns):
            for path, data in writes:
                folder.write(str(number), path, data)
            if folder.tree() != states[-1]:
                states.append(folder.tree())
        for state in states[-2::-1]:
            assert (folder.undo(), folder.tree()) == ({}, state)
        assert next_to_undo(folder.turns, "s") is None
        for state in states[1:]:
            assert (folder.redo(), folder.tree()) == ({}, state)


def test_a_change_between_two_of_the_turns_own_is_a_conflict(folder):
    folder.write("1", "a", b"first")
    (folder.path / "a").write_bytes(b"mine")
    folder.write("1", "a", b"mine, and second")
    folder.write("1", "b", b"new")
    assert folder.undo() == {"a": "it has a later change"}
    assert [it.read_bytes() for it in folder.path.iterdir()] == [b"mine, and second"]


def test_a_change_while_the_user_decides_stops_everything(folder):
    folder.write("1", "a", b"new")
    (turn,) = folder.turns
    shown = folder.history.steps(turn)
    (folder.path / "a").write_bytes(b"mine")
    with pytest.raises(PluginError, match="while you were deciding"):
        folder.history.apply(turn, shown, overwrite=True)


def test_a_file_that_became_a_link_is_not_written_through(folder):
    folder.write("1", "a", b"new")
    (folder.path / "a").rename(folder.path / "b")
    (folder.path / "a").symlink_to("b")
    assert folder.undo(overwrite=True) == {"a": "it is not a regular file"}
    assert (folder.path / "b").read_bytes() == b"new"


def test_a_file_whose_folder_became_a_file_does_not_hold_up_the_others(folder):
    (folder.path / "d").mkdir()
    (folder.path / "d/b").write_bytes(b"old")
    folder.write("1", "a", b"new")
    folder.write("1", "d/b", b"new")
    (folder.path / "d").rename(folder.path / "e")
    (folder.path / "d").touch()
    assert folder.undo(overwrite=True) == {"b": "its folder cannot be written to"}
    assert (folder.path / "a").read_bytes() == b"old"


def test_files_are_put_back_if_the_history_cannot_note_the_undo(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/a").write_bytes(b"old")
    database = tmp_path / "history.sqlite"
    folder = Folder(tmp_path / "project", database)
    folder.write("1", "a", b"new")
    folder.write("1", "d/b", b"new")
    before = folder.tree()
    with closing(sqlite3.connect(database)) as other:
        other.execute("CREATE TRIGGER jam BEFORE UPDATE ON turns BEGIN SELECT raise(FAIL, 'full'); END")
        with pytest.raises(PluginError, match="full, so nothing was changed"):
            folder.undo()
        assert folder.tree() == before
        other.execute("DROP TRIGGER jam")
    assert folder.undo() == {}
    assert [it.read_bytes() for it in folder.path.iterdir()] == [b"old"]


def test_hard_links_follow(folder):
    (folder.path / "twin").hardlink_to(folder.path / "a")
    folder.write("1", "a", b"new")
    folder.undo()
    assert (folder.path / "twin").read_bytes() == b"old"


def test_a_file_with_no_copy_is_never_reported_as_restored(tmp_path):
    (tmp_path / "a").write_bytes(b"x" * 2_000)
    folder = Folder(tmp_path, max_file_megabytes=0.001)
    folder.write("1", "a", b"y" * 2_000)
    assert folder.undo() == {"a": "no copy was kept, as it is larger than 0.001 MB"}


def test_the_sessions_own_turns_come_first(folder):
    folder.write("mine", "a", b"1")
    folder.write("theirs", "b", b"2", session="other")
    assert next_to_undo(folder.turns, "s").prompt == "mine"


def test_storage_is_bounded_by_size_and_age(tmp_path, monkeypatch):
    database = tmp_path / "store/history.sqlite"
    folder = Folder(tmp_path, database, max_megabytes=1)
    for number in range(12):
        folder.write(str(number), "a", bytes([number]) * 300_000)
    assert [it.prompt for it in folder.turns] == ["11", "10", "9"]
    with closing(sqlite3.connect(database)) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert database.stat().st_size < 1_000_000
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    folder.write("late", "b", b"")
    assert [it.prompt for it in folder.turns] == ["late"]


def test_paths_are_read_as_pi_reads_them(folder):
    odd = folder.path / "l’e\u0301te\u0301 1\u202fAM.txt"
    odd.touch()
    (folder.path / "link").symlink_to("a")
    assert locate("l'été 1 AM.txt", folder.path, existing=True) == odd
    assert locate("x/../link", folder.path, existing=False) == folder.path / "a"
    assert locate(odd.as_uri(), Path("/"), existing=False) == odd
    assert locate("~/x", folder.path, existing=False) == Path.home().resolve() / "x"


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        (b"a\r\n", b"a\n", "only line endings"),
        (b"\0", b"ab", "binary: 2 bytes become 1"),
        (b"a", b"b\n" * 900, "… 402 more lines"),
        (
            b"\n".join(b"%d" % it for it in range(9_000)),
            b"\n".join(b"%d" % (it * 2) for it in range(9_000)),
            "too many",
        ),
    ],
    ids=["endings", "binary", "long", "scattered"],
)
def test_previews(folder, old, new, text):
    (folder.path / "a").write_bytes(old)
    folder.write("1", "a", new)
    assert text in as_text(preview.diff(folder.history.steps(folder.turns[0]), folder.path))


@pytest.mark.parametrize(
    ("script", "message"), [("PRAGMA user_version = 2", "newer"), (None, "cannot be used")]
)
def test_a_database_that_is_not_ours_is_left_alone(tmp_path, script, message):
    database = tmp_path / "history.sqlite"
    database.write_bytes(b"" if script else b"not a database" * 99)
    if script:
        with closing(sqlite3.connect(database)) as other:
            other.execute(script)
    before = database.read_bytes()
    with pytest.raises(PluginError, match=message):
        Store(database)
    assert database.read_bytes() == before


def test_version_1_still_opens(tmp_path):
    folder, database = tmp_path.resolve(), tmp_path / "history.sqlite"
    dump = Path(__file__).with_name("version-1.sql").read_text()
    with closing(sqlite3.connect(database)) as other:
        other.executescript(dump.replace(b"/project".hex().upper(), bytes(folder).hex()))
    (folder / "a").write_bytes(b"new")
    (folder / "a").chmod(0o644)
    assert Folder(folder, database).undo() == {}
    assert (folder / "a").read_bytes() == b"old"
    stored = '{"version": 1, "action": "undo", "prompt": "p", "restored": ["a"], "left": {}, "shell": false}'
    assert Report.model_validate_json(stored).lines == ["Undone: a."]
