"""What the model itself made in this session.

A file is the model's if it was last written while one of the model's calls ran, and it held no unsaved work
of anyone else's before. The user goes on working during a long call, so that accounts only for the files that
it is known to write. Whatever is not known counts as the user's.

The user may also save during a short call, so this is a presumption, which `copies` makes safe to act on.
"""

import os
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from piplug.git import looks_secret
from piplug_guard.places import folded, is_within, upwards

SECOND = 1_000_000
LONG_CALL = 5 * SECOND
BRIEF_CALL = 2 * SECOND
_LARGER_THAN_TYPED = 10_000_000
COMMITTED = "committed"


def now() -> int:
    """Every time here is in microseconds, which JavaScript's numbers still hold exactly."""
    return time.time_ns() // 1_000


class Mark(NamedTuple):
    """What is known about a path. A folder's mark holds for all in it that has none of its own.

    - `surveyed`: all of the user's unsaved work in this folder was marked at `time`.
    - `user`: it held such work at `time`. `moved` is the same, for where the model has moved it to.
    - `new`: one of the model's calls created it. `log` is the same, for a file that is still being written.
    """

    kind: Literal["surveyed", "user", "moved", "new", "log"]
    time: int
    base: str | None = None
    """The file's blob in HEAD at the time. Once HEAD has another, the user's work has been committed."""

    @property
    def is_users(self) -> bool:
        return self.kind in ("user", "moved")


class Span(NamedTuple):
    """The time during which one call ran."""

    start: int
    end: int
    copies: bool = False
    """Whether it unpacks or copies, and so makes files that carry an older time."""
    only: tuple[str, ...] | None = None
    """The files and folders that it accounts for, if not all."""
    commits_until: int | None = None
    """A commit or a stash that it made after this time may hold what the user saved meanwhile."""


class Notes(BaseModel):
    """One session entry: what has been learned since the last."""

    version: Literal[1] = 1
    marks: dict[str, Mark] = {}
    spans: list[Span] = []
    branches: dict[str, int] = {}
    """The branch of each worker's own worktree, with the time of the worker's last call."""

    def add(self, later: "Notes") -> None:
        self.marks.update(later.marks)
        self.spans.extend(later.spans)
        self.branches.update(later.branches)


class _Times:
    def __init__(self) -> None:
        self._spans: list[tuple[int, int]] = []

    def add(self, start: int, end: int) -> None:
        first = bisect_left(self._spans, start, key=lambda span: span[1])
        last = bisect_right(self._spans, end, key=lambda span: span[0])
        if met := self._spans[first:last]:
            start, end = min(start, met[0][0]), max(end, met[-1][1])
        self._spans[first:last] = [(start, end)]

    def meets(self, first: int, last: int) -> bool:
        index = bisect_right(self._spans, last, key=lambda span: span[0])
        return bool(index) and self._spans[index - 1][1] >= first


def _meets(times: Mapping[str, _Times], keys: Iterable[str], stamp: int) -> bool:
    return any(key in times and times[key].meets(stamp, stamp) for key in keys)


class Authorship:
    def __init__(self) -> None:
        self.notes = Notes()
        self._running = _Times()
        # By the path that the calls account for, where "" is every path.
        self._writing: defaultdict[str, _Times] = defaultdict(_Times)
        self._copying: defaultdict[str, _Times] = defaultdict(_Times)
        self._briefly: defaultdict[str, _Times] = defaultdict(_Times)

    def learn(self, notes: Notes) -> None:
        self.notes.add(notes)
        for span in notes.spans:
            self._running.add(span.start, span.commits_until or span.end)
            for key in ("",) if span.only is None else span.only:
                self._writing[key].add(span.start, span.end)
                if span.copies:
                    self._copying[key].add(span.start, span.end)
                if span.end - span.start <= BRIEF_CALL:
                    self._briefly[key].add(span.start, span.end)

    def ran_at(self, first: int, last: int | None = None) -> bool:
        return self._running.meets(first, last or first)

    def made(self, path: Path, base: str | None = None) -> bool:
        """Whether all that is unsaved in this file is the model's. `base` is its blob in HEAD now."""
        try:
            status = path.lstat()
        except OSError:
            return False
        mark = self.mark_for(path, base)
        if mark is None or mark.is_users:
            return False
        stamps = (self._writing, status.st_mtime_ns // 1_000), (self._copying, status.st_ctime_ns // 1_000)
        presumed = mark.kind == "log" or any(
            _meets(times, ("", *upwards(folded(path))), stamp) for times, stamp in stamps
        )
        # No copy is kept of a secret.
        return presumed and (not looks_secret(path) or self.surely_made(path))

    def surely_made(self, path: Path) -> bool:
        """For a file that it `made`: whether a call named it, and left the user no time to work on it."""
        try:
            status = path.lstat()
        except OSError:
            return False
        is_large, keys = status.st_size > _LARGER_THAN_TYPED, [*upwards(folded(path))]
        if is_large and (mark := self.mark_for(path)) and mark.kind == "log":
            return True
        times = self._writing if is_large else self._briefly
        return any(_meets(times, keys, it // 1_000) for it in (status.st_mtime_ns, status.st_ctime_ns))

    def mark_for(self, path: Path, base: str | None = None) -> Mark | None:
        """The nearest that still holds."""
        for depth, mark in enumerate(self._marks_above(path)):
            committed = not depth and None not in (base, mark.base) and base != mark.base
            if mark.base != COMMITTED and not committed:
                return mark
        return None

    def is_unchanged(self, path: Path, status: os.stat_result) -> bool:
        """Whether the file is as the last survey of its folder saw it."""
        surveys = (it.time for it in self._marks_above(path) if it.kind == "surveyed")
        return max(status.st_mtime_ns, status.st_ctime_ns) // 1_000 < next(surveys, 0)

    def held_users_work(self, path: Path, before: int) -> bool:
        """Whether a commit or a stash from that time may have the user's work in this file."""
        mark = next(self._marks_above(path), None)
        return mark is None or (mark.is_users and mark.time <= before)

    def marks_within(self, folder: Path) -> Mapping[str, Mark]:
        key = folded(folder)
        return {name: mark for name, mark in self.notes.marks.copy().items() if is_within(name, key)}

    def _marks_above(self, path: Path) -> Iterator[Mark]:
        return filter(None, map(self.notes.marks.get, upwards(folded(path))))
