import asyncio
import shutil
import subprocess
from itertools import count

import pytest

from piplug import PluginError
from piplug.git import (
    Worktree,
    WorktreeBusyError,
    _applying,
    _commits,
    _merging,
    _unrecorded,
    _worktrees,
    apply,
    plan_apply,
    run_git,
)
from piplug.testing import Repository, lived_in

run = asyncio.run


@pytest.fixture
def repo(tmp_path):
    return lived_in(tmp_path / "shop")


def opened(repo, name="a", *builds_on, **options):
    tree = Worktree(repo.path, f"work/{name}")
    if run(tree.open(repo.path, builds_on, **options)).new:
        run(tree.ready())
    return tree


def finished(tree, files):
    Repository(tree.folder).write(files)
    run(tree.save("Work"))
    return run(tree.close())


def planned(repo, *trees):
    return run(plan_apply(repo.path, [run(it.span()) for it in trees]))


def state(repo):
    return {key: it for key, it in repo.state().items() if key != ".pi/worktrees/.gitignore"}


def paths(tree):
    return [it.path for it in run(tree.changes())]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_files_to_include_are_read_with_any_line_end(repo, end):
    lines = ["\ufeff# Secrets", "*.key", "", "!b.key", ".env"]
    repo.write({".git/info/exclude": "*.key\n", "a.key": "a", "b.key": "b"})
    repo.write({".worktreeinclude": end.join(lines).encode()})
    folder = opened(repo).folder
    assert [it for it in ("a.key", "b.key", ".env") if (folder / it).exists()] == ["a.key", ".env"]


def test_work_goes_out_from_the_working_tree_and_only_its_own_changes_come_back(repo):
    repo.write({".worktreeinclude": b"\xef\xbb\xbf.env\r\n", "lines.txt": "1\n2\n3\n4\n5\n"})
    repo.write({"vendor/lib/lib.py": "VERSION = 2\n"})
    (repo.path / "lines.txt").chmod(0o600)
    for hook in "post-checkout", "pre-commit", "post-commit", "reference-transaction", "post-index-change":
        repo.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch '{repo.path}/hook-ran'\n"})
        (repo.path / ".git/hooks" / hook).chmod(0o755)
    before, tree = state(repo), opened(repo)
    seen = {name: content for name, (_, content) in Repository(tree.folder).files().items()}
    assert seen == {it: before[it][1] for it in before if not it.startswith((":", ".venv"))}

    (tree.folder / "notes.txt").unlink()
    (tree.folder / "link").symlink_to("lines.txt")
    caches = {"src/__pycache__/a.pyc": "", "x/node_modules/a.js": "", "out/CACHEDIR.TAG": "", "out/a": ""}
    made = {"scripts/build.bat": b"one\r\ntwo\r\n", "assets/logo.png": b"\0\1", "ü/a b\n.txt": b"new"}
    Repository(tree.folder).write(caches)
    Repository(tree.folder).git("-c", "core.hooksPath=none", "add", "--force", "src")
    assert finished(tree, {"lines.txt": "one\n2\n3\n4\n5\n", **made}) == []
    assert not tree.folder.exists()

    repo.write({"lines.txt": "1\n2\n3\n4\nfive\n"})
    run(apply(planned(repo, tree)))
    run(tree.mark_applied())
    after = state(repo)
    assert {it for it in {*before, *after} if before.get(it) != after.get(it)} == {
        "lines.txt",
        "notes.txt",
        "link",
        *made,
    }
    assert after["lines.txt"] == (0o100600, b"one\n2\n3\n4\nfive\n")
    assert {it: after[it][1] for it in made} == made
    assert repo.git("for-each-ref", "refs/piplug") == ""


def test_a_conflict_changes_nothing_and_can_be_resolved_in_the_worktree(repo):
    tree = opened(repo)
    finished(tree, {"notes.txt": "theirs\n", "new.txt": "new\n"})
    repo.write({"notes.txt": "ours\n"})
    before, plan = state(repo), planned(repo, tree)
    assert plan.conflicts == ["notes.txt"]
    with pytest.raises(PluginError):
        run(apply(plan))
    assert state(repo) == before
    assert (opened(repo).folder / "notes.txt").read_text() == "theirs\n"
    assert run(tree.open(repo.path, with_conflicts=True)).conflicts == run(tree.unresolved()) == ["notes.txt"]
    finished(tree, {"notes.txt": "both\n"})
    assert (run(tree.unresolved()), paths(tree)) == ([], ["new.txt", "notes.txt"])
    run(apply(planned(repo, tree)))
    assert (repo.path / "notes.txt").read_text() == "both\n"


def test_what_it_builds_on_and_what_set_up_wrote_are_not_its_own(repo):
    first = opened(repo)
    finished(first, {"a.txt": "a"})
    second = Worktree(repo.path, "work/b")
    run(second.open(repo.path, [first]))
    Repository(second.folder).write({"generated.lock": "", ".env": "made by set-up"})
    run(second.ready())
    assert (second.folder / "a.txt").read_text() == "a"
    assert (finished(second, {"b.txt": "b"}), paths(second)) == ([], ["b.txt"])
    repo.write({"a.txt": "another"})
    with pytest.raises(PluginError, match=r"conflicts in a\.txt"):
        opened(repo, "c", first)


def test_nothing_that_git_does_not_see_is_overwritten_or_lost(repo):
    tree = opened(repo)
    finished(tree, {".gitignore": "", ".env": "theirs", "build": "a file", "README.md": "theirs"})
    repo.git("update-index", "--assume-unchanged", "README.md")
    repo.write({"README.md": "hidden", "build/out.o": "", ".git/info/exclude": "build/\n"})
    assert planned(repo, tree).conflicts == [".env", "README.md"]
    (repo.path / ".env").unlink()
    repo.git("checkout", "--", "README.md")
    assert planned(repo, tree).conflicts == ["build"]

    other = opened(repo, "b")
    assert finished(other, {".env": "only here", "vendor/lib/lib.py": "edited"}) == [".env", "vendor/lib"]
    assert run(other.span()) is None
    assert (opened(repo, "b").folder / ".env").read_text() == "only here"
    run(other.discard())
    assert (other.folder.exists(), run(Worktree.all(repo.path, "work/"))) == (False, [tree])


def test_a_file_that_changes_or_cannot_be_written_meanwhile_stops_the_whole(repo, monkeypatch):
    tree = opened(repo)
    (tree.folder / "notes.txt").unlink()
    finished(tree, {"a.txt": "a", "src/app.py": "", "z.txt": "z"})
    plan = planned(repo, tree)
    repo.write({"z.txt": "mine"})
    with pytest.raises(PluginError, match="changed while"):
        run(apply(plan))
    (repo.path / "z.txt").unlink()
    before, replace = state(repo), _applying._replace

    def failing(new, target, **options):
        if target.name == "z.txt":
            raise PermissionError(13, "Permission denied")
        replace(new, target, **options)

    monkeypatch.setattr(_applying, "_replace", failing)
    with pytest.raises(PluginError, match=r"z\.txt cannot be written"):
        run(apply(plan))
    assert state(repo) == before


def test_a_worktree_that_left_its_branch_is_kept_and_one_that_is_held_is_refused(repo):
    tree = opened(repo)
    Repository(tree.folder).git("switch", "--quiet", "--detach", "feature")
    with pytest.raises(PluginError, match="has left its branch"):
        run(tree.save("Work"))

    async def twice():
        async with tree.held(), tree.held(wait=False):
            pass

    with pytest.raises(WorktreeBusyError):
        run(twice())


def test_pushing_all_branches_sends_nothing_uncommitted(repo, tmp_path):
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    ours = repo.git("rev-list", "--branches")
    finished(opened(repo), {"a.txt": "a"})
    busy = Repository(opened(repo, "b").folder)
    busy.git("commit", "--allow-empty", "-m", "Work")
    repo.git("push", "--quiet", "--all", tmp_path / "remote")
    assert set(repo.git("-C", tmp_path / "remote", "rev-list", "--all").split()) == set(ours.split())
    assert repo.git("show", "work/a:a.txt") == "a"


def test_an_ordinary_branch_is_hidden_before_it_gets_uncommitted_files(repo):
    repo.git("branch", "work/a", "feature")
    [tree] = run(Worktree.all(repo.path, "work/"))
    own = paths(tree)
    finished(opened(repo), {"a.txt": "a"})
    assert (repo.git("branch", "--list", "work/*"), set(paths(tree))) == ("", {*own, "a.txt"})


def test_a_discarded_worktree_comes_back_with_only_its_own_changes(repo):
    tree = opened(repo)
    finished(tree, {"a.txt": "a"})
    subprocess.run(run(tree.discard()), shell=True, cwd=repo.path, check=True)
    assert paths(tree) == ["a.txt"]


def test_commits_in_the_folder_may_be_amended_and_are_not_lost_by_a_checkout(repo):
    tree = opened(repo)
    inside = Repository(tree.folder)
    for name, options in ("a.txt", ["--amend"]), ("b.txt", []):
        inside.write({name: ""})
        inside.git("add", name)
        inside.git("commit", *options, "-m", "Work")
    inside.git("checkout", "--quiet", "HEAD~")
    with pytest.raises(PluginError, match="has left its branch") as refusal:
        run(tree.save("Work"))
    inside.git(*str(refusal.value).split("`")[1].split()[1:])
    assert (finished(tree, {}), paths(tree)) == ([], ["a.txt", "b.txt"])


class Crash(BaseException):
    pass


def test_a_crash_at_any_git_command_loses_nothing_and_adds_nothing(tmp_path, monkeypatch):
    """One life, in which each command that changes something is the place of one crash."""
    repo = Repository(tmp_path)
    repo.git("init", "--quiet")
    repo.write({"one.txt": "1\n", "two.txt": "2\n", ".gitignore": "*.log\n"})
    tree, left = Worktree(repo.path, "work/a"), [0]
    changing = {"update-ref", "worktree", "reset", "branch", "symbolic-ref", "checkout-index"}

    async def crashing(folder, *arguments, **options):
        if arguments[0] in changing:
            left[0] -= 1
            if left[0] == 0:
                if "--hard" in arguments:  # half way through
                    (tree.folder / "two.txt").unlink(missing_ok=True)
                raise Crash
        return await run_git(folder, *arguments, **options)

    def again_and_again(step):
        for number in count(1):
            left[0] = number
            try:
                run(step())
                break
            except Crash:
                pass

    async def work():
        if (await tree.open(repo.path)).new:
            await tree.ready()

    async def finish():
        await tree.save("Work")
        await tree.close()

    async def bring_back():
        if span := await tree.span():
            await apply(await plan_apply(repo.path, [span]))
        await tree.mark_applied()

    for module in _applying, _commits, _merging, _unrecorded, _worktrees:
        monkeypatch.setattr(module, "run_git", crashing)
    again_and_again(work)
    (tree.folder / "mine.txt").write_text("mine")
    repo.write({"three.txt": "3\n"})
    again_and_again(work)
    assert (tree.folder / "three.txt").exists()
    with monkeypatch.context() as patch:  # it ends while the folder is being deleted
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        again_and_again(finish)
    assert paths(tree) == ["mine.txt"]
    again_and_again(bring_back)
    assert set(repo.files()) == {
        ".gitignore",
        ".pi/worktrees/.gitignore",
        "one.txt",
        "two.txt",
        "three.txt",
        "mine.txt",
    }
    assert repo.git("for-each-ref") == ""
