"""One session's way of making shell commands read-only."""

import asyncio
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from piplug._base.errors import PluginError
from piplug._session.session import Session
from piplug.readonly._options import MechanismName, Options
from piplug.readonly._shell import command_prefix

if TYPE_CHECKING:
    from piplug.readonly._refusals import Refusals
    from piplug.readonly._sandboxes import Sandbox
    from piplug.readonly._scratch import Scratch


class Confinement:
    def __init__(self) -> None:
        self._scratch: Scratch | None = None
        self._sandboxes: dict[tuple[MechanismName, Options], Sandbox] = {}
        self._lists: dict[str, Path] = {}

    def rewrite(self, pi: Session, call_id: str, command: str, name: MechanismName, options: Options) -> str:
        """What to run in place of `command`. Raises PluginError to refuse it."""
        prefix = command_prefix(pi.setup)
        if name == "allowlist":
            from piplug.readonly._allowlist import checked

            return checked(command)
        try:
            sandbox = self._sandbox(pi, name, options)
        except OSError as error:
            raise PluginError(f"The command's scratch folder cannot be made: {error}.") from error
        assert self._scratch
        if call_id not in self._lists or self._lists[call_id].parent != self._scratch.lists:
            self._lists[call_id] = self._scratch.lists / uuid.uuid4().hex
        return sandbox.wrap(command, prefix, str(self._lists[call_id]))

    def take_refusals(self, pi: Session, call_id: str) -> "Refusals | None":
        """What was refused to the commands that were rewritten for this call. None if none of them ran."""
        from piplug.readonly._refusals import Refusals

        if (path := self._lists.pop(call_id, None)) is None:
            return None
        try:
            listed = path.read_bytes()
            path.unlink()
        except OSError:
            return None
        return Refusals.parse(listed, pi.cwd.resolve())

    def _sandbox(self, pi: Session, name: MechanismName, options: Options) -> "Sandbox":
        from piplug.readonly._sandboxes import build
        from piplug.readonly._scratch import Scratch

        # Some systems clear old temporary files under a long session.
        if self._scratch is None or not self._scratch.is_intact():
            self._scratch = Scratch()
            self._sandboxes.clear()
            pi.start_task(_tend(self._scratch))
        if (name, options) not in self._sandboxes:
            self._sandboxes[name, options] = build(name, options, self._scratch)
        return self._sandboxes[name, options]


async def _tend(scratch: "Scratch") -> None:
    """A task and not a shutdown hook, which every session would wait for."""
    from piplug.readonly._scratch import remove_abandoned

    try:
        await asyncio.to_thread(remove_abandoned)
        await asyncio.Event().wait()
    finally:
        await asyncio.to_thread(scratch.close)
