"""`piplug logs`: the end of the host's log, and then what is added to it."""

import re
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from piplug._base.log import LINE_START
from piplug._base.text import plain
from piplug._host.discovery import short_name

_INTERVAL = 0.1


class _Reader:
    """Gives each whole line once. The log may not exist yet, and Pi empties it when it is large."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._beginning = b""

    def new_lines(self) -> Iterator[str]:
        try:
            file = self._path.open("rb")
        except FileNotFoundError:
            return
        with file:
            beginning = file.read(100)
            if not beginning.startswith(self._beginning):
                self._offset = 0
            self._beginning = beginning
            file.seek(self._offset)
            for line in file:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    yield plain(line[:-1].decode("utf-8", "replace"))


def _written_by(plugin: str | None, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        stamp = re.match(LINE_START, line)
        if plugin is None or (stamp and short_name(stamp["plugin"]) == short_name(plugin)):
            yield line


def logs(path: Path, plugin: str | None, *, count: int, follow: bool) -> None:
    reader = _Reader(path)
    lines: Iterable[str] = deque(_written_by(plugin, reader.new_lines()), max(count, 0))
    if follow:
        print(f"Following {path}. Ctrl+C stops.", file=sys.stderr)
    elif not lines:
        print(f"{path} has no lines{f' from {plugin}' if plugin else ''}.", file=sys.stderr)
    while True:
        for line in lines:
            print(line, flush=True)
        if not follow:
            return
        time.sleep(_INTERVAL)
        lines = _written_by(plugin, reader.new_lines())
