"""A terminal emulator: pyte, and what pyte lacks for Pi's output."""

import codecs
import re
from collections.abc import Callable
from typing import Any

import pyte
from rich.cells import cell_len

_BEGIN_FRAME, _END_FRAME = "\x1b[?2026h", "\x1b[?2026l"
_ESCAPE = re.compile(r"(\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]_P^X][^\x07\x1b]*(?:\x07|\x1b\\))")
_UNFINISHED = re.compile(r"(?:\x1b\[[0-?]*[ -/]*|\x1b[\]_P^X][^\x07\x1b]*\x1b?|\x1b)\Z")
_PYTE_READS = re.compile(r"\x1b\[(?:[\d;]*[@-~]|\?[\d;]*[hl])")
_STATUS_QUERY = "\x1b]7501;?\x1b\\"
_STATUS = re.compile(r"\x1b\]7501;.*?state=(\w+)")
_ANSWERS = {"\x1b[c": "\x1b[?62;22c", _STATUS_QUERY: _STATUS_QUERY}
_JOINER, _AS_EMOJI = "\u200d", "\ufe0f"


class Screen(pyte.Screen):
    """Shows whole frames only, so a test never sees half a redraw."""

    def __init__(self, columns: int, rows: int, respond: Callable[[str], None]) -> None:
        super().__init__(columns, rows)
        self.frames = 0
        self.state = "idle"
        """What Pi last reported of itself."""
        self._respond = respond
        self._stream = pyte.Stream(self)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending = ""
        self._main: dict[int, Any] = {}
        self._joining = False

    def feed(self, output: bytes) -> None:
        text = self._pending + self._decoder.decode(output)
        unfinished = _UNFINISHED.search(text)
        cut = unfinished.start() if unfinished else len(text)
        if text.rfind(_BEGIN_FRAME) > text.rfind(_END_FRAME):
            cut = text.rfind(_BEGIN_FRAME)
        self._pending = text[cut:]
        for index, piece in enumerate(_ESCAPE.split(text[:cut])):
            if index % 2:
                self._escape(piece)
            else:
                self._stream.feed(piece)

    def text(self) -> list[str]:
        rows = (self.buffer[row] for row in range(self.lines))
        return ["".join(row[column].data for column in range(self.columns)).rstrip() for row in rows]

    def draw(self, data: str) -> None:
        if data.isascii():
            super().draw(data)
            return
        # pyte drops the rest of the text at a joiner or a variation selector.
        for character in data:
            if self.cursor.x and (self._joining or not cell_len(character)):
                self._attach(character)
            else:
                super().draw(character)
            self._joining = character == _JOINER

    def _attach(self, character: str) -> None:
        row, column = self.buffer[self.cursor.y], self.cursor.x - 1
        if not row[column].data:
            column -= 1
        elif character == _AS_EMOJI and self.cursor.x < self.columns:
            row[self.cursor.x] = row[column]._replace(data="")
            self.cursor.x += 1
        row[column] = row[column]._replace(data=row[column].data + character)

    def _escape(self, sequence: str) -> None:
        if sequence in _ANSWERS:
            self._respond(_ANSWERS[sequence])
        elif sequence == _END_FRAME:
            self.frames += 1
        elif status := _STATUS.match(sequence):
            self.state = status[1]
        elif sequence == "\x1b[?1049h":
            self.save_cursor()
            self._main = dict(self.buffer)
            self.buffer.clear()
        elif sequence == "\x1b[?1049l":
            self.buffer.clear()
            self.buffer.update(self._main)
            self.restore_cursor()
        elif sequence.startswith("\x1b]0;") or _PYTE_READS.fullmatch(sequence):
            self._stream.feed(sequence)
