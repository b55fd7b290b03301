"""Shortening a command's output to the lines that explain how it ended."""

import re
import string
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from piplug._base.text import plain

__all__ = ["explain", "fold"]

_LONG_LINE = 400
_IN_A_WORD = string.ascii_letters + string.digits + "_-+=./"
_GAP_ROOM = 24
_SIMILAR_RUN = 4
_SAME_KIND = 3
"""How many errors that differ only in their numbers, paths and quoted names come before the rest."""

_ERROR = re.compile(
    r"(?<![\w/.-])(?i:error|fatal|panic|panicked|failed|failures?|fail|traceback|exception|aborted|killed"
    r"|segmentation fault|timed out|denied|refused|not found|no such file|undefined reference|unhandled"
    r"|[1-9]\d* (?:errors|failing|problems)"
    r"|exit(?:ed|ing)?(?: with)?(?: exit)? (?:code|status):? [1-9]\d*)(?![\w/-]|\.\w)"
    r"|[a-z](?:Error|Exception|Failure)\b|ERR!|^\s*(?:E {2,}\S|not ok\b|[✗✘✕×✖●❌])"
)
_HINTS = (
    "err",
    "fa",
    "panic",
    "traceback",
    "exception",
    "aborted",
    "killed",
    "timed out",
    "denied",
    "refused",
)
_MAY_BE_ERROR = re.compile(
    "|".join([*_HINTS, "not ", "no such", "undefined", "unhandled", "problems", "exit", "e  ", "[✗✘✕×✖●❌]"])
)
_FINE = re.compile(r"\b(?:PASS(?:ED)?|XFAIL|SKIP(?:PED)?)\b|\.\.\. ok$|^\s*(?:ok\b|[✓✔√])")
_NONE_FAILED = re.compile(r"(?i)\b0 (?:failed|failures|errors?)|(?:failed|failures|errors?)[:=] ?0\b")
_PRINTED_COLOUR = re.compile(r"\^\[\[[\d;]*m")
"""An escape code as `cat -v` and `gh run view --log` print it."""
_NAMES = re.compile(r"""\"[^"]*"|'[^']*'|`[^`]*`|\S*(?:/|::)\S*""")
_VARYING = re.compile(r"[0-9a-f]{7,}|\d+|[ .=#>█▏-░─━-]{2,}")


@dataclass(frozen=True)
class _Line:
    text: str
    count: int = 1
    """How many of the log's lines it stands for."""


def fold(log: str) -> str:
    """`log` as a terminal leaves it, with no escape codes, and with a line that repeats given once."""
    return "\n".join(line.text for line in _repeats_folded(log))


def explain(log: str, limit: int = 4_000) -> str:
    """At most `limit` characters of `log`, in its order, with each gap marked.

    A log that fits is only folded. Of a longer one it keeps the end, then each distinct error from the last
    to the first, then the lines around those. With no error in it, that leaves its start and its end.
    """
    lines = _repeats_folded(log)
    if _size(lines) > limit:
        lines = list(_similar_folded([_Line(_clipped(it.text, limit), it.count) for it in lines]))
    if _size(lines) <= limit:
        return "\n".join(line.text for line in lines)
    choice = _Choice(lines, limit - _GAP_ROOM)
    errors = _distinct_errors(lines)
    backwards = range(len(lines) - 1, -1, -1)
    choice.take_run(backwards, limit // 8)
    choice.take_each([min(errors), *errors] if errors else [], limit // 2)
    # What follows an error, such as a stack or a diff, says more than what comes before it.
    shown = [index for index in errors if choice.has(index)]
    for offset in (1, -1, 2, -2, 3, 4, -3, 5, -4, *range(6, 13), -5):
        choice.take_each([index + offset for index in shown], limit)
    choice.take_each(errors, limit)
    choice.take_run(range(len(lines)), limit // 8)
    choice.take_run(backwards, limit)
    return "\n".join(choice.marked())[:limit]


def _size(lines: list[_Line]) -> int:
    return sum(len(line.text) + 1 for line in lines) - 1


def _repeats_folded(log: str) -> list[_Line]:
    if "\r" in log:
        log = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in log.split("\n"))
    log = _PRINTED_COLOUR.sub("", log) if "^[" in log else log
    lines = []
    for text, run in groupby(map(str.rstrip, plain(log).rstrip().lstrip("\n").split("\n"))):
        count = sum(1 for _ in run)
        if count > 2:
            lines.append(_Line(text and f"{text} [{count:,} times]", count))
        else:
            lines += [_Line(text)] * count
    return lines


def _clipped(text: str, limit: int) -> str:
    room = min(_LONG_LINE, limit // 8)
    if len(text) <= room:
        return text
    # Between words only: half of a secret would no longer be recognized, and so not be masked.
    start, end = text[: room * 3 // 4], text[len(text) - room // 4 + 3 :]
    return f"{start.rstrip(_IN_A_WORD)} … {end.lstrip(_IN_A_WORD)}"


def _kind(line: _Line) -> str:
    return _VARYING.sub("#", line.text)


def _is_error(text: str) -> bool:
    if not _MAY_BE_ERROR.search(text.lower()):  # far quicker, and true of few lines
        return False
    return bool(_ERROR.search(_NONE_FAILED.sub("", text))) and not _FINE.search(text)


def _similar_folded(lines: list[_Line]) -> Iterator[_Line]:
    """Of a run that differs only in its numbers, as progress does, the first and the last."""
    for _, group in groupby(lines, _kind):
        run = list(group)
        if len(run) < _SIMILAR_RUN or _is_error(run[0].text):
            yield from run
        else:
            count = sum(line.count for line in run[1:-1])
            yield from (run[0], _Line(f"[… {count:,} similar lines]", count), run[-1])


def _distinct_errors(lines: list[_Line]) -> list[int]:
    """Their positions, last first, in order of how much each adds to those before it.

    Of errors that resemble each other, the last comes early and then the first, which is often the cause.
    The same holds in a block of error lines, so that one long list does not crowd out the rest of the log.
    """
    every = [index for index, it in enumerate(lines) if _is_error(it.text)]
    errors = sorted({lines[index].text: index for index in every}.values())
    kinds: dict[str, list[int]] = {}
    for index in errors:
        kinds.setdefault(_VARYING.sub("#", _NAMES.sub("#", lines[index].text)), []).append(index)
    ranks = {index: rank for kind in kinds.values() for rank, index in enumerate(_ends_first(kind))}
    for _, run in groupby(enumerate(every), lambda it: it[1] - it[0]):
        if len(block := [index for _, index in run if index in ranks]) > _SAME_KIND:
            ranks.update({index: max(ranks[index], 1) for index in block})
            ranks.update({block[0]: 0, block[-1]: 0})
    return sorted(errors, key=lambda index: (min(ranks[index], _SAME_KIND), -index))


def _ends_first(indexes: list[int]) -> list[int]:
    return [indexes[-1], *indexes[:-1]]


class _Choice:
    """The lines that are kept so far, and the room that is left."""

    def __init__(self, lines: list[_Line], room: int) -> None:
        self._lines = lines
        self._room = room
        self._kept: list[int] = []

    def has(self, index: int) -> bool:
        place = bisect_left(self._kept, index)
        return self._kept[place : place + 1] == [index]

    def take_run(self, indexes: range, share: int) -> None:
        """Take these up to the first that does not fit."""
        floor = max(0, self._room - share - _GAP_ROOM)
        for index in indexes:
            if not self._take(index, floor):
                return

    def take_each(self, indexes: list[int], share: int) -> None:
        """Take each of these that fits."""
        floor = max(0, self._room - share)
        for index in indexes:
            if 0 <= index < len(self._lines):
                self._take(index, floor)

    def _take(self, index: int, floor: int) -> bool:
        if self.has(index):
            return True
        gaps = 1 - self.has(index - 1) - self.has(index + 1)
        cost = len(self._lines[index].text) + 1 + gaps * _GAP_ROOM
        if self._room - cost < floor:
            return False
        self._room -= cost
        self._kept.insert(bisect_left(self._kept, index), index)
        return True

    def marked(self) -> Iterator[str]:
        start = 0
        for index in [*self._kept, len(self._lines)]:
            if count := sum(line.count for line in self._lines[start:index]):
                yield f"[… {count:,} {'line' if count == 1 else 'lines'}]"
            if index < len(self._lines):
                yield self._lines[index].text
            start = index + 1
