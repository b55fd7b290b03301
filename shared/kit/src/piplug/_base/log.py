"""The host's log: each line that Python writes there gets the time and the plugin's name."""

import io
import sys
import threading
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path

from piplug._base.paths import agent_dir, own_dir

running_plugin = ContextVar("running_plugin", default="piplug")
"""Whose code this task or thread is running."""

LINE_START = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} \[(?P<plugin>.*?)\] "


def log_path(agent: Path) -> Path:
    return own_dir(agent) / "host.log"


class StampedLines(io.TextIOWrapper):
    """A real text file, so that `fileno` and `buffer` work for the libraries that ask for them."""

    def __init__(self, descriptor: int) -> None:
        file = io.BufferedWriter(io.FileIO(descriptor, "w", closefd=False))
        super().__init__(file, encoding="utf-8", errors="backslashreplace", line_buffering=True)
        self._lock = threading.RLock()
        self._unfinished_by: str | None = None

    def write(self, text: str) -> int:
        plugin = running_plugin.get()
        stamp = f"{datetime.now().astimezone().isoformat(' ', 'milliseconds')[:23]} [{plugin}] "
        *lines, rest = text.split("\n")
        with self._lock:
            parts = ["\n"] if self._unfinished_by not in (None, plugin) else []
            for line in filter(None, [*(f"{line}\n" for line in lines), rest]):
                parts += [line] if self._unfinished_by == plugin else [stamp, line]
                self._unfinished_by = None if line.endswith("\n") else plugin
            if text:
                super().write("".join(parts))
        return len(text)


def pointer_to_log() -> str:
    """What to add to an error whose traceback was just printed. Outside the host, the user has seen it."""
    if not isinstance(sys.stderr, StampedLines):
        return ""
    return f" The traceback is in {log_path(agent_dir())} (`piplug logs`)."
