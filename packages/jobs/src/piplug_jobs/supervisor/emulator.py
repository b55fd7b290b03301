"""pyte's terminal, read as lines of text. Only output that moves the cursor needs it."""

import re
from collections.abc import Callable
from typing import Any

import pyte
from pyte.modes import LNM

_BEFORE_SEQUENCE = re.compile(r"(?=\x1b)")
_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*)?.?")
_OTHER_SCREEN = {47, 1047, 1049}


class Emulator(pyte.Screen):
    """Rows that the terminal wrapped are one line again. What scrolls away or is cleared joins `gone`."""

    def __init__(self, columns: int, rows: int, answer: Callable[[str], None], *, is_pipe: bool) -> None:
        self.gone: list[str] = []
        self._line_start = ""
        """The part of the top line that has scrolled away."""
        self._is_drawing = False
        self._answer = answer
        self._is_pipe = is_pipe
        super().__init__(columns, rows)
        self.reset()  # pyte sets its modes after its own first reset
        self._stream = pyte.Stream(self)

    def feed(self, text: str) -> None:
        for piece in _BEFORE_SEQUENCE.split(text):
            try:
                self._stream.feed(piece)
            except Exception:  # pyte raises on a sequence with odd parameters
                self._stream.feed(_SEQUENCE.sub("", piece))

    def read(self) -> tuple[list[str], int]:
        """The lines on the screen, and which of them has the cursor."""
        rows = [self._text(y) for y in range(self.lines)]
        last = max([self.cursor.y, *(y for y, row in enumerate(rows) if row)])
        lines, current = [self._line_start], 0
        for y in range(last + 1):
            lines[-1] += rows[y]
            if y == self.cursor.y:
                current = len(lines) - 1
                lines[-1] += " " * (self.cursor.x - len(rows[y])) * rows[y].isascii()
            if y < last and not self._wraps(y):
                lines.append("")
        return lines, current

    @property
    def is_at_end(self) -> bool:
        """Whether plain text would only be added after all that is there."""
        x, y = self.cursor.x, self.cursor.y
        below = any(self._text(row) for row in range(y + 1, self.lines))
        return not (self.margins or below) and len(self._text(y)) <= x

    def _wraps(self, y: int) -> bool:
        return getattr(self.buffer[y], "wraps", False)

    def _text(self, y: int) -> str:
        row = self.buffer[y]
        text = "".join(row[x].data for x in range(max(row, default=-1) + 1))
        return text if self._wraps(y) else text.rstrip()

    def _keep_screen(self) -> None:
        if self.buffer and (text := "\n".join(self.read()[0]).rstrip()):
            self.gone += text.split("\n")
        self._line_start = ""
        self.buffer.clear()

    # pyte's operations

    def reset(self) -> None:
        self._keep_screen()
        super().reset()
        if self._is_pipe:
            self.set_mode(LNM)

    def draw(self, data: str) -> None:
        self._is_drawing = True
        super().draw(data)
        self._is_drawing = False

    def linefeed(self) -> None:
        vars(self.buffer[self.cursor.y])["wraps"] = self._is_drawing
        super().linefeed()

    def index(self) -> None:
        top, bottom = self.margins or (0, self.lines - 1)
        if top == 0 and self.cursor.y == bottom:
            self._line_start += self._text(0)
            if not self._wraps(0) or len(self._line_start) > 50 * self.columns:
                self.gone.append(self._line_start)
                self._line_start = ""
        super().index()

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        row = self.buffer[self.cursor.y]
        if how == 1:
            return super().erase_in_line(how, private)
        vars(row)["wraps"] = False
        for x in [x for x in row if how or x >= self.cursor.x]:  # pyte would fill the row with spaces
            del row[x]
        return None

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        if how == 2:
            self._keep_screen()
        elif how == 0:
            self.erase_in_line()
            for y in range(self.cursor.y + 1, self.lines):
                self.buffer.pop(y, None)
        elif how == 1:
            super().erase_in_display(how)

    def set_mode(self, *modes: int, **kwargs: Any) -> None:
        self._change_screen(modes, kwargs)
        super().set_mode(*modes, **kwargs)

    def reset_mode(self, *modes: int, **kwargs: Any) -> None:
        self._change_screen(modes, kwargs)
        super().reset_mode(*modes, **kwargs)

    def _change_screen(self, modes: tuple[int, ...], options: dict[str, Any]) -> None:
        if options.get("private") and _OTHER_SCREEN & set(modes):
            self._keep_screen()
            self.cursor_position()

    def write_process_input(self, data: str) -> None:
        self._answer(data)
