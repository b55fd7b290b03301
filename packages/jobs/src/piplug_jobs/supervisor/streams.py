"""The descriptors between the supervisor and a job."""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from piplug_jobs.supervisor.protocol import RefusedError
from piplug_jobs.supervisor.terminal import COLUMNS, ROWS

if sys.platform != "win32":
    import termios

_CHUNK = 16_384
_BYTES_A_SECOND = 4_000_000
_SHARE_OF_A_CORE = 0.2
_BURST_SECONDS = 1
_LAST_CHUNKS = 64
_MAX_UNREAD = 1_000_000


def open_streams(*, tty: bool) -> tuple[tuple[int, int], tuple[int, int]]:
    """The job's input and output: our ends, then its own."""
    if tty:
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
        return (os.dup(ours), ours), (theirs, theirs)
    (its_input, our_input), (our_output, its_output) = os.pipe(), os.pipe()
    return (our_input, our_output), (its_input, its_output)


class Source:
    """Reads a job's output. One that prints without end is made to wait, and so uses little processor too."""

    def __init__(self, descriptor: int, take: Callable[[bytes], None], closed: Callable[[], None]) -> None:
        self._descriptor: int | None = descriptor
        self._take = take
        self._closed = closed
        self._paid_until = 0.0
        self._loop = asyncio.get_running_loop()
        os.set_blocking(descriptor, False)
        self._listen()

    def _listen(self) -> None:
        if self._descriptor is not None:
            self._loop.add_reader(self._descriptor, self._readable)

    def _readable(self) -> None:
        began, now = time.process_time(), time.monotonic()
        size = self._read()
        cost = max(size / _BYTES_A_SECOND, (time.process_time() - began) / _SHARE_OF_A_CORE)
        self._paid_until = max(self._paid_until, now) + cost
        if self._descriptor is not None and (debt := self._paid_until - now) > _BURST_SECONDS:
            self._loop.remove_reader(self._descriptor)
            self._loop.call_later(debt - _BURST_SECONDS + 0.02, self._listen)

    def _read(self) -> int:
        if self._descriptor is None:
            return 0
        try:
            data = os.read(self._descriptor, _CHUNK)
        except BlockingIOError:
            return 0
        except OSError:  # how a terminal says that nobody has it open
            data = b""
        if data:
            self._take(data)
        else:
            self.close()
            self._closed()
        return len(data)

    def drain(self) -> None:
        """Take what the job printed before it ended."""
        for _ in range(_LAST_CHUNKS):
            if not self._read():
                return

    def close(self) -> None:
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None


class Sink:
    """Writes a job's input, without ever waiting for it to be read."""

    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = descriptor
        self._unread = b""
        self._is_closing = False
        if descriptor is not None:
            os.set_blocking(descriptor, False)

    @property
    def is_open(self) -> bool:
        return self._descriptor is not None and not self._is_closing

    def write(self, text: str) -> None:
        if len(self._unread) > _MAX_UNREAD:
            raise RefusedError("The job is not reading its input.")
        self._unread += text.encode(errors="replace")
        self._flush()

    def _flush(self) -> None:
        if self._descriptor is None:
            return None
        try:
            with suppress(BlockingIOError):
                self._unread = self._unread[os.write(self._descriptor, self._unread) :]
        except OSError:  # the job has closed it
            self._unread, self._is_closing = b"", True
        loop = asyncio.get_running_loop()
        if self._unread:
            return loop.add_writer(self._descriptor, self._flush)
        loop.remove_writer(self._descriptor)
        if self._is_closing:
            os.close(self._descriptor)
            self._descriptor = None
        return None

    def close(self, *, at_once: bool = False) -> None:
        self._unread, self._is_closing = b"" if at_once else self._unread, True
        self._flush()
