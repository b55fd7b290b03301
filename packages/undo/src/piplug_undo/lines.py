"""Comparing and merging texts line by line, in a time that grows with their length."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

# difflib's time can grow with the cube of the length, so it gets only short stretches.
_MAX_PAIRS = 40_000


class Hunk(NamedTuple):
    """The old text's lines from `start` up to `end` become `lines`."""

    start: int
    end: int
    lines: Sequence[bytes]


def split(data: bytes) -> list[bytes]:
    return data.splitlines(keepends=True)


def is_binary(data: bytes) -> bool:
    return b"\0" in data


def hunks(old: list[bytes], new: list[bytes]) -> list[Hunk]:
    start, old_end, new_end = _trimmed(old, new)
    old, new = old[start:old_end], new[start:new_end]
    anchors = [(-1, -1), *_anchors(old, new), (len(old), len(new))]
    return [
        Hunk(start + i + 1 + hunk.start, start + i + 1 + hunk.end, hunk.lines)
        for (i, j), (next_i, next_j) in pairwise(anchors)
        if next_i - i > 1 or next_j - j > 1
        for hunk in _between(old[i + 1 : next_i], new[j + 1 : next_j])
    ]


def _trimmed(old: list[bytes], new: list[bytes]) -> tuple[int, int, int]:
    """Where the two begin to differ, and where each of them stops differing."""
    shorter = min(len(old), len(new))
    start = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - start) if old[-1 - i] != new[-1 - i]), shorter - start)
    return start, len(old) - tail, len(new) - tail


def _anchors(old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
    """The longest run, in the same order in both, of the lines that each has once (patience diff)."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_new[line] == 1 and in_old[line] == 1}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    ends: list[int] = []
    last: list[int] = []
    previous: list[int] = []
    for index, (_, j) in enumerate(pairs):
        length = bisect_left(ends, j)
        ends[length : length + 1], last[length : length + 1] = [j], [index]
        previous.append(last[length - 1] if length else -1)
    run, index = [], last[-1] if last else -1
    while index >= 0:
        run.append(pairs[index])
        index = previous[index]
    return run[::-1]


def _between(old: list[bytes], new: list[bytes]) -> Iterator[Hunk]:
    start, old_end, new_end = _trimmed(old, new)
    old, new = old[start:old_end], new[start:new_end]
    if len(old) * len(new) > _MAX_PAIRS or len(old) == len(new) == 1:
        yield Hunk(start, old_end, new)
    elif old or new:
        for kind, i, next_i, j, next_j in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if kind != "equal":
                yield Hunk(start + i, start + next_i, new[j:next_j])


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with the changes of both. None if they change the same lines or, as in git, adjacent ones."""
    if base in (ours, theirs) or ours == theirs:
        return theirs if base == ours else ours
    if any(map(is_binary, (base, ours, theirs))):
        return None
    lines = split(base)
    both = sorted([*hunks(lines, split(ours)), *hunks(lines, split(theirs))], key=lambda it: it[:2])
    merged: list[bytes] = []
    done: Hunk | None = None
    for hunk in both:
        if hunk == done:
            continue
        if done and hunk.start <= done.end:
            return None
        merged += [*lines[done.end if done else 0 : hunk.start], *hunk.lines]
        done = hunk
    return b"".join([*merged, *lines[done.end if done else 0 :]])
