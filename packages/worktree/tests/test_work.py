"""Applying and removing, on a real repository and with no Pi."""

import asyncio
import itertools
import shutil
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from piplug import PluginError
from piplug.testing import lived_in
from piplug_worktree import work
from piplug_worktree.places import Place, checked_name
from piplug_worktree.work import Decision

NOBODY = SimpleNamespace(has_ui=False)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    @asynccontextmanager
    async def unannounced(*_):
        yield

    monkeypatch.setattr(work, "changing_files", unannounced)
    return lived_in(tmp_path / "project")


@pytest.fixture
def tree(repository):
    return asyncio.run(Place.of(repository.path)).worktree("lamp")


def make(tree, uncommitted=False):
    asyncio.run(tree.make(uncommitted=uncommitted))
    (tree.folder / "lamp.md").write_text("Light.\n")


def end(tree, ending):
    async def both():
        return await work.carry_out(NOBODY, tree, await work.decide(NOBODY, tree, ending))

    return asyncio.run(both())


def commit(repository, tree):
    repository.git("-C", tree.folder, "add", "lamp.md")
    repository.git("-C", tree.folder, "commit", "-m", "Light")


@pytest.mark.parametrize(
    ("written", "name"), [(" Fix/Login ", "fix-login"), ("worktree/v1.2", "v1.2"), ("é", "é")]
)
def test_names(written, name):
    assert checked_name(written) == name


@pytest.mark.parametrize(
    "written", ["", "..", "../up", "-f", "a b", "a..b", "a.", "a.lock", "EXIT", "a" * 61]
)
def test_what_is_no_name(written):
    with pytest.raises(PluginError, match="worktree"):
        checked_name(written)


def test_a_start_from_head_has_the_included_files_and_no_uncommitted_work(repository, tree):
    repository.write({".worktreeinclude": "\ufeff.env\r\n".encode()})
    asyncio.run(tree.make())
    assert (tree.folder / ".env").exists()
    assert not (tree.folder / "notes.txt").exists()
    assert asyncio.run(Place.of(tree.folder / "src")).way_back == repository.path / "src"
    assert "is removed" in end(tree, "remove")


def test_commits_stay_on_the_branch_and_are_applied_once(repository, tree):
    make(tree)
    commit(repository, tree)
    assert "stay on the branch worktree/lamp" in end(tree, "apply")
    (repository.path / "lamp.md").write_text("Dimmer.\n")
    assert "nothing more to apply" in end(tree, "apply")
    with pytest.raises(PluginError, match="1 unmerged commit"):
        end(tree, "remove")


def test_a_conflict_applies_nothing_and_the_advice_works(repository, tree):
    make(tree)
    repository.write({"lamp.md": "Dark.\n"})
    with pytest.raises(PluginError, match=r"conflicts with your checkout in lamp\.md"):
        end(tree, "apply")
    commit(repository, tree)
    repository.git("add", "lamp.md")
    repository.git("commit", "-m", "Dark")
    repository.git("-C", tree.folder, "merge", "-X", "ours", "--no-edit", "main")
    assert "to 1 file" in end(tree, "apply")
    assert (repository.path / "lamp.md").read_text() == "Light.\n"


def test_the_folder_stays_for_what_exists_nowhere_else(repository, tree):
    make(tree, uncommitted=True)
    (repository.path / "notes.txt").unlink()
    assert "no longer has: notes.txt" in end(tree, "apply")
    (tree.folder / ".env").write_text("KEY=new\n")
    assert "does not record: .env" in end(tree, "apply")
    (tree.folder / ".env").unlink()
    repository.git("-C", tree.folder, "switch", "--detach")
    commit(repository, tree)
    assert "1 commit on no branch" in end(tree, "apply")


def test_a_yes_does_not_cover_later_work(tree):
    asyncio.run(tree.make())
    decision = asyncio.run(work.decide(NOBODY, tree, "remove"))
    (tree.folder / "late.md").write_text("Late.\n")
    with pytest.raises(PluginError, match="has changed"):
        asyncio.run(work.carry_out(NOBODY, tree, decision))


def test_a_folder_that_was_deleted_by_hand_does_not_take_back_the_users_work(repository, tree):
    make(tree, uncommitted=True)
    commit(repository, tree)
    shutil.rmtree(tree.folder)
    assert [it.path for it in asyncio.run(tree.contents()).changes] == ["lamp.md"]
    asyncio.run(tree.make())
    assert [it.path for it in asyncio.run(tree.contents()).changes] == ["lamp.md"]


def test_a_renamed_branch_is_still_applied(repository, tree):
    make(tree)
    commit(repository, tree)
    repository.git("branch", "-m", "worktree/lamp", "lighting")
    assert "to 1 file" in end(tree, "apply")
    assert "Light" in repository.git("log", "-1", "lighting")


class Ended(BaseException):
    """Stands for the end of the process, between two git commands."""


def test_ending_before_any_writing_git_command_loses_nothing(repository, tree, monkeypatch):
    """Each round ends one command later than the last, and is followed by the user's second try."""
    start, left = asyncio.create_subprocess_exec, [-1]
    writing = {"update-ref", "worktree", "reset", "clone", "branch", "checkout-index"}

    async def counted(*arguments, **options):
        if writing & set(map(str, arguments)):
            left[0] -= 1
            if left[0] == -1:
                raise Ended
        return await start(*arguments, **options)

    def ends(step, number):
        left[0] = number
        try:
            step()
        except Ended:
            return True
        finally:
            left[0] = -1
        return False

    monkeypatch.setattr(asyncio, "create_subprocess_exec", counted)
    decision = Decision(name="lamp", ending="apply")
    before = repository.git("status", "--porcelain")
    for number in itertools.count():
        entering = ends(lambda: asyncio.run(tree.make(uncommitted=True)), number)
        make(tree, uncommitted=True)
        leaving = ends(lambda: asyncio.run(work.carry_out(NOBODY, tree, decision)), number)
        if asyncio.run(tree.contents()):
            end(tree, "apply")
        assert (repository.path / "lamp.md").read_text() == "Light.\n"
        (repository.path / "lamp.md").unlink()
        assert repository.git("status", "--porcelain") == before
        assert not tree.folder.exists()
        if not (entering or leaving):
            break
    assert number > 5
