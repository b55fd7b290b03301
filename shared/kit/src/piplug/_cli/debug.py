"""`piplug debug`: the terminal for a plugin that has stopped at `breakpoint()`."""

import json
import socket
from contextlib import suppress
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._base.text import plain
from piplug._host.debugger import invitations


def debug(agent: Path, host: str | None) -> None:
    waiting = sorted(invitations(agent).glob(host or "[0-9]*"), key=lambda path: -path.stat().st_mtime)
    for invitation in waiting:
        port, key = json.loads(invitation.read_bytes())
        try:
            connection = socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:  # its Pi was killed
            invitation.unlink(missing_ok=True)
        else:
            return _converse(connection, key)
    raise PluginError("No plugin is waiting at a breakpoint. Put `breakpoint()` in a handler, and run that.")


def _converse(connection: socket.socket, key: str) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401 (gives `input` its editing keys and history)
    with connection, connection.makefile("rw", encoding="utf-8") as host, suppress(EOFError, ConnectionError):
        print(key, file=host, flush=True)
        print("\nA plugin has stopped. `c` lets it run on, and `h` lists pdb's commands.")
        for line in host:
            said, newline, prompt = plain(json.loads(line)).rpartition("\n")
            print(said, end=newline)
            print(input(prompt), file=host, flush=True)
