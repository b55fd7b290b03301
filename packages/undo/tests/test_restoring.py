import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from piplug import PluginError
from piplug.git import Difference, FileState
from piplug.views import as_text
from piplug_undo import lines, order
from piplug_undo.views import previews


def test_a_change_while_the_user_decides_stops_everything(folder):
    folder.write("1", "a", b"new")
    plan = folder.plan()
    folder.save("a", b"mine")
    with pytest.raises(PluginError, match="while you were deciding"):
        folder.apply(plan, overwrite=True)


@pytest.mark.posix
def test_nothing_is_written_through_a_link(folder):
    folder.save("d/b", b"old")
    for name in "a", "d/b":
        folder.write("1", name, b"new")
    folder.sh("mv a b; ln -s b a; mv d e; ln -s e d")
    assert folder.undo(overwrite=True) == {"b": "its folder has become a link"}
    assert [folder.read(it) for it in ("a", "b", "e/b")] == [b"old", b"new", b"new"]


def test_a_file_whose_folder_became_a_file_does_not_hold_up_the_others(folder):
    folder.save("d/b", b"old")
    folder.write("1", "a", b"new")
    folder.write("1", "d/b", b"new")
    (folder.path / "d").rename(folder.path / "e")
    (folder.path / "d").touch()
    assert folder.undo(overwrite=True) == {"b": "its folder cannot be written to"}
    assert folder.read("a") == b"old"


def test_a_new_folder_stays_if_the_user_has_put_a_file_in_it(folder):
    folder.write("1", "d/e/model", b"new")
    folder.save("d/mine", b"mine")
    assert (folder.undo(), folder.tree().keys()) == ({}, {"a", "text", "d", "d/mine"})


@pytest.mark.posix
def test_a_file_that_is_left_out_stays_and_redo_brings_back_the_rest(folder):
    folder.command("1", "echo model > a; mkdir d; echo saved > d/mine")
    done = folder.tree()
    assert folder.undo(leave=["mine"]) == {"mine": "you left it out"}
    assert (folder.read("a"), folder.read("d/mine")) == (b"old", b"saved\n")
    assert (folder.redo(), folder.tree()) == ({}, done)


def test_files_are_put_back_if_the_history_cannot_note_the_undo(folder):
    folder.write("1", "a", b"new")
    folder.write("1", "d/b", b"new")
    before = folder.tree()
    with closing(sqlite3.connect(folder.home / "history.sqlite")) as other:
        other.executescript(
            "CREATE TABLE jam (turn REFERENCES turns DEFERRABLE INITIALLY DEFERRED);"
            "CREATE TRIGGER jams BEFORE UPDATE ON turns BEGIN INSERT INTO jam VALUES (-1); END"
        )
        with pytest.raises(PluginError, match="so nothing was changed"):
            folder.undo()
        assert folder.tree() == before
        other.execute("DROP TRIGGER jams")
    assert (folder.undo(), folder.read("a")) == ({}, b"old")


def test_hard_links_follow_an_edit(folder):
    (folder.path / "twin").hardlink_to(folder.path / "a")
    folder.write("1", "a", b"new")
    folder.undo()
    assert folder.read("twin") == b"old"


def test_a_file_with_no_copy_is_never_reported_as_restored(open_folder):
    folder = open_folder(max_file_megabytes=0.001)
    folder.save("a", b"x" * 2_000)
    folder.write("1", "a", b"y" * 2_001)
    assert folder.undo() == {"a": "no copy was kept, as it is larger than 0.001 MB"}


def test_new_work_ends_what_redo_offers_as_in_an_editor(folder):
    for turn in "123":
        folder.write(turn, turn, b"x")
    folder.undo()
    folder.write("4", "4", b"x")
    assert order.next_to_redo(folder.turns, "s") == []
    taken = []
    while turns := order.next_to_undo(folder.turns, "s"):
        taken.append(turns[0].prompt)
        folder.undo()
    while turns := order.next_to_redo(folder.turns, "s"):
        taken.append(turns[0].prompt)
        folder.redo()
    assert "".join(taken) == "421124"


def test_a_workers_late_change_does_not_end_what_redo_offers(folder):
    folder.call("delegate")
    folder.write("typo", "a", b"new")
    folder.undo()
    folder.write("delegate", "b", b"late")
    assert (folder.redo(), folder.read("a")) == ({}, b"new")


def test_a_redo_goes_back_to_its_place_unless_later_work_is_there(folder):
    folder.write("1", "a", b"new")
    folder.call("2")
    assert folder.undo() == folder.redo() == {}
    folder.write("2", "b", b"a worker's")
    assert [it.prompt for it in folder.turns] == ["2", "1"]
    assert folder.undo(folder.turns[1:]) == folder.redo() == {}
    assert [it.prompt for it in folder.turns] == ["1", "2"]


def test_the_sessions_own_turns_come_first(folder):
    folder.write("mine", "a", b"1")
    folder.write("theirs", "b", b"2", session="other")
    assert order.next_to_undo(folder.turns, "s")[0].prompt == "mine"


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        (b"a\r\n", b"a\n", "only line endings"),
        (b"\0", b"ab", "binary: 1 bytes become 2"),
        (b"a", b"b\n" * 900, "… 402 more lines"),
        (b"\x1b[2Ja\n" * 9 + b"b", b"\x1b[2Ja\n" * 9 + b"\xff", "@@ line 8\n a\n a\n-b\n+�"),
    ],
    ids=["endings", "binary", "long", "context"],
)
def test_previews(tmp_path, old, new, text):
    difference = Difference(tmp_path, FileState(0o100644, old), FileState(0o100644, new))
    assert text in as_text(previews.diff([difference], str, previews.PREVIEW_LINES))


def changed(chance, text):
    text = list(text)
    for _ in range(chance.randint(1, 3)):
        place = chance.randint(0, len(text))
        text[place : place + chance.randint(0, 2)] = [b"%d\n" % chance.getrandbits(40)] * chance.randint(0, 2)
    return text


def test_hunks_lead_from_the_old_text_to_the_new():
    chance = random.Random(0)
    for _ in range(500):
        old, new = ([b"%d" % chance.randrange(12) for _ in range(chance.randrange(15))] for _ in "ab")
        result = list(old)
        for hunk in reversed(lines.hunks(old, new)):
            result[hunk.start : hunk.end] = hunk.lines
        assert result == new


def test_merges_agree_with_git(tmp_path):
    chance, base = random.Random(0), [b"line %d\n" % it for it in range(25)]
    for _ in range(100):
        texts = {"ours": changed(chance, base), "base": base, "theirs": changed(chance, base)}
        for name, text in texts.items():
            (tmp_path / name).write_bytes(b"".join(text))
        ran = subprocess.run(
            [shutil.which("git"), "merge-file", "-p", *texts], cwd=tmp_path, capture_output=True
        )
        merged = lines.merge(*(b"".join(texts[it]) for it in ("base", "ours", "theirs")))
        assert merged == (None if ran.returncode else ran.stdout)


def test_a_long_file_changed_all_over_still_merges():
    base = [b"line %d\n" % it for it in range(50_000)]
    ours, theirs, both = (
        b"".join(it.upper() if number % 10 in places else it for number, it in enumerate(base))
        for places in ([0], [5], [0, 5])
    )
    assert lines.merge(b"".join(base), ours, theirs) == both
