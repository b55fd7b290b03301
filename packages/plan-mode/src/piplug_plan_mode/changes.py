"""What differs between two revisions of a plan."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

# Comparing takes up to the cube of the length, so longer runs count as replaced whole.
_MAX_LINES, _MAX_WORDS = 2_000, 400
_SIMILAR = 0.5


@dataclass(frozen=True)
class Line:
    """One line of the difference, in pieces that are kept, removed or added."""

    sign: Literal["-", "+", "~"]
    pieces: list[tuple[Literal[" ", "-", "+"], str]]

    @classmethod
    def whole(cls, sign: Literal["-", "+"], text: str) -> "Line":
        return cls(sign, [(sign, text)])


def changes(old: str, new: str) -> list[Line]:
    """Blank lines are left out, and so are steps that only got another number."""
    before, after = ([line.rstrip() for line in text.splitlines() if line.strip()] for text in (old, new))
    if max(len(before), len(after)) > _MAX_LINES:
        kept = set(before) & set(after)
        return _replaced(
            [it for it in before if it not in kept], [it for it in after if it not in kept], False
        )
    matcher = SequenceMatcher(None, [*map(_unnumbered, before)], [*map(_unnumbered, after)])
    return [
        line
        for tag, start, end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
        for line in _replaced(before[start:end], after[new_start:new_end], True)
    ]


def _unnumbered(line: str) -> str:
    return re.sub(r"^(\s*)\d+[.)] ", r"\g<1>1. ", line)


def _replaced(old: list[str], new: list[str], by_words: bool) -> list[Line]:
    lines = []
    while by_words and old and new and (edited := _edited(old[0], new[0])):
        lines.append(edited)
        old, new = old[1:], new[1:]
    return [*lines, *(Line.whole("-", it) for it in old), *(Line.whole("+", it) for it in new)]


def _edited(old: str, new: str) -> Line | None:
    """None if the two have too little in common to be read as one line."""
    before, after = (re.findall(r"\s*(?:\w+|[^\w\s])", text) for text in (old, new))
    matcher = SequenceMatcher(None, before, after)
    if max(len(before), len(after)) > _MAX_WORDS or matcher.ratio() < _SIMILAR:
        return None
    line = Line("~", [])
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal" and start < end:
            line.pieces.append(("-", "".join(before[start:end])))
        if new_start < new_end:
            line.pieces.append((" " if tag == "equal" else "+", "".join(after[new_start:new_end])))
    return line
