"""The terminal itself: its clipboard, notifications and keyboard, and other programs in it."""

import os
from collections.abc import Mapping
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._base.text import plain
from piplug._base.threads import methods_wait_in_def
from piplug._session.ui.alerts import AlertProtocol, alert_sequence
from piplug._wire import protocol
from piplug._wire.protocol import write_escape
from piplug.views._display import UsesDisplay


@methods_wait_in_def
class Terminal(UsesDisplay):
    async def alert(self, title: str, body: str, protocol: AlertProtocol = "osc777") -> None:
        """Ask the terminal for a desktop notification. Outside the terminal, nothing is written."""
        sequence = alert_sequence(title, body, protocol, tmux=bool(os.environ.get("TMUX")))
        await self._connection.call(write_escape, sequence=sequence)

    async def copy(self, text: str) -> None:
        """Put it on the clipboard. Outside the terminal, or with no clipboard, it raises `PiError`."""
        await self._connection.call(protocol.copy, text=plain(text))

    async def wait_for_key(self) -> None:
        """Return at the next key press or paste, which Pi still gets. Outside the terminal, never."""
        await self._connection.call(protocol.wait_for_key)

    async def run_in_terminal(
        self,
        program: str | Path,
        *args: str | Path,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> int:
        """Hand the terminal to a program until it ends, and return its exit code: 128 + n after signal n.

        `env` adds to Pi's variables. No gate sees it, so it is for the user's commands and not a model's.
        Cancelling ends the program. Outside the terminal it raises `PluginError`.
        """
        if not self._display.in_terminal:
            raise PluginError(f"{program} needs a terminal, and Pi is not running in one.")
        return await self._connection.call(
            protocol.run_in_terminal,
            program=str(program),
            args=list(map(str, args)),
            cwd=self._connection.facts.cwd / (cwd or ""),
            env=dict(env or {}),
        )
