"""What one of the model's calls is about to write, noted before it runs and confirmed after."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self

from piplug_guard.authorship import COMMITTED, LONG_CALL, Authorship, Mark, Notes, Span, now
from piplug_guard.moves import real, transfers
from piplug_guard.places import folded
from piplug_guard.shell.calls import Call, UnclearError, is_literal, words_in
from piplug_guard.shell.git import READERS, Command, git_commands

MAX_NAMED = 2_000
# A file's time comes from a clock that ticks as seldom as every 16 ms.
_CLOCK_TICK = 20_000
_READERS = words_in(
    """
    : [ basename cat cd cmp column cut date df diff dirname du echo exit false file find grep head jq less
    ls nl popd printf ps pushd pwd read readlink realpath rg set sleep stat tail test tr tree true type uniq
    wait wc which xargs
    """
)
_COPIERS = words_in(
    """
    7z bunzip2 cp curl gunzip install rsync scp tar unrar unxz unzip unzstd wget
    """
)


# These write to no file but those that they name.
_PLAIN = words_in("> cp mkdir mv rm rmdir sed tee touch")


def may_write(call: Call) -> bool:
    """A wrong no only makes guard take the result for the user's."""
    if call.program == "git":
        return Command.of(call).action not in READERS
    if call.program == "sed":
        return any(it.startswith("-") and "i" in it for it in call.arguments)
    return call.program not in _READERS


def may_take_long(call: Call) -> bool:
    is_quick = call.program in _READERS or call.program in _PLAIN or call.program in ("git", "chmod", "ln")
    return not is_quick or call.program in ("sleep", "wait")


@dataclass
class Write:
    named: Sequence[Path] = ()
    targets: Sequence[Path] = ()
    """The paths that it is known to write, where a program's other arguments may only be read."""
    needs_survey: bool = False
    """Whether it may rewrite, stash or commit files that it does not name."""
    lacks_survey: bool = False
    worktree: Path | None = None
    """The one that it runs in, if only a worker writes there."""
    moves: Sequence[tuple[Path, Path]] = ()
    logs: Sequence[Path] = ()
    copies: bool = False
    unstashes: bool = False
    adopted: Sequence[Path] = ()
    """Files that it takes out of a stash of the user's."""
    _absent: set[Path] = field(default_factory=set)
    started: int = 0

    @classmethod
    def of(cls, calls: Sequence[Call], *, in_background: bool) -> Self:
        """It looks at the disk, to match patterns."""
        writers = [it for it in calls if may_write(it)]
        moves, copies = _transfers(writers, "mv"), [target for _, target in _transfers(writers, "cp")]
        renames = any("mv" in (it.program, *it.arguments[:1]) for it in writers)
        named = list(islice(_named(writers), MAX_NAMED))
        plain = [it for it in writers if _is_plain(it)]
        targets = islice(_named(it for it in plain if it.program in (">", "sed", "tee")), MAX_NAMED)
        return cls(
            named=[*named, *copies, *(source for source, _ in moves)],
            targets=[it for it in (*targets, *copies) if not os.path.isdir(it)],  # noqa: PTH112 (never raises)
            needs_survey=len(plain) < len(writers) or len(named) == MAX_NAMED,
            moves=moves,
            logs=list(_named(it for it in writers if it.program in (">", "tee"))) if in_background else (),
            copies=not renames and any(it.program in _COPIERS for it in writers),
            unstashes=any(it.unstashes for it in git_commands(writers)),
        )

    def begin(self, known: Authorship) -> Notes:
        marks: dict[str, Mark] = {}
        time, self._absent = now(), set()
        for path in dict.fromkeys(self.named):
            try:
                status = path.lstat()
            except FileNotFoundError:
                self._absent.add(_first_missing(path))
            except (OSError, ValueError):
                continue
            else:
                if stat.S_ISREG(status.st_mode) and not (
                    known.is_unchanged(path, status) or known.made(path)
                ):
                    marks[folded(path)] = _users(known, path, time)
        for source, target in self.moves:
            marks |= _moved(source, target, known, marks, time)
        if self.unstashes:
            # A pull between the stash and its return changes HEAD without committing the user's work.
            held = known.notes.marks.copy().items()
            marks |= {key: it._replace(base=None) for key, it in held if it.base not in (None, COMMITTED)}
        marks |= {folded(path): _users(known, path, time) for path in self.adopted}
        self.started = now() - _CLOCK_TICK
        return Notes.model_construct(
            marks={k: it for k, it in marks.items() if it != known.notes.marks.get(k)}
        )

    def end(self, known: Authorship) -> Notes:
        time = now()
        marks = {folded(it): Mark("new", time) for it in self._absent if os.path.lexists(it)}
        marks |= {folded(it): Mark("log", time) for it in self.logs if it in self._absent or known.made(it)}
        # The user's work may be in a stash or on another branch, and come back under its name.
        marks = {key: it for key, it in marks.items() if not known.notes.marks.get(key, it).is_users}
        return Notes.model_construct(marks=marks, spans=list(self._spans(time)))

    def _spans(self, end: int) -> Iterator[Span]:
        """One for what it is known to write, and one for the time in which it may have written the rest."""
        start = self.started
        written = {it for it in (*self.targets, *self._absent, self.worktree) if it and os.path.lexists(it)}
        known = Span(start, end, self.copies, tuple(sorted(map(folded, written))))
        if self.lacks_survey or end - start > LONG_CALL:
            until = start + LONG_CALL * (not self.lacks_survey)
            yield known if self.worktree else known._replace(commits_until=until)
        elif self.needs_survey or (self.copies and any(map(os.path.isdir, (*written, *self.named)))):
            yield from [known] * bool(written)
            yield Span(start, end, self.copies)
        else:
            yield known._replace(commits_until=start)
            # A file keeps its time when it is moved, or renamed as a backup.
            stamps = sorted(it for it in _stamps({*written, *self.named}) if start <= it <= end)
            if stamps:
                yield Span(stamps[0], stamps[-1], self.copies)


def _stamps(paths: Iterable[Path]) -> Iterator[int]:
    for path in paths:
        with suppress(OSError, ValueError):
            status = path.lstat()
            if not stat.S_ISDIR(status.st_mode):
                yield from (status.st_mtime_ns // 1_000, status.st_ctime_ns // 1_000)


def _is_plain(call: Call) -> bool:
    words = call.words
    return call.program in _PLAIN and is_literal(call.cwd, *words) and not any("**" in it for it in words)


def _users(known: Authorship, path: Path, time: int) -> Mark:
    old = known.notes.marks.get(folded(path))
    return old._replace(base=None) if old and old.is_users else Mark("user", time)


def _transfers(calls: Iterable[Call], program: str) -> list[tuple[Path, Path]]:
    pairs: list[tuple[Path, Path]] = []
    for call in (it for it in calls if is_literal(it.cwd, *it.words)):
        with suppress(UnclearError, OSError, ValueError):
            pairs += transfers(call, program)
    return pairs


def _named(calls: Iterable[Call]) -> Iterator[Path]:
    for call in calls:
        for word in call.arguments[:MAX_NAMED]:
            word = word.rpartition("=")[2] if word.startswith(("--", "of=")) else word
            if "**" in word:
                continue  # matching it would walk the whole project
            if (
                word
                and word[0] != "-"
                and len(word) < 1_000
                and "\n" not in word
                and is_literal(call.cwd, word)
            ):
                with suppress(UnclearError, OSError, ValueError):
                    yield from (Path(os.path.realpath(it)) for it in call.paths(word))


def _first_missing(path: Path) -> Path:
    while not os.path.lexists(path.parent) and path != path.parent:
        path = path.parent
    return path


def _moved(source: Path, target: Path, known: Authorship, new: dict[str, Mark], time: int) -> dict[str, Mark]:
    """The user's work stays the user's under its new name."""
    old, key = folded(source), folded(real(str(target)))
    held = dict(known.marks_within(source)) if source.is_dir() else {}
    if own := new.get(old) or known.notes.marks.get(old):
        held[old] = own
    theirs = [name for name, it in held.items() if it.is_users and it.base != COMMITTED]
    around = known.mark_for(source)
    if os.path.lexists(source) and (around is None or around.is_users):
        theirs.append(old)
    return {key + name.removeprefix(old): Mark("moved", time) for name in theirs}
