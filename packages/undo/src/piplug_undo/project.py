"""One session's way into the history: its store, its recorder, and which turn each call belongs to."""

import asyncio
import base64
import json
import math
import os
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from piplug import Memory, PiError, Prompt, Session, ToolCall, one_line
from piplug.agents import Child, children
from piplug.events import ToolEvent
from piplug.git import (
    GitError,
    Snapshots,
    erase_snapshots,
    looks_secret,
    repository_root,
    run_git,
    trim_snapshots,
)
from piplug.paths import resolve_path
from piplug.readonly import as_written, only_reads
from piplug_undo.authors import Call
from piplug_undo.copies import Secrets
from piplug_undo.recorder import Recorder
from piplug_undo.records import Announced, HeldSecrets
from piplug_undo.settings import Limits
from piplug_undo.store import Origin, Store, Turn

_PROMPT_LENGTH = 100
_SECONDS_UNEXPLAINED = 1
_LEADER = "leader"


class Project:
    def __init__(self, pi: Session, limits: Limits, held: HeldSecrets, memory: Memory[HeldSecrets]) -> None:
        self._pi = pi
        self.folder = pi.cwd.resolve()
        self.is_rewinding = False
        self._limits = limits
        self._top = next((it for it in self.folder.parents if (it / ".git").exists()), None)
        self._home = pi.setup.agent_dir / "undo"
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._secrets = Secrets(copies={name: base64.b64decode(it) for name, it in held.copies.items()})
        self._secrets.key = bytes.fromhex(held.key) or self._secrets.key
        self._held, self._memory = set(held.copies), memory
        self._workers: dict[tuple[str, float], Origin] = {}
        self.store = Store(self._home / "history.sqlite" if pi.file else None, limits, self._secrets)
        self.recorder = Recorder(
            self.store, self._open_snapshots, lambda text: pi.setup.warn(f"undo: {text}"), self.hold_secrets
        )

    # Calls

    async def begin(self, pi: Session, event: ToolCall) -> None:
        self.end_orphans()
        is_models = event.source == "model" and not event.parent_tool_call_id
        key, agent = self.key_of(pi, event), _agent(pi) if is_models else None
        if event.tool_name in ("edit", "write"):
            named = resolve_path(str(event.input.get("path")), pi.cwd, existing=event.tool_name == "edit")
            if self._covers(pi, path := Path(os.path.realpath(named))):
                call = Call(key, await self._origin(pi.child), agent)
                await self.recorder.begin_write(call, [path], secret=looks_secret(named))
                if self._pi.has_ui and self._pi.file:  # otherwise the copy would only delay the exit
                    self.recorder.copy_ahead()
            return
        text = str(event.input.get("command") or json.dumps(event.input))
        if self._covers(pi, pi.cwd.resolve()) or str(self.folder) in text.replace(str(pi.cwd), ""):
            call = Call(key, await self._origin(pi.child), agent)
            explaining = self._pi.start_task(self._explain_wait())
            try:
                await self.recorder.begin_command(call, text, pi.cwd.resolve())
            finally:
                explaining.cancel()

    async def _explain_wait(self) -> None:
        await asyncio.sleep(_SECONDS_UNEXPLAINED)
        try:
            await self._pi.ui.status("undo: taking a snapshot…")
            await asyncio.Event().wait()
        finally:
            with suppress(PiError):  # the session may be what ended
                await self._pi.ui.status(None)

    async def begin_announced(self, pi: Session, change: Announced) -> None:
        key, paths = change.id, change.paths
        origin = await self._origin(pi.child)
        call = Call(
            key, origin if change.by_model else replace(origin, prompt=_label(change.title), step=key)
        )
        if not paths:
            await self.recorder.begin_command(call, "")
        elif covered := [it for path in paths if self._covers(pi, it := path.parent.resolve() / path.name)]:
            await self.recorder.begin_write(call, covered)

    async def note_job(self, pi: Session) -> None:
        if self._covers(pi, pi.cwd.resolve()):
            await self.recorder.note_job(await self._origin(pi.child))

    @staticmethod
    def key_of(pi: Session, event: ToolEvent) -> str:
        """Some providers number their calls, so a child's id may be the same as its leader's."""
        return f"{_agent(pi)} {event.tool_call_id}"

    def end_orphans(self) -> None:
        """A worker that was closed in the middle of a call may never report its end."""
        agents = {_LEADER, *(it.id for it in children(self._pi))}
        for key in self.recorder.open_calls:
            if " " in key and key.partition(" ")[0] not in agents:
                self.recorder.end_call(key, math.inf)

    def _covers(self, pi: Session, path: Path) -> bool:
        """A child in a folder or a worktree of its own is left out, until it reaches into the leader's."""
        if not pi.is_child or (own := pi.cwd.resolve()) == self.folder:
            return True
        between = [it for it in (own, *own.parents) if self.folder in it.parents]
        in_worktree = any(path.is_relative_to(it) and _is_worktree(it) for it in between)
        return path.is_relative_to(self.folder) and not in_worktree

    async def _origin(self, worker: Child | None) -> Origin:
        if worker and (worker.id, worker.asked_at) in self._workers:
            return self._workers[worker.id, worker.asked_at]
        found = await self._pi.prompts(last=1, until=worker.asked_at if worker else None)
        message, text = (found[0].id, found[0].text) if found else ("", "")
        origin = Origin(self.folder, self._pi.id, message, _label(text), asked=time.time())
        if worker:
            origin = self._workers[worker.id, worker.asked_at] = replace(origin, asked=worker.asked_at)
        return origin

    # The history

    async def turns(self) -> list[Turn]:
        """With all that has happened so far. The next to undo comes first."""
        self.end_orphans()
        await self.recorder.update()
        with self.store.transaction(writes=False):
            return self.store.turns(self.folder)

    def files(self, turns: list[Turn]) -> list[str]:
        with self.store.transaction(writes=False):
            return list(
                dict.fromkeys(self.name(path) for turn in turns for path in self.store.files(turn.id))
            )

    def name(self, path: Path) -> str:
        is_near = path.is_relative_to(self.folder) or (self._top and path.is_relative_to(self._top))
        return os.path.relpath(path, self.folder) if is_near else str(path)

    def busy_workers(self) -> list[str]:
        """Those that are running, and can write in this folder."""
        running = [
            it for it in children(self._pi) if it.is_running and self._covers(it.session, it.cwd.resolve())
        ]
        has_written = {id for id, _ in self._workers}
        return [it.name for it in running if it.id in has_written or {"edit", "write"} & set(it.tools)]

    async def forget(self) -> bool:
        """False if another Pi has this project's snapshots open, and so they stay."""
        await self.recorder.close()
        root = await self._root()
        for digest in await asyncio.to_thread(self.store.forget, root):
            self._secrets.copies.pop(digest, None)
        await self.hold_secrets()
        return await asyncio.to_thread(erase_snapshots, root, self._snapshot_store())

    async def close(self) -> None:
        await self.recorder.close()
        if self._scratch:
            self._scratch.cleanup()

    async def hold_secrets(self) -> None:
        """Pi's process keeps them, so that they outlast /reload and /new."""
        if self._held != (copies := dict(self._secrets.copies)).keys():
            encoded = {name: base64.b64encode(it).decode() for name, it in copies.items()}
            self._held = set(copies)
            await self._memory.set(self._pi, HeldSecrets(key=self._secrets.key.hex(), copies=encoded))

    # Snapshots

    async def _root(self) -> Path:
        """The top of the repository, unless that is a home folder's or it ignores this folder."""
        with suppress(GitError):
            root = await repository_root(self.folder)
            if root and root != self.folder and not Path.home().resolve().is_relative_to(root):
                ignored = await run_git(root, "check-ignore", "--quiet", self.folder, ok=(0, 1))
                return root if ignored.code else self.folder
        return self.folder

    def _snapshot_store(self) -> Path:
        if self._pi.file:
            return self._home / "snapshots"
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="piplug-undo-")
        return Path(self._scratch.name)

    async def _open_snapshots(self) -> Snapshots:
        pi, limits, store = self._pi, self._limits, self._snapshot_store()
        sessions = [pi.file, pi.file.with_suffix(".team")] if pi.file else []
        snapshots = Snapshots(
            await self._root(),
            store,
            skip=[pi.setup.agent_dir, *sessions],
            max_files=limits.max_files,
            max_bytes=limits.snapshot_bytes,
            max_file_bytes=limits.file_bytes,
        )
        trim = asyncio.to_thread(trim_snapshots, store, max_bytes=limits.snapshot_bytes, days=limits.days)
        pi.start_task(trim)
        return snapshots


async def may_write(pi: Session, call: ToolCall) -> bool:
    if call.source == "refusal":
        return False
    if call.tool_name in ("edit", "write"):
        return True
    is_confined = call.tool_name == "bash" and as_written(call) != call.input.get("command")
    return not (is_confined or await only_reads(pi, call))


def prompt_ids(prompts: list[Prompt]) -> set[str]:
    return {it.id for it in prompts}


def _agent(pi: Session) -> str:
    return pi.child.id if pi.child else _LEADER


def _is_worktree(folder: Path) -> bool:
    """A submodule has such a file too, but it leads to `modules`."""
    with suppress(OSError):
        return b"/worktrees/" in (folder / ".git").read_bytes()
    return False


def _label(text: str) -> str:
    return one_line(text)[:_PROMPT_LENGTH].encode(errors="replace").decode()
