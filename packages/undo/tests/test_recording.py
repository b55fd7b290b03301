"""Whose change a change is."""

import asyncio
import os
import time
import zlib

import pytest

from piplug.testing import lived_in
from piplug.views import as_text
from piplug_undo import authors
from piplug_undo.plans import LATER_CHANGE
from piplug_undo.views import previews

pytestmark = pytest.mark.posix


def edited(folder, number, word=b"model"):
    return folder.read("text").replace(b"line %d\n" % number, b"%s %d\n" % (word, number))


def test_overlapping_edits_of_one_file_never_record_it_half_written(folder):
    start, first = folder.tree(), folder.begin_write("1", "text")
    whole = edited(folder, 1)
    folder.save("text", b"")
    second = folder.begin_write("1", "text")
    folder.save("text", whole)
    whole = edited(folder, 9)
    folder.save("text", whole[:5])
    folder.end(first)
    folder.save("text", whole)
    folder.end(second)
    assert (folder.undo(), folder.tree()) == ({}, start)


def test_edits_of_two_turns_that_cannot_be_parted_need_an_answer(folder):
    calls = [folder.begin_write(turn, "text") for turn in "12"]
    folder.save("text", b"both")
    for call in calls:
        folder.end(call)
    assert folder.undo() == {"text": "another turn changed it at the same time"}


def test_a_save_between_two_calls_stays_and_the_models_lines_go(folder):
    folder.command("1", "sed -i.bak 's/line 1$/model 1/' text; rm text.bak")
    folder.save("text", edited(folder, 10, b"mine"))
    folder.save("new", b"mine")
    folder.write("1", "text", edited(folder, 20))
    folder.save("text", edited(folder, 15, b"mine"))
    folder.command("1", "echo model >> text")
    done = folder.tree()
    assert folder.undo() == {}
    assert (folder.read("text").count(b"mine"), folder.read("text").count(b"model")) == (2, 0)
    assert folder.read("new") == b"mine"
    assert (folder.redo(), folder.tree()) == ({}, done)


def test_a_save_before_the_snapshot_that_follows_a_command_needs_an_answer(folder):
    start, call = folder.tree(), folder.begin_command("1", "format text")
    folder.save("made", b"model")
    folder.save("text", b"model")
    folder.run(folder.recorder._turn.acquire())  # the snapshot is slow to start
    folder.end(call, wait=False)
    folder.save_later("a", b"mine")
    folder.save_later("text", b"model and mine")
    folder.recorder._turn.release()
    folder.command("1", "true")
    done = folder.tree()
    assert folder.undo() == dict.fromkeys(["a", "text"], authors.SAVED_AFTERWARDS)
    assert (folder.read("a"), "made" in folder.tree()) == (b"mine", False)
    assert (folder.redo(), folder.tree()) == ({}, done)
    assert (folder.undo(overwrite=True), folder.tree()) == ({}, start)
    assert (folder.redo(), folder.tree()) == ({}, done)


def test_a_save_while_a_gate_asks_is_the_users(folder):
    refused = folder.begin_command("1")
    folder.save("one", b"mine")
    folder.end(refused, seconds=None)
    calls = [folder.begin_command("1", agent="leader"), folder.begin_write("1", "text", agent="leader")]
    folder.save("text", edited(folder, 1, b"mine"))
    folder.save("a", b"mine")
    mine = folder.tree()
    calls.append(folder.begin_command("1", agent="leader"))
    folder.save("text", edited(folder, 2))
    folder.save("a", b"model")
    for call in calls:
        folder.end(call)
    assert (folder.undo(), folder.tree()) == ({}, mine)


def test_an_edit_during_another_turns_command_is_its_own(folder):
    start, worker = folder.tree(), folder.begin_command("refactor")
    folder.save("text", edited(folder, 1, b"worker"))
    folder.write("typo", "text", edited(folder, 10))
    folder.save("text", edited(folder, 20, b"worker"))
    assert folder.undo() == {}
    assert (folder.read("text").count(b"worker"), folder.read("text").count(b"model")) == (2, 0)
    folder.end(worker)
    assert (folder.undo(), folder.tree()) == ({}, start)


def test_commands_of_two_turns_at_once(folder):
    worker = folder.begin_command("refactor", "rewrite text")
    leader = folder.begin_command("typo", "fix typo.md")
    for name in "text", "typo.md", "unknown":
        folder.save(name, b"changed")
    folder.end(leader)
    folder.end(worker)
    assert folder.undo() == {"unknown": authors.TWO_TURNS}
    assert folder.tree().keys() == {"a", "text", "unknown"}


def test_another_pis_edit_is_not_part_of_a_command(folder, open_folder):
    call = folder.begin_command("mine")
    folder.save("a", b"mine")
    open_folder().write("theirs", "b", b"theirs", session="other")
    folder.end(call)
    assert [it.path.name for it in folder.plan().shown] == ["a"]


def test_an_ignored_file_counts_only_once_an_edit_has_touched_it(folder):
    folder.sh("echo '*.local' > .gitignore; echo old > one.local; echo old > two.local")
    folder.write("1", "one.local", b"edited")
    folder.command("1", "echo formatted > one.local; echo formatted > two.local")
    assert folder.undo() == {}
    assert (folder.read("one.local"), folder.read("two.local")) == (b"old\n", b"formatted\n")


@pytest.mark.parametrize(
    "script",
    [
        "mv .env .env.bak",
        "mv .env settings.txt 2>/dev/null",
        "mkdir old && mv -f .env *.local old",
        "mv app lib",
        "(cd app; mv .env 'my env.local')\nmv a .env",
        "rm -rf app .env",
        "echo A=2 >>.env; cp a app/.env; cp a .env.test",
        "git init -q; git add .gitignore a text app/code; git clean -qfx -e '*.local'",
    ],
)
def test_ignored_files_that_a_command_moves_and_secrets_that_it_changes_come_back(folder, script):
    folder.sh("printf '.env*\\n*.local\\n' > .gitignore; mkdir app; touch app/code; echo x > one.local")
    folder.sh("echo A=hunter2 > .env; echo B=hunter3 > app/.env; touch -t 200001010000 .env app/.env")
    start = folder.tree()
    folder.command("1", script)
    done = folder.tree()
    assert "hunter" not in as_text(previews.preview(folder.plan(), [], str))
    assert (folder.undo(), folder.tree()) == ({}, start)
    assert (folder.redo(), folder.tree()) == ({}, done)
    chunks = folder.store._db.execute("SELECT data FROM chunks")
    assert not any(b"hunter" in zlib.decompress(it) for (it,) in chunks)


def test_the_permissions_of_folders_come_back(folder):
    folder.sh("mkdir -m 700 one two; touch one/file")
    start = folder.tree()
    folder.command("1", "chmod -R 777 one two")
    assert (folder.undo(), folder.tree()) == ({}, start)


def test_a_file_that_was_moved_in_is_not_deleted_unasked(folder):
    folder.sh("echo data/ > .gitignore; mkdir data; echo only > data/results")
    for name in "data/results", "a":
        os.utime(folder.path / name, (0, time.time() - 60))
    folder.command("1", "mv data archive; mv a b")
    assert folder.undo() == {"results": authors.MOVED_IN}
    assert folder.tree().keys() == {".gitignore", "a", "text", "archive", "archive/results"}


def test_a_command_that_pi_did_not_outlive_is_found_by_the_next(folder, open_folder):
    folder.command("1", "echo model > a")
    folder.begin_command("2")
    folder.save("text", b"half done")
    folder.run(folder.snapshots.close())
    folder.recorder._commands.clear()
    later = open_folder()
    assert later.plan().shown[0].conflict == authors.CUT_OFF
    assert later.undo(overwrite=True) == later.undo() == {}
    assert (later.read("a"), later.read("text")[:6]) == (b"old", b"line 0")
    assert not any(it.running for it in later.turns)


def test_commits_and_staging_are_noted_and_left(open_folder, tmp_path):
    repository, folder = lived_in(tmp_path / "project"), open_folder()
    folder.command("move", "git mv README.md README")
    folder.command("commit", "echo x > new; git -c user.name=m -c user.email=m@localhost commit -qm work")
    head = repository.git("rev-parse", "HEAD")
    assert [(it.commits, it.staged) for it in folder.turns] == [(1, 0), (0, 1)]
    assert folder.undo() == folder.undo() == {}
    assert repository.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize("cause", ["git is not installed", "home folder", "more than 1 files"])
def test_without_snapshots_edits_are_covered_and_the_user_is_told_once(open_folder, monkeypatch, cause):
    folder = open_folder(max_files=1 if "files" in cause else 9)
    folder.save("a", b"old")
    folder.save("b", b"old")
    if "files" not in cause:
        monkeypatch.setenv("PATH" if "git" in cause else "HOME", str(folder.path))
    for _ in range(2):
        folder.end(folder.begin_command("1"))
    folder.write("1", "a", b"new")
    (warning,) = folder.warnings
    assert cause in warning
    assert (folder.turns[0].shell, folder.undo(), folder.read("a")) == (True, {}, b"old")


def test_lines_that_both_changed_need_an_answer_each_time(folder):
    folder.write("1", "a", b"first")
    folder.save("a", b"mine")
    folder.write("1", "a", b"mine, and second")
    assert folder.plan().shown[0].conflict == LATER_CHANGE
    assert (folder.undo(overwrite=True), folder.read("a")) == ({}, b"old")
    assert (folder.redo(), folder.read("a")) == ({}, b"mine, and second")
    assert list(folder.undo()) == ["a"]


def test_a_save_during_a_later_gates_question_is_the_users(folder):
    call = folder.begin_command("1")
    folder.save_later("a", b"mine")
    answered = time.time() + 1.1  # the time that the command's end may take to be reported, and more
    folder.run(asyncio.sleep(answered - time.time()))
    folder.save("made", b"model")
    folder.end(call, seconds=time.time() - answered)
    assert [it.path.name for it in folder.plan().shown] == ["made"]


def test_a_command_that_follows_another_at_once_waits_for_one_snapshot(folder, monkeypatch):
    first = folder.begin_command("1")
    folder.save("a", b"model")
    record, finished, begun = folder.snapshots.record, [], asyncio.Event()

    async def slow_the_first_time():
        if not begun.is_set():
            begun.set()
            await asyncio.Event().wait()
        finished.append(await record())
        return finished[-1]

    monkeypatch.setattr(folder.snapshots, "record", slow_the_first_time)
    folder.end(first, wait=False)
    folder.run(begun.wait())
    second = folder.begin_command("2")
    assert len(finished) == 1
    folder.end(second)
    assert [it.prompt for it in folder.turns] == ["1"]
