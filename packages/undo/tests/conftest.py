import asyncio
import itertools
import subprocess
import time

import pytest

from piplug.git import Snapshots, read_state
from piplug_undo import order
from piplug_undo.authors import Call
from piplug_undo.copies import Secrets
from piplug_undo.plans import carry_out, make_plan
from piplug_undo.recorder import Recorder
from piplug_undo.settings import Limits
from piplug_undo.store import Origin, Store


class Folder:
    """Drives a history as the hooks and commands do, with no Pi."""

    def __init__(self, path, home, runner, **limits):
        self.path, self.home, self.run = path.resolve(), home, runner.run
        self.path.mkdir(exist_ok=True)
        self.limits, self.warnings, self.keys, self.asked = Limits(**limits), [], itertools.count(), {}
        self.store = Store(home / "history.sqlite", self.limits, Secrets())
        self.recorder = Recorder(self.store, self.open_snapshots, self.warnings.append)

    async def open_snapshots(self):
        limits = {"max_files": self.limits.max_files, "max_file_bytes": self.limits.file_bytes}
        self.snapshots = Snapshots(self.path, self.home / "snapshots", **limits)
        return self.snapshots

    def call(self, turn, session="s", agent=None):
        asked = self.asked.setdefault(turn, time.time())
        return Call(str(next(self.keys)), Origin(self.path, session, turn, turn, asked=asked), agent)

    def begin_write(self, turn, name, **how):
        call = self.call(turn, **how)
        self.run(self.recorder.begin_write(call, [self.path / name]))
        return call

    def begin_command(self, turn, text="", **how):
        call = self.call(turn, **how)
        self.run(self.recorder.begin_command(call, text, self.path))
        return call

    def end(self, call, seconds=1e6, wait=True):
        async def end():
            self.recorder.end_call(call.key, seconds)
            if wait:
                await self.recorder.finish()

        self.run(end())

    def write(self, turn, name, data, **how):
        call = self.begin_write(turn, name, **how)
        self.save(name, data)
        self.end(call)

    def command(self, turn, script, **how):
        call = self.begin_command(turn, script, **how)
        self.sh(script)
        self.end(call)

    def sh(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.path, check=True, capture_output=True)

    def save(self, name, data):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(data)

    def save_later(self, name, data):
        """Files are stamped by a clock that moves in ticks, so wait for the next."""
        now = time.time()
        self.save(name, data)
        while (self.path / name).stat().st_ctime <= now:
            self.save(name, data)

    def read(self, name):
        return (self.path / name).read_bytes()

    def tree(self):
        paths = (it for it in self.path.rglob("*") if ".git" not in it.parts)
        return {it.relative_to(self.path).as_posix(): read_state(it, 10**9) for it in paths}

    @property
    def turns(self):
        self.run(self.recorder.update())
        return [it for it in self.store.turns(self.path) if it.has_changes]

    def plan(self, turns=None):
        return make_plan(self.store, turns or order.next_to_undo(self.turns, "s"))

    def apply(self, plan, overwrite=False, leave=()):
        chosen = {
            it.path for it in plan.doable if (overwrite or not it.conflict) and it.path.name not in leave
        }

        async def apply():
            async with self.recorder.paused(it.path for it in plan.steps):
                return carry_out(self.store, plan, chosen, "s")

        return {path.name: reason for path, reason in self.run(apply()).items()}

    def undo(self, turns=None, **how):
        return self.apply(self.plan(turns), **how)

    def redo(self, **how):
        return self.apply(make_plan(self.store, order.next_to_redo(self.turns, "s")), **how)


@pytest.fixture
def open_folder(tmp_path):
    opened = []
    with asyncio.Runner() as runner:

        def open_one(name="project", **limits):
            opened.append(Folder(tmp_path / name, tmp_path / "undo", runner, **limits))
            return opened[-1]

        yield open_one
        for folder in opened:
            runner.run(folder.recorder.close())


@pytest.fixture
def folder(open_folder):
    folder = open_folder()
    folder.save("a", b"old")
    folder.save("text", b"".join(b"line %d\n" % it for it in range(30)))
    return folder
