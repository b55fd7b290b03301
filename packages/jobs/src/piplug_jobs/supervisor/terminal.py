"""A job's output as a terminal would show it."""

import codecs
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from piplug_jobs.supervisor.emulator import Emulator

COLUMNS, ROWS = 200, 50
_LONGEST_LINE = 20_000
_MANY_LINES = 20

_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-?]{0,64}[ -/]?|[\]P_][^\x07\x1b\n]{0,4096}\x1b?|[()#%])?|\r)\Z")
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;:]*m"  # colours
    r"|\x1b[\]P_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links, images
    # Modes and questions that change no text
    r"|\x1b\[(?:[<=>][0-?]*[@-~]|[0-?]*[ -/]+[@-~]|\?(?:1|12|25|1004|2004|2026)[hl]|\?[0-9;]*[^0-9;hl])"
    r"|\x1b[()][0AB]|\x1b[=>]"
    r"|[\x00-\x07\x0e-\x1a\x1c-\x1f\x7f-\x9f]"
)
_MOVES = re.compile(r"[\x1b\r\x08\x0b\x0c]")
_STRAY = re.compile(r"\x1b(?![\[78cDEHM])|\x1b\[(?![0-?]{0,64}[@-~])")
_PROMPT = re.compile(r"(?:[>$#%?:\])❯›»] |\.\.\. |[>?:])\Z")


class Terminal:
    """`lines` are those that the job can still change. The emulator is a hundred times slower than joining
    text, so it runs only from a move of the cursor until plain lines follow again."""

    def __init__(self, answer: Callable[[str], None], *, is_pipe: bool) -> None:
        self.lines = [""]
        self._current = 0
        self._answer = answer
        self._is_pipe = is_pipe
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._held = ""
        self._emulator: Emulator | None = None

    @property
    def unfinished(self) -> str:
        """The line that has the cursor."""
        return self.lines[self._current]

    @property
    def finished(self) -> list[str]:
        """`lines`, with that one left blank."""
        return [*self.lines[: self._current], "", *self.lines[self._current + 1 :]]

    @property
    def at_prompt(self) -> bool:
        return bool(_PROMPT.search(self.unfinished[-4:]))

    def feed(self, data: bytes) -> str:
        """Returns the lines that can no longer change, each with its line feed."""
        text, self._held = self._held + self._decode(data), ""
        if unfinished := _UNFINISHED.search(text, max(0, len(text) - 4100)):
            text, self._held = text[: unfinished.start()], unfinished[0]
        text = _STRAY.sub("", _INVISIBLE.sub("", text))
        plain = text.replace("\r\n", "\n")
        if not _MOVES.search(plain):
            if self._emulator and plain.count("\n") >= _MANY_LINES and self._emulator.is_at_end:
                self._emulator = None
            if not self._emulator:
                return self._add(plain)
        return self._emulate(text)

    def _add(self, text: str) -> str:
        text = "\n".join(self.lines) + text
        if len(text) - text.rfind("\n") > _LONGEST_LINE:
            text += "\n"
        start = text.find("\n", len(text) - _LONGEST_LINE - 1) + 1 if len(text) > _LONGEST_LINE else 0
        self.lines = text[start:].rsplit("\n", ROWS)[-ROWS:]
        self._current = len(self.lines) - 1
        return text[: len(text) - len("\n".join(self.lines))]

    def _emulate(self, text: str) -> str:
        if not self._emulator:
            from piplug_jobs.supervisor.emulator import Emulator

            self._emulator = Emulator(COLUMNS, ROWS, self._answer, is_pipe=self._is_pipe)
            text = "\r\n".join(self.lines) + text
        self._emulator.feed(text)
        self.lines, self._current = self._emulator.read()
        gone, self._emulator.gone = self._emulator.gone, []
        return "".join(f"{line}\n" for line in gone)


def changed(before: list[str], text: str) -> str:
    """The lines of `text` that `before` did not have in the same place. Both begin at the same line."""
    lines = text.split("\n", len(before))
    new = [it for n, it in enumerate(lines) if n >= len(before) or it.split() != before[n].split()]
    return "\n".join(new)
