import asyncio
import os
import random
import shutil
import subprocess
import time

import pytest

from piplug import PluginError
from piplug.git import (
    Difference,
    FileState,
    SnapshotLimitError,
    Snapshots,
    _snapshots,
    erase_snapshots,
    read_state,
    trim_snapshots,
    writing_files,
)
from piplug.testing import lived_in

pytestmark = pytest.mark.posix


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def repository(tmp_path):
    return lived_in(tmp_path.resolve() / "project")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def snapshots(repository, store, run):
    opened = Snapshots(repository.path, store, max_file_bytes=100_000)
    yield opened
    run(opened.close())


def tree(folder, *, with_git=False):
    paths = (it for it in folder.rglob("*") if with_git or ".git" not in it.parts)
    return {it: read_state(it, 10**9) for it in paths}


def sh(folder, script):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)


async def differences(snapshots, old):
    found = [it async for batch in snapshots.compare(old, await snapshots.record()) for it in batch]
    return {it.path.relative_to(snapshots.folder).as_posix(): it for it in found}


def stored(store):
    objects = ["cat-file", "--batch", "--batch-all-objects"]
    private = [it for it in store.iterdir() if it.is_dir()]
    return b"".join(subprocess.check_output(["git", "--git-dir", it, *objects]) for it in private)


SCRIPTS = {
    "sed": "sed -i.bak s/e/E/ src/app.py scripts/build.bat notes.txt",
    "move a folder": "mv src lib",
    "delete folders": "rm -rf docs scripts assets private",
    "modes": "chmod 640 README.md; chmod -x scripts/run.sh; chmod 644 private/plan; chmod 444 notes.txt",
    "the modes of folders": "chmod 777 src private private/empty",
    "new folders": "mkdir -p a/b/c empty; echo x > a/b/c/d",
    "an empty folder": "rmdir private/empty",
    "a file becomes a folder": "rm notes.txt; mkdir notes.txt; echo x > notes.txt/a",
    "a folder becomes a file": "rm -r docs; echo x > docs",
    "a folder becomes a link": "mv src lib; ln -s lib src",
    "links": "ln -sf README.md notes.txt; rm link; ln -s ./nowhere/ link",
    "a hard link over a file": "ln -f README.md notes.txt",
    "in a submodule": "for f in vendor/lib/*; do echo more >> $f; done; echo x > vendor/lib/new",
    "odd names": "echo x > ':(top)*'; echo x > \"$(printf 'a\\nb')\"; echo x > -rf; rm docs/*é.md",
    "a secret": "echo changed > server.key",
    "tracked though ignored": "rm -r build",
    "ignored by the same change": "echo notes.txt >> .gitignore; echo x > notes.txt",
}


def test_whatever_a_command_did_is_restored_and_the_repository_is_not_touched(repository, snapshots, run):
    folder = repository.path
    repository.write({"private/plan": "mine", "server.key": "k3y", "build/kept": "tracked"})
    sh(folder, "mkdir private/empty; chmod 700 private; chmod 600 private/plan; ln -s README.md link")
    sh(folder, "echo build/ >> .gitignore; git add -f build/kept")
    before, start = tree(folder, with_git=True), run(snapshots.record())
    for name, script in SCRIPTS.items():
        sh(folder, script)
        assert run(snapshots.restore(start)) == {}, name
        assert tree(folder, with_git=True) == before, name


def test_no_filter_runs_and_bytes_come_back_exactly(repository, snapshots, run):
    repository.git("config", "core.autocrlf", "true")
    repository.git("config", "filter.loud.clean", "touch ran; tr a-z A-Z")
    attributes = "* text eol=lf ident\n*.md filter=loud\n*.u working-tree-encoding=UTF-16\n"
    repository.write({".gitattributes": attributes, "a.md": b"$Id: 1 $\r\nb\n", "a.u": "é".encode("utf-16")})
    before, start = tree(repository.path), run(snapshots.record())
    sh(repository.path, "rm a.md a.u scripts/build.bat; rm -rf .git/objects/*")
    run(snapshots.restore(start))
    assert tree(repository.path) == before


def test_a_file_that_is_no_longer_ignored_is_not_new(repository, snapshots, run):
    start = run(snapshots.record())
    sh(repository.path, ": > .gitignore; echo x >> .env; mkdir .cache; echo '*' > .cache/.gitignore")
    assert list(run(differences(snapshots, start))) == [".gitignore"]


def test_a_file_that_has_come_to_be_ignored_is_let_go(repository, snapshots, run):
    run(snapshots.record())
    sh(repository.path, "echo notes.txt >> .gitignore; echo README.md >> .gitignore")
    start = run(snapshots.record())
    sh(repository.path, "echo x > notes.txt; echo x > README.md")
    assert list(run(differences(snapshots, start))) == ["README.md"]
    assert run(snapshots.read(snapshots.last, repository.path / "notes.txt")) is None
    assert run(snapshots.read(snapshots.last, repository.path / "README.md")).data == b"x\n"


def test_secrets_and_large_files_stay_out_of_the_store(repository, snapshots, store, run):
    repository.write({"tls/server.key": "hunter2", "video": b"v" * 100_001})
    start = run(snapshots.record())
    repository.write({"video": b"w" * 100_002, "notes.txt": b"n" * 100_001})
    assert run(snapshots.restore(start, ["video", "notes.txt"])) == {
        repository.path / "video": "no copy was kept, as it is larger than 0.1 MB",
        repository.path / "notes.txt": "it is larger than 0.1 MB",
    }
    assert [it for it in (b"hunter2", b"vvvv", b"nnnn") if it in stored(store)] == []


def test_a_folder_that_is_no_repository(tmp_path, store, run):
    folder = tmp_path / "plain"
    sh(tmp_path, "mkdir -p plain/node_modules; cd plain; echo a > a; echo '*.log' > .gitignore")
    snapshots = Snapshots(folder, store)
    start = run(snapshots.record())
    sh(folder, "echo b > a; echo x > x.log; echo x > node_modules/x; git init -q")
    assert "a" in run(differences(snapshots, start)).keys() - {"x.log"}
    assert run(snapshots.restore(start)) == {}
    assert sorted(os.listdir(folder)) == [".git", ".gitignore", "a", "node_modules", "x.log"]  # noqa: PTH208
    assert (folder / "a").read_text() == "a\n"


def test_limits(repository, store, run, monkeypatch):
    with pytest.raises(SnapshotLimitError, match="more than 5 files"):
        run(Snapshots(repository.path, store, max_files=5).record())
    with pytest.raises(SnapshotLimitError, match="take more than"):
        run(Snapshots(repository.path, store, max_bytes=10).record())
    monkeypatch.setenv("HOME", str(repository.path / "src"))
    with pytest.raises(SnapshotLimitError, match="home folder"):
        Snapshots(repository.path, store)


def test_a_later_process_goes_on_from_the_last_snapshot_and_two_never_share(
    repository, snapshots, store, run
):
    repository.write({"server.key": "k3y"})
    run(snapshots.record())
    assert Snapshots(repository.path, store).id != snapshots.id
    assert not erase_snapshots(repository.path, store)
    run(snapshots.close())
    repository.write({"notes.txt": "later"})
    later = Snapshots(repository.path, store)
    assert list(run(differences(later, later.last))) == ["notes.txt"]
    run(later.close())
    trim_snapshots(store, max_bytes=10**9, days=1)
    assert stored(store)
    trim_snapshots(store, max_bytes=1, days=1)
    assert not stored(store)


def test_a_damaged_or_deleted_store_is_made_again(repository, snapshots, store, run):
    run(snapshots.record())
    (store / snapshots.id / "index").write_bytes(b"torn")
    with pytest.raises(PluginError):
        run(snapshots.record())
    run(snapshots.record())
    shutil.rmtree(store)
    start = run(snapshots.record())
    repository.write({"notes.txt": "later"})
    assert list(run(differences(snapshots, start))) == ["notes.txt"]


def test_copies_that_no_snapshot_needs_are_deleted(repository, snapshots, store, run, monkeypatch):
    monkeypatch.setattr(_snapshots, "_TIDY_FROM_BYTES", 1)
    before, start = tree(repository.path), run(snapshots.record())
    for number in range(4):
        repository.write({"notes.txt": f"draft {number}" * 5_000})
        run(snapshots.record())
    run(snapshots.tidy())
    assert [it for it in range(4) if b"draft %d" % it in stored(store)] == [3]
    run(snapshots.restore(start))
    assert tree(repository.path) == before


def test_cancelling_at_any_moment_loses_nothing(repository, snapshots, run):
    async def interrupted(seconds):
        task = asyncio.create_task(snapshots.record())
        await asyncio.wait([task], timeout=seconds)
        task.cancel()
        await asyncio.wait([task])

    began, before, start = time.monotonic(), tree(repository.path), run(snapshots.record())
    took, chance = time.monotonic() - began, random.Random(1)
    for number in range(12):
        repository.write({f"new/{number}": "x"})
        (repository.path / "notes.txt").chmod(0o600 + number % 8)
        run(interrupted(chance.random() * took))
    run(snapshots.restore(start))
    assert tree(repository.path) == before


def test_if_the_block_fails_every_file_goes_back(tmp_path):
    folder = tmp_path.resolve()
    sh(folder, "echo a > a; mkdir d; echo b > d/b")
    before, file = tree(folder), FileState(0o100600, b"new")
    wanted = {"a": FileState(), "d": file, "d/b": FileState(), "x/y/z": file}
    steps = [Difference(folder / name, read_state(folder / name, 99), it) for name, it in wanted.items()]

    def write_and_fail():
        with writing_files(steps):
            assert (folder / "d").read_bytes() == b"new"
            raise PluginError("No room.")

    with pytest.raises(PluginError, match="No room, so nothing was changed"):
        write_and_fail()
    assert tree(folder) == before
