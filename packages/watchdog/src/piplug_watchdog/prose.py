"""Finding a passage that a reply says over and over."""

import re
from dataclasses import dataclass

LONGEST_PASSAGE = 2_000
_PROBE = 64
_CANDIDATES = 8
# Code and data repeat for good reasons more often than prose does.
_IN_CODE = 5
_KEPT = 4 * LONGEST_PASSAGE * _IN_CODE
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Repetition:
    passage: str
    times: int
    start: int
    """Where in the whole text the second copy begins."""


class Prose:
    def __init__(self) -> None:
        self.length = 0
        self._tail = ""
        self._in_code = False

    def add(self, text: str) -> Repetition | None:
        self._in_code ^= (self._tail[-2:] + text).count("```") % 2 == 1
        self._tail = tail = (self._tail + text)[-_KEPT:]
        self.length += len(text)
        probe, end = tail[-_PROBE:], len(tail) - 1
        for _ in range(_CANDIDATES):
            if (at := tail.rfind(probe, max(0, len(tail) - _PROBE - LONGEST_PASSAGE), end)) < 0:
                return None
            size, end = len(tail) - len(probe) - at, at + len(probe) - 1
            needed = max(400, min(10 * size, 2_000), 4 * size) * (_IN_CODE if self._in_code else 1)
            if needed <= len(tail) and tail[size - needed :] == tail[-needed:-size]:
                return self._measure(size, needed) if _is_language(tail[-size:]) else None
        return None

    def _measure(self, size: int, known: int) -> Repetition:
        tail, first = self._tail, len(self._tail) - known
        while first and tail[first - 1] == tail[first - 1 + size]:
            first -= 1
        span = len(tail) - first
        return Repetition(tail[first : first + size], span // size, self.length - span + size)


def _is_language(passage: str) -> bool:
    """Not a rule, a row of numbers or one word as filler. Some scripts put no spaces between words."""
    words = set(_WORD.findall(passage * 3)[1:-1])
    return len(words) > 1 or len({it for it in passage if it.isalpha() and ord(it) > 0x2E7F}) > 2
