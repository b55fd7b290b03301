"""Where `mv`, `cp` and `ln` put things."""

import glob
import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from piplug_guard.shell.calls import UNKNOWN, Call, Options
from piplug_guard.shell.git import Command


def real(path: str) -> Path:
    """With links followed as `rm` and `mv` follow them: the last one only before a slash."""
    folder, name = os.path.split(path)
    return Path(os.path.realpath(path)) if name in ("", ".", "..") else Path(os.path.realpath(folder), name)


class PathSet:
    """Paths and patterns, to compare many others with."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths: set[Path] = set()
        self._above: set[Path] = set()
        self._patterns: list[str] = []
        self.add(paths)

    def add(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._paths.add(path)
            self._above.update(path.parents)
            if glob.has_magic(str(path)) and not os.path.lexists(path):
                self._patterns.append(str(path))

    def overlaps(self, path: Path) -> bool:
        """Whether one of them is, holds or matches the path, or lies in it."""
        return path in self._above or any(
            it in self._paths or any(fnmatch(str(it), pattern) for pattern in self._patterns)
            for it in (path, *path.parents)
        )


def options_of(call: Call) -> Options:
    return Options.of(call.arguments, ("-t", "--target-directory", "-S", "--suffix"))


def transfers(call: Call, program: str) -> Iterator[tuple[Path, Path]]:
    """Each source and its new path, if this is a call of `program`. `git mv` counts as `mv`."""
    if call.program == "git" and program == "mv" and (git := Command.of(call)).action == "mv":
        call = Call(git.globals.operands, str(git.cwd))
    if call.program != program:
        return
    options = options_of(call)
    folders = options.values("-t", "--target-directory")
    *words, last = [*options.operands, *folders[-1:]] or [""]
    if UNKNOWN in (target := call.path(last)):
        return
    sources = [it for word in words for it in call.paths(word)[1:] or [call.path(word)]]
    inside = folders or len(sources) > 1 or last.endswith("/") or os.path.isdir(target)  # noqa: PTH112
    if options.has("-T", "--no-target-directory") or (program == "ln" and options.has("-n")):
        inside = False
    for source in sources:
        name = os.path.basename(source.rstrip("/"))  # noqa: PTH119 (a Path would drop the dot of `a/.`)
        yield real(source), real(os.path.join(target, name) if inside else target)  # noqa: PTH118
