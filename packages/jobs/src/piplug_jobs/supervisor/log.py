"""A job's log on disk. When the file is full it replaces the one before it, so two hold the newest output."""

import os
from contextlib import suppress
from pathlib import Path


class Log:
    def __init__(self, path: Path, max_bytes: int) -> None:
        self.path = path
        self.size = 0
        """All that was ever added. Positions count from there."""
        self._older = path.with_suffix(".old")
        self._file_bytes = max_bytes // 2
        self._start = self._older_start = 0
        self._file = self._open()

    def _open(self) -> int:
        return os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)

    def add(self, text: str) -> None:
        if not (data := text.encode()):
            return
        with suppress(OSError):  # a full disk loses output, and not the job
            if self.size - self._start + len(data) > self._file_bytes:
                self._rotate()
            self.size += os.pwrite(self._file, data, self.size - self._start)

    def _rotate(self) -> None:
        os.ftruncate(self._file, self.size - self._start)
        self.path.replace(self._older)
        full, self._file = self._file, self._open()
        os.close(full)
        self._older_start, self._start = self._start, self.size

    def show(self, lines: list[str]) -> None:
        """End the file with lines that may still change, for whoever reads it. `add` overwrites them."""
        with suppress(OSError):
            os.ftruncate(self._file, self.size - self._start)
            os.pwrite(self._file, "\n".join(lines).encode(), self.size - self._start)

    @property
    def is_one_file(self) -> bool:
        return not self._start

    def has(self, position: int) -> bool:
        return position >= self._older_start

    def read(self, position: int) -> str:
        """From `position`, or from the oldest line that is kept."""
        older = b""
        if position < self._start:
            with suppress(OSError):
                older = self._older.read_bytes()[max(0, position - self._older_start) :]
        start = max(position, self._start)
        return (older + os.pread(self._file, self.size - start, start - self._start)).decode(errors="replace")

    def remove(self) -> None:
        os.close(self._file)
        for path in self.path, self._older:
            path.unlink(missing_ok=True)
