"""Driving Pi's terminal interface."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from piplug._base.errors import PluginError
from piplug._base.keys import sequence
from piplug.testing._process import TIMEOUT, end


@dataclass(frozen=True)
class Cell:
    """One place on the screen. A colour is "default", a name such as "red", or six hex digits."""

    text: str
    foreground: str
    background: str
    bold: bool
    italic: bool
    underline: bool
    reverse: bool


class Terminal:
    """A program on a pseudo-terminal, and the screen that it draws. Keys are sent without waiting."""

    def __init__(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], *, columns: int = 100, rows: int = 30
    ) -> None:
        if sys.platform == "win32":
            raise PluginError("The terminal driver needs a POSIX pseudo-terminal. On Windows, use pi.rpc().")
        import termios

        from piplug.testing._screen import Screen

        self._screen = Screen(columns, rows, self.type)
        self._changed = threading.Condition()
        self._ended = False
        self._closed = False
        self._pty, device = os.openpty()
        try:
            termios.tcsetwinsize(device, (rows, columns))
            self._process = subprocess.Popen(
                argv,
                cwd=cwd,
                env={"TERM": "xterm-256color", "COLORTERM": "truecolor", **env},
                stdin=device,
                stdout=device,
                stderr=device,
                start_new_session=True,
            )
        finally:
            os.close(device)
        self.pid = self._process.pid
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def type(self, text: str) -> None:
        """Send the text as keystrokes."""
        data = text.encode()
        # If Pi is gone, the wait that follows says so, with its last screen.
        with suppress(OSError):
            while data:
                data = data[os.write(self._pty, data) :]

    def paste(self, text: str) -> None:
        """Send the text as one paste."""
        self.type(f"\x1b[200~{text}\x1b[201~")

    def press(self, *keys: str) -> None:
        """Press keys such as "enter", "escape", "up" or "ctrl+o", in order."""
        for key in keys:
            self.type(sequence(key))

    def submit(self, text: str) -> None:
        """Enter a message or a /command. It is pasted, so that no completion list takes the Enter."""
        self.paste(text)
        self.press("enter")

    def resize(self, columns: int, rows: int) -> None:
        """Change the size and wait for the redraw."""
        import termios

        with self._changed:
            if (columns, rows) == (self._screen.columns, self._screen.lines):
                return
            frames = self._screen.frames
            self._screen.resize(rows, columns)
            termios.tcsetwinsize(self._pty, (rows, columns))
        # The pseudo-terminal is not Pi's controlling one, so the kernel tells nobody.
        os.killpg(self.pid, signal.SIGWINCH)
        self._wait(lambda: self._screen.frames > frames, "a redraw", TIMEOUT)

    def wait_for(self, wanted: str | Callable[[], object], timeout: float = TIMEOUT) -> None:
        """Wait until the screen shows this text, or until `wanted()` is true."""
        if callable(wanted):
            self._wait(wanted, "a condition", timeout)
        else:
            self._wait(lambda: wanted in self.screen, repr(wanted), timeout)

    def wait_gone(self, text: str, timeout: float = TIMEOUT) -> None:
        """Wait until the text is no longer on the screen."""
        self._wait(lambda: text not in self.screen, f"{text!r} to go", timeout)

    def wait_exit(self, timeout: float = TIMEOUT) -> int:
        """Wait until the program ends, and return its exit code."""
        self._wait(lambda: self._ended, "the program to exit", timeout)
        return self._process.wait(timeout)

    @property
    def lines(self) -> list[str]:
        """Each row of the screen."""
        with self._changed:
            return self._screen.text()

    @property
    def screen(self) -> str:
        """The screen as one text."""
        return "\n".join(self.lines).rstrip()

    @property
    def editor(self) -> str:
        """What is between the last two rules on the screen: Pi's editor, as it is wrapped there."""
        lines = self.lines
        rules = [row for row, line in enumerate(lines) if line.startswith("──") and line.endswith("─")]
        return "\n".join(lines[rules[-2] + 1 : rules[-1]]) if len(rules) > 1 else ""

    @property
    def state(self) -> str:
        """What Pi tells the terminal: `idle`, `working`, `blocked` by a dialog, `done` or `error`."""
        return self._screen.state

    @property
    def title(self) -> str:
        """The title that Pi last gave the window."""
        with self._changed:
            return self._screen.title

    def cell(self, row: int, column: int) -> Cell:
        """The character at a place, with its colours. Both numbers start at 0."""
        with self._changed:
            at = self._screen.buffer[row][column]
        return Cell(at.data, at.fg, at.bg, at.bold, at.italics, at.underscore, at.reverse)

    def cell_of(self, text: str) -> Cell:
        """The cell in which `text` first starts, for its colours."""
        with self._changed:
            for row, line in enumerate(self.lines):
                if text in line:
                    before = line.index(text)
                    for column in range(self._screen.columns):
                        before -= len(self.cell(row, column).text)
                        if before < 0:
                            return self.cell(row, column)
        raise AssertionError(f"{text!r} is not on the screen:\n{self.screen}")

    @property
    def alive(self) -> bool:
        """Whether the program still runs."""
        return self._process.poll() is None

    def close(self) -> None:
        """End the program."""
        if self._closed:
            return
        self._process.terminate()
        end(self._process)
        self._closed = True
        self._reader.join()
        os.close(self._pty)

    def _wait_started(self) -> None:
        # Pi sets the title once every session_start hook has returned.
        self._wait(lambda: self._screen.title or self.state == "blocked", "Pi to start", TIMEOUT)
        self._wait(lambda: self.screen, "Pi's first frame", TIMEOUT)

    def _wait(self, condition: Callable[[], object], what: str, timeout: float) -> None:
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        with self._changed:
            while not condition():
                if self._ended:
                    raise AssertionError(f"Pi exited while the test waited for {what}.\n{self.screen}")
                if time.monotonic() > deadline:
                    raise AssertionError(f"Waited {timeout} s for {what}. The screen:\n{self.screen}")
                # A condition may watch something other than the screen, such as a file.
                self._changed.wait(0.05)

    def _read(self) -> None:
        # Linux reports the far end's closing as an error, macOS as the end of the file.
        with suppress(OSError):
            while not self._closed:
                if select.select([self._pty], [], [], 0.1)[0]:
                    if not (output := os.read(self._pty, 65536)):
                        break
                    with self._changed:
                        self._screen.feed(output)
                        self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()
