"""`breakpoint()` in a plugin. The host has no terminal, so pdb talks to `piplug debug` over a local socket.

Each line from here is JSON: what pdb has printed, ending in its prompt. Each line back is a command.
"""

import hmac
import io
import json
import os
import pdb
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import IO, Any

from piplug._base.files import replace_file
from piplug._base.log import running_plugin
from piplug._base.paths import own_command, own_dir
from piplug._wire import protocol
from piplug._wire.connection import Connection

PATIENCE = 120
# After a step, so that the terminal goes back to Pi when the code runs on or waits for a dialog.
_LINGER = 0.5
_stopped = threading.RLock()


def invitations(agent: Path) -> Path:
    """Holds one file for each host that waits for `piplug debug`. Only its owner can read the key in it."""
    return own_dir(agent) / "breakpoints"


class _Console(io.StringIO):
    """pdb's input and output."""

    peer: IO[str] | None = None

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        said = self.getvalue()
        self.seek(0)
        self.truncate()
        with suppress(OSError):
            if self.peer:
                print(json.dumps(said), file=self.peer, flush=True)
                return self.peer.readline()
        return ""

    def hang_up(self) -> None:
        peer, self.peer = self.peer, None
        with suppress(OSError):
            if peer:
                peer.close()


class _Debugger(pdb.Pdb):
    def __init__(self, attach: Callable[[FrameType], IO[str] | None]) -> None:
        self._console = _Console()
        self._attach = attach
        self._leaving: threading.Timer | None = None
        # No .pdbrc: the working directory may be a project that is not trusted.
        super().__init__(stdin=self._console, stdout=self._console, nosigint=True, readrc=False)

    def interaction(self, frame: Any, traceback: Any) -> None:
        with _stopped:
            if self._leaving:
                self._leaving.cancel()
                self._leaving.join()
            self._console.peer = self._console.peer or self._attach(frame)
            try:
                super().interaction(frame, traceback)
            finally:
                self._leaving = threading.Timer(_LINGER, self._console.hang_up)
                self._leaving.start()

    def do_EOF(self, arg: str) -> bool | None:
        """Let the plugin run on."""
        self.clear_all_breaks()
        return self.do_continue(arg)


def _attach(connection: Connection, frame: FrameType) -> IO[str] | None:
    """Hand Pi's terminal to `piplug debug` or, with no terminal, tell the user to run it."""
    invitation, key = invitations(connection.setup.agent_dir) / str(os.getpid()), secrets.token_hex()
    post, session = connection.channel.post, connection.number
    with socket.create_server(("127.0.0.1", 0)) as server:
        replace_file(invitation, json.dumps([server.getsockname()[1], key]), private=True)
        if connection.facts.mode == "tui":
            args = ["-P", "-E", "-m", "piplug", "debug", invitation.name]
            cwd = connection.facts.cwd
            post(session, protocol.run_in_terminal, program=sys.executable, args=args, cwd=cwd, env={})
        else:
            text = (
                f"{running_plugin.get()} has stopped at {Path(frame.f_code.co_filename).name}, line "
                f"{frame.f_lineno}. Run `{own_command()} debug` in a terminal, or it goes on in {PATIENCE} s."
            )
            post(session, protocol.notify, text=text, level="warning")
        try:
            return _accept(server, key)
        finally:
            invitation.unlink(missing_ok=True)


def _accept(server: socket.socket, key: str) -> IO[str] | None:
    """Any local program can connect, so the first line must be the key."""
    deadline = time.monotonic() + PATIENCE
    while (left := deadline - time.monotonic()) > 0:
        server.settimeout(left)
        with suppress(OSError), server.accept()[0] as client:
            client.settimeout(5)
            peer = client.makefile("rw", encoding="utf-8", errors="replace")
            if hmac.compare_digest(peer.readline(len(key) + 1).strip().encode(), key.encode()):
                client.settimeout(None)
                return peer
            peer.close()
    return None


def stop_at(frame: FrameType, connection: Connection) -> None:
    _Debugger(lambda where: _attach(connection, where)).set_trace(frame)
