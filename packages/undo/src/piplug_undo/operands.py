"""The ignored files that a command moves, and the ignored secrets that it writes or deletes.

No snapshot has them, so they are read by name. A wrong guess costs only the reading of a file.
"""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from piplug.git import looks_secret

_MAX_CHARACTERS = 20_000
_MAX_MATCHES = 1_000
_MAX_FILES = 200
_MAX_BYTES = 50_000_000
_WRITERS = {"mv", "rm", "unlink", "shred", "truncate", "cp", "ln", "sed", "perl", "tee", "chmod", "clean"}
_MAY_WRITE = re.compile(rf">|\b({'|'.join(_WRITERS)})\b")
_SEPARATORS = "();|&\n"


@dataclass(frozen=True)
class Ignored:
    root: Path
    names: Set[str]
    """As a snapshot lists them."""

    def touched_by(self, command: str, cwd: Path) -> list[Path]:
        """With the places to which it may move them."""
        found, room = [], _MAX_BYTES
        with suppress(OSError, ValueError):
            for path in dict.fromkeys(islice(self._touched(command, cwd), _MAX_FILES)):
                size = path.lstat().st_size if os.path.lexists(path) else 0
                if self.root in path.parents and ".git" not in path.parts and size <= room:
                    found.append(path)
                    room -= size
        return found

    def _touched(self, command: str, start: Path) -> Iterator[Path]:
        cwd = start
        for words in _simple_commands(command):
            if words[0] == "cd" and words[1:]:
                cwd = cwd / words[-1]
            place = next((n for n, it in enumerate(words) if it.rpartition("/")[2] in _WRITERS), None)
            if place is None:
                continue
            program = words[place].rpartition("/")[2]
            operands = [it for it in words[place + 1 :] if it and not it.startswith("-")]
            if program == "clean":
                operands = ["."] * ("git" in words)
            for folder in dict.fromkeys([cwd, start]):  # the `cd` may have been a subshell's
                paths = [path for it in operands for path in _matches(it, folder)]
                if program == "mv" and paths:
                    yield from self._moved(paths[:-1], paths[-1])
                for path in paths:
                    yield from filter(looks_secret, self._at(path) if os.path.lexists(path) else [path])

    def _moved(self, sources: Sequence[Path], target: Path) -> Iterator[Path]:
        for source in sources:
            for path in self._at(source):
                places = (it / path.relative_to(source) for it in (target, target / source.name))
                yield from (path, *(it for it in places if not os.path.isdir(it)))  # noqa: PTH112 (never raises)
        if not target.is_dir():
            yield from self._at(target)

    def _at(self, path: Path) -> list[Path]:
        """The ignored file, or the files in this folder that are ignored one by one."""
        if not path.is_relative_to(self.root):
            return []
        name = path.relative_to(self.root)
        if os.path.isdir(path) and not path.is_symlink():  # noqa: PTH112
            prefix = "".join(f"{it}/" for it in name.parts)
            inside = (self.root / it for it in sorted(self.names) if it.startswith(prefix))
            return [it for it in inside if not it.is_dir()]
        is_ignored = any(it.as_posix() in self.names for it in (name, *name.parents))
        return [path] if is_ignored and os.path.lexists(path) else []


def may_touch(command: str) -> bool:
    """By a glance at the text."""
    return bool(_MAY_WRITE.search(command, 0, _MAX_CHARACTERS))


def _simple_commands(command: str) -> Iterator[list[str]]:
    """A redirection comes as a `tee` of its own."""
    lexer = shlex.shlex(
        command[:_MAX_CHARACTERS].replace("\\\n", ""), posix=True, punctuation_chars="();|&\n<>"
    )
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    with suppress(ValueError):  # an open quote, as in a here-document
        for word in lexer:
            if word and not word.strip(_SEPARATORS):
                yield from [words] * bool(words)
                words = []
            elif ">" in word and not word.strip("<>&|"):
                words = words[:-1] if words and words[-1].isdigit() else words
                yield ["tee", lexer.get_token() or ""]
            else:
                words.append(word)
    yield from [words] * bool(words)


def _matches(word: str, folder: Path) -> list[Path]:
    is_pattern = glob.has_magic(word) and not os.path.lexists(folder / word)
    names = sorted(islice(glob.iglob(word, root_dir=folder), _MAX_MATCHES)) if is_pattern else [word]  # noqa: PTH207
    places = (Path(os.path.normpath(folder / os.path.expanduser(it))) for it in names)  # noqa: PTH111
    return [Path(os.path.realpath(it.parent), it.name) for it in places]
