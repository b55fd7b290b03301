"""Recording what calls change.

A call that names its files, as `edit` and `write` do, has them read before and after it. Any other call that
may write is a command here. It waits for a snapshot of the project, and another follows in the background.
"""

import asyncio
import math
import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from piplug import PluginError
from piplug.git import (
    Difference,
    FileState,
    GitMissingError,
    Snapshot,
    SnapshotLimitError,
    Snapshots,
    looks_secret,
    read_state,
)
from piplug_undo import authors, operands
from piplug_undo.authors import Call, Command
from piplug_undo.store import Fact, Origin, Store

_SECONDS_FOR_ANOTHER_TURNS_EDIT = 1
_SECONDS_FOR_AN_EVENT_TO_ARRIVE = 1
_STAGES = re.compile(r"\bgit\b[^\n;|&]*\s(add|mv|rm|reset|restore|checkout|stash|apply)\b")


@dataclass
class _Write:
    """A path with open calls. It is read only when none is running, as one may have half written it."""

    before: FileState
    calls: dict[str, Call]
    secret: bool
    ran: list[Origin] = field(default_factory=list)


class Recorder:
    def __init__(
        self,
        store: Store,
        open_snapshots: Callable[[], Awaitable[Snapshots]],
        warn: Callable[[str], None],
        after_recording: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._store = store
        self._open_snapshots = open_snapshots
        self._warn = warn
        self._after_recording = after_recording
        self._turn = asyncio.Condition()
        self._tasks: set[asyncio.Task[None]] = set()
        self._writes: dict[Path, _Write] = {}
        self._open: dict[str, list[Path]] = {}
        self._commands: dict[str, Command] = {}
        # What is known of these paths is newer than the last snapshot, or is in none.
        self._known: dict[Path, FileState] = {}
        self._latest: Origin | None = None
        self._snapshots: Snapshots | None = None
        self._last: Snapshot | None = None
        self._opening = asyncio.Lock()
        self._copying: asyncio.Task[None] | None = None
        self._unhurried: asyncio.Task[Snapshot] | None = None
        self._can_snapshot = store.limits.max_files > 0
        self._has_looked_back = False

    @property
    def open_calls(self) -> list[str]:
        return [*self._open, *(key for key, it in self._commands.items() if it.ended == math.inf)]

    # Calls

    async def begin_write(self, call: Call, paths: Sequence[Path], *, secret: bool = False) -> None:
        def is_free() -> bool:
            open_calls = (
                it for path in paths if path in self._writes for it in self._writes[path].calls.values()
            )
            return all(it.origin == call.origin for it in open_calls)

        async with self._turn:
            await self._look_back()
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_FOR_ANOTHER_TURNS_EDIT):
                    await self._turn.wait_for(is_free)
            self._begin(call)
            folders = {it for path in paths for it in path.parents if not os.path.lexists(it)}
            opened = self._open.setdefault(call.key, [])
            for path in {*folders, *paths}:
                if path not in self._writes:
                    now = self._read(path)
                    await self._catch_up(path, now, call)
                    self._writes[path] = _Write(now, {}, secret)
                self._writes[path].calls[call.key] = call
                opened.append(path)

    def copy_ahead(self) -> None:
        """A project's first snapshot copies every file. Commands often follow edits, which begin it."""

        async def copy() -> None:
            with suppress(PluginError, OSError):  # the first command will meet the same, and report it
                if not (snapshots := await self._opened()).last:
                    await snapshots.record()

        if self._can_snapshot and not (self._copying or self._snapshots):
            self._copying = asyncio.create_task(copy())

    def end_write(self, key: str, *, ran: bool = True) -> None:
        """Also after a failure: a write that is aborted or runs out of space has changed the file."""
        if paths := self._open.pop(key, None):
            self._start(self._close_write(key, {path: self._read(path) for path in paths}, ran))

    async def begin_command(self, call: Call, text: str, cwd: Path | None = None) -> None:
        """`cwd` is where it runs, if `text` is for a shell."""
        self._begin(call)
        command = self._commands[call.key] = Command(call, text)
        if self._unhurried:
            self._unhurried.cancel()  # it began too early to serve this call, and this call's serves both
        await asyncio.shield(self._start(self._before(command, time.time(), cwd)))

    def end_call(self, key: str, seconds: float | None) -> None:
        """`seconds` is how long it ran, or None if a gate refused it."""
        self.end_write(key, ran=seconds is not None)
        if (command := self._commands.get(key)) is None or command.ended != math.inf:
            return
        if seconds is None:
            del self._commands[key]
        else:
            command.ended = time.time()
            # A later gate may have kept it waiting, while the user went on working.
            command.began = max(command.began, command.ended - seconds - _SECONDS_FOR_AN_EVENT_TO_ARRIVE)
        self._start(self._after())

    async def note_job(self, origin: Origin) -> None:
        async with self._turn:
            await self._write(lambda: self._store.note(origin, "jobs"))

    async def finish(self) -> None:
        """Wait until all that has ended so far is in the history."""
        for _ in range(2):  # a call's snapshot may hand an ended command on to another
            if self._tasks:
                await asyncio.wait(self._tasks)

    async def update(self) -> None:
        """Like `finish`, and also record what commands that are still running have changed so far."""
        await self.finish()
        async with self._turn:
            await self._look_back()
            if self._running():
                await self._snapshot()

    @asynccontextmanager
    async def paused(self, paths: Iterable[Path] = ()) -> AsyncIterator[None]:
        """No call begins meanwhile, and no running command is taken to have changed `paths`."""
        async with self._turn:
            try:
                yield
            finally:
                if self._commands:
                    self._known |= {path: self._read(path) for path in paths}

    async def close(self) -> None:
        """Let go of the snapshots. The next command opens them again."""
        for key in self.open_calls:
            self.end_call(key, math.inf)
        await self.finish()
        async with self._turn, self._opening:
            if self._copying:
                self._copying.cancel()
            if self._snapshots:
                await self._snapshots.close()
            self._snapshots = self._last = None
            self._known.clear()

    def _begin(self, call: Call) -> None:
        if call.origin != self._latest and not self._commands:
            self._known.clear()
        self._latest = call.origin
        # The user may have saved these files while this call's gates asked about it.
        for path, write in self._writes.items():
            if not write.ran and all(_waits_with(it, call) for it in write.calls.values()):
                write.before = self._read(path)

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                await work
                if self._after_recording:
                    await self._after_recording()
            except (PluginError, OSError) as error:
                self._warn(f"a change was not recorded, and cannot be undone. {error}")

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _read(self, path: Path) -> FileState:
        return read_state(path, self._store.limits.file_bytes)

    async def _write(self, action: Callable[[], object]) -> None:
        def write() -> None:
            with self._store.transaction():
                action()

        await asyncio.to_thread(write)

    # Calls that name their files

    async def _close_write(self, key: str, states: dict[Path, FileState], ran: bool) -> None:
        async with self._turn:
            closed: list[tuple[_Write, Difference]] = []
            for path, after in sorted(states.items()):
                write = self._writes[path]
                origin = write.calls.pop(key).origin
                write.ran += [origin] if ran else []
                if not write.calls:
                    del self._writes[path]
                    self._known[path] = after if write.ran else write.before
                    if write.ran and write.before != after:
                        closed.append((write, Difference(path, write.before, after)))
            self._turn.notify_all()

            def record() -> None:
                for write, difference in closed:
                    doubt = "another turn changed it at the same time" if len(set(write.ran)) > 1 else ""
                    self._store.record(write.ran[-1], difference, doubt=doubt, secret=write.secret)

            if closed:
                await self._write(record)

    async def _catch_up(self, path: Path, now: FileState, call: Call) -> None:
        """A command that is still running may have changed the file since the last snapshot."""
        if (commands := self._running(call)) and self._snapshots and self._last:
            known = self._known.get(path) or await self._snapshots.read(self._last, path)
            if known and known != now:
                await self._attribute(_once([Difference(path, known, now)]), commands, self._last.time)

    # Commands

    def _running(self, checked: Call | None = None) -> list[Command]:
        """Those that have run since the last snapshot, in the order in which they began."""
        begun = (it for it in self._commands.values() if it.began != math.inf)
        running = (it for it in begun if it.ended != math.inf or not _waits_with(it.call, checked))
        return sorted(running, key=lambda it: it.began)

    def _has_ended_commands(self) -> bool:
        return any(it.ended != math.inf for it in self._commands.values())

    async def _before(self, command: Command, asked: float, cwd: Path | None) -> None:
        async with self._turn:
            try:
                await self._look_back()
                if not self._last or self._last.time < asked:
                    await self._snapshot(command.call)
                if self._last:
                    await self._read_ignored(command.text, cwd)
                    command.began = time.time()
                    await self._note_running()
                else:
                    await self._note([command], "shell")
            finally:
                if command.began == math.inf:
                    self._commands.pop(command.call.key, None)
                if self._last and self._has_ended_commands():
                    self._start(self._after())

    async def _read_ignored(self, text: str, cwd: Path | None) -> None:
        if not (cwd and self._snapshots and self._last and operands.may_touch(text)):
            return
        ignored = operands.Ignored(self._snapshots.folder, self._last.ignored)

        def read() -> dict[Path, FileState]:
            return {path: self._read(path) for path in ignored.touched_by(text, cwd)}

        found = await asyncio.to_thread(read)
        self._known = {path: it for path, it in found.items() if path not in self._writes} | self._known

    async def _after(self) -> None:
        async with self._turn:
            if not self._has_ended_commands():
                await self._note_running()
            elif all(it.began != math.inf for it in self._commands.values()):  # else a call's own is next
                await self._snapshot(hurried=False)
            if self._snapshots and not self._commands:
                await self._snapshots.tidy()

    async def _opened(self) -> Snapshots:
        async with self._opening:
            self._snapshots = self._snapshots or await self._open_snapshots()
            return self._snapshots

    async def _snapshot(self, checked: Call | None = None, *, hurried: bool = True) -> None:
        if not self._can_snapshot:
            return
        try:
            snapshots = await self._opened()
            recording = asyncio.create_task(snapshots.record())
            self._unhurried = None if hurried else recording
            await asyncio.wait([recording])
            if not recording.cancelled():
                await self._take_in(snapshots, recording.result(), self._running(checked))
        except (PluginError, OSError) as error:
            self._can_snapshot = not isinstance(error, SnapshotLimitError | GitMissingError)
            self._warn(_explain(error))
            lost, self._last = self._running(), None
            for command in lost:
                del self._commands[command.call.key]
            await self._note(lost, "shell")
            await self._note_running()

    async def _take_in(self, snapshots: Snapshots, new: Snapshot, commands: list[Command]) -> None:
        known, old = self._known, self._last
        self._known = {path: known[path] if path in self._writes else self._read(path) for path in known}

        async def differences(old: Snapshot) -> AsyncIterator[list[Difference]]:
            yield [
                Difference(path, it, self._known[path])
                for path, it in known.items()
                if it != self._known[path]
            ]
            async for batch in snapshots.compare(old, new):
                yield [it for it in batch if it.path not in known and it.path not in self._writes]

        if old and commands:
            await self._attribute(differences(old), commands, old.time)
            await self._note(commands if old.refs != new.refs else [], "commits")
            await self._note([it for it in commands if _STAGES.search(it.text)], "staged")
        self._last = new
        if done := [key for key, it in self._commands.items() if it.ended <= new.time]:
            for key in done:
                del self._commands[key]
            await self._note_running()

    async def _attribute(
        self, batches: AsyncIterator[list[Difference]], commands: list[Command], since: float
    ) -> None:
        replaced: set[int] = set()
        secrets: set[bytes] = set()
        older: list[tuple[Origin, Path, int]] = []

        def record(batch: list[Difference]) -> None:
            statuses, now = [_status(it) for it in batch], time.time()
            # A secret stays one under another name.
            secrets.update(it.before.data for it in batch if it.before.data and looks_secret(it.path))
            for difference, status in zip(batch, statuses, strict=True):
                path, before, after = difference.path, difference.before, difference.after
                replaced.add(hash(before.data))
                if found := authors.find_author(path.name, status and status.st_ctime, commands, since, now):
                    command, doubt = found
                    secret = after.data in secrets
                    self._store.record(
                        command.call.origin, difference, doubt=doubt, secret=secret, since=since
                    )
                    if status and after.data and authors.is_older(status.st_mtime, command):
                        older.append((command.call.origin, path, hash(after.data)))

        def note_arrivals() -> None:
            """Bytes that no recorded file gave up came from an ignored one, or from outside the project."""
            for origin, path, content in older:
                if content not in replaced:
                    self._store.note_doubt(origin, path, authors.MOVED_IN)

        async for batch in batches:
            if batch:
                await self._write(lambda: record(batch))  # noqa: B023 (it runs at once)
        if older:
            await self._write(note_arrivals)

    async def _note(self, commands: list[Command], fact: Fact) -> None:
        for origin in {it.call.origin for it in commands}:
            await self._write(lambda: self._store.note(origin, fact))  # noqa: B023 (it runs at once)

    async def _note_running(self) -> None:
        if snapshots := self._snapshots:
            origins = {it.call.origin for it in self._running()}
            await self._write(lambda: self._store.note_running(snapshots.id, origins))

    async def _look_back(self) -> None:
        """Record what a command changed whose Pi ended first. Its snapshots have stayed as they were."""
        if self._has_looked_back or not self._can_snapshot:
            return
        self._has_looked_back = True
        with self._store.transaction(writes=False):
            running = self._store.running()
        if not running:
            return
        with suppress(SnapshotLimitError, GitMissingError):
            snapshots = await self._opened()
            cut_off = [origin for name, origin in running if name == snapshots.id]
            for number, origin in enumerate(cut_off):
                call = Call(f"cut off {number}", origin)
                self._commands[call.key] = Command(call, "", 0, time.time(), authors.CUT_OFF)
            if cut_off:
                self._last = snapshots.last
                await self._note([] if self._last else self._running(), "shell")
                await self._snapshot()


def _waits_with(call: Call, checked: Call | None) -> bool:
    return checked is not None and checked.agent is not None and call.agent == checked.agent


def _status(difference: Difference) -> os.stat_result | None:
    with suppress(OSError):
        return difference.path.lstat() if difference.after.exists else None
    return None


async def _once(batch: list[Difference]) -> AsyncIterator[list[Difference]]:
    yield batch


def _explain(error: Exception) -> str:
    if isinstance(error, GitMissingError):
        return "only edit and write are covered, and not shell commands, because git is not installed."
    if isinstance(error, SnapshotLimitError):
        return f"in this folder only edit and write are covered, and not shell commands, because {error}."
    return f"what a command changed was not recorded, and cannot be undone. {error}"
