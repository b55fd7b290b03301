"""Seeded days of work on the lived-in repository: edits, commands, workers and the user's saves."""

import itertools
import os
import random
import re

import pytest

from piplug.testing import lived_in
from piplug_undo import order

pytestmark = pytest.mark.posix
SEEDS = range(int(os.environ.get("PIPLUG_UNDO_SEEDS", "4")))
SHARED = ["src/app.py", "notes.txt", "scripts/build.bat"]


class Day:
    """Each change to a shared file has a line of its own, unless `crowded`."""

    def __init__(self, folder, seed, crowded):
        self.folder, self.chance, self.crowded = folder, random.Random(seed), crowded
        self.numbers, self.marks, self.running, self.turns = itertools.count(), [], [], []
        for name in SHARED:
            folder.save(name, folder.read(name) + b"".join(b"slot %d;\r\n" % it for it in range(400)))
        self.expected = folder.tree()

    def changed(self, data, mark):
        slot = self.chance.randrange(6) if self.crowded else 3 * int(mark.split(b"-")[1])
        return data.replace(b"slot %d;" % slot, b"slot %d; %s" % (slot, mark))

    def mark(self, who):
        return b"%s-%d-" % (who, next(self.numbers))

    def turn(self):
        """Mostly the newest. An older one stands for a worker that it started."""
        return self.turns[-1] if self.chance.random() < 0.6 else self.chance.choice(self.turns)

    def own_files(self):
        tree = self.folder.tree()
        others = (*SHARED, ".env", ".venv", "mine", ".git")
        return [name for name, it in sorted(tree.items()) if it.is_file and not name.startswith(others)]

    def prompt(self):
        self.turns.append(f"turn {len(self.turns)}")
        self.folder.call(self.turns[-1])

    def edit(self):
        name = self.chance.choice(SHARED)
        self.folder.write(self.turn(), name, self.changed(self.folder.read(name), self.mark(b"model")))

    def write(self):
        name = self.chance.choice([".env", "new/deep/file", "new/other", *self.own_files()[:3]])
        self.folder.write(self.turns[-1], name, self.mark(b"model"))

    def command(self):
        name, number = self.chance.choice(self.own_files()), next(self.numbers)
        scripts = [
            f"rm '{name}'",
            f"mkdir -p moved/{number} && mv '{name}' moved/{number}/",
            f"chmod {self.chance.choice(['600', '755', '640'])} '{name}'",
            f"echo model >> '{name}'",
            f"ln -s '{name}' link{number}",
            "rm -rf new moved",
        ]
        self.finish_workers()
        self.folder.command(self.turns[-1], self.chance.choice(scripts))

    def worker_command(self):
        """It stays open while others edit the same files."""
        if not self.running:
            self.running.append(self.folder.begin_command(self.chance.choice(self.turns)))
        name = self.chance.choice(SHARED)
        self.folder.save(name, self.changed(self.folder.read(name), self.mark(b"model")))

    def finish_workers(self):
        while self.running:
            self.folder.end(self.running.pop())

    def user_saves(self):
        self.finish_workers()
        self.marks.append(mark := self.mark(b"user"))
        name = self.chance.choice([*SHARED, f"mine{len(self.marks)}"])
        if name in SHARED:
            self.folder.save(name, self.changed(self.folder.read(name), mark))
            was = self.expected[name]
            self.expected[name] = type(was)(was.mode, self.changed(was.data, mark))
        else:
            self.folder.save(name, mark)
            self.expected[name] = self.folder.tree()[name]

    def undo_and_redo(self):
        self.finish_workers()
        if order.next_to_undo(self.folder.turns, "s"):
            before = self.folder.tree()
            self.folder.undo(overwrite=self.crowded and self.chance.random() < 0.5)
            assert (self.folder.redo(), self.folder.tree()) == ({}, before)

    def work(self, *, with_user):
        actions = [self.prompt, self.edit, self.edit, self.write, self.command, self.worker_command]
        actions += [self.user_saves, self.user_saves] if with_user else []
        actions += [self.undo_and_redo] if with_user or not self.crowded else []
        self.prompt()
        for _ in range(25):
            self.chance.choice(actions)()
        self.finish_workers()

    def lost_marks(self):
        found = re.findall(rb"user-\d+-", b" ".join(it.data for it in self.folder.tree().values()))
        return set(self.marks) - set(found)


@pytest.fixture
def start(tmp_path, open_folder):
    repository = lived_in(tmp_path / "project")
    private = {it: it.read_bytes() for it in (repository.path / ".git").rglob("*") if it.is_file()}
    folder = open_folder()
    yield lambda seed, crowded: Day(folder, seed, crowded)
    assert {it: it.read_bytes() for it in (repository.path / ".git").rglob("*") if it.is_file()} == private
    assert folder.warnings == []


@pytest.mark.parametrize("seed", SEEDS)
def test_undoing_everything_leaves_the_start_and_the_users_saves(start, seed):
    day = start(seed, crowded=False)
    day.work(with_user=True)
    folder, end = day.folder, day.folder.tree()
    while order.next_to_undo(folder.turns, "s"):
        assert folder.undo() == {}
    assert folder.tree() == day.expected
    while order.next_to_redo(folder.turns, "s"):
        assert folder.redo() == {}
    assert folder.tree() == end


@pytest.mark.parametrize("seed", SEEDS)
def test_on_the_same_lines_no_save_is_lost(start, seed):
    day = start(seed, crowded=True)
    day.work(with_user=True)
    while order.next_to_undo(day.folder.turns, "s"):
        day.folder.undo()
        assert day.lost_marks() == set()


@pytest.mark.parametrize("seed", SEEDS)
def test_on_the_same_lines_rewinding_gives_the_start(start, seed):
    day = start(seed, crowded=True)
    day.work(with_user=False)
    folder, end = day.folder, day.folder.tree()
    assert (folder.undo(folder.turns), folder.tree()) == ({}, day.expected)
    assert (folder.redo(), folder.tree()) == ({}, end)
