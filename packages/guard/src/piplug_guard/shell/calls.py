"""One program that a script would run, as far as can be known without running anything."""

import glob
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Self

from piplug.paths import native_path

# Private-use characters stand in a word for what only the running shell will know.
UNKNOWN = "\ue000"
NAME = "\ue001"
"""Part of one file name, such as a process id or a date."""
FOUND = "\ue002"
"""Paths at any depth, as `find` gives them."""

FRESH = f"{NAME}.new"
"""Ends the name of what `mktemp` has just made."""
LISTED = f"{NAME}*{NAME}"
"""Every name in a folder, as `ls` gives them."""
REVISION = f"{NAME}.rev"
"""The name of a branch or a commit."""

MAX_MATCHES = 50_000
_MARKS = re.compile(f"[{UNKNOWN}{NAME}{FOUND}]")
_SHOWN = re.compile("|".join(map(re.escape, [FRESH, LISTED, REVISION, f"{FOUND}*"])) + f"|{_MARKS.pattern}")


def words_in(text: str) -> frozenset[str]:
    return frozenset(text.split())


def is_literal(*words: str) -> bool:
    return not _MARKS.search("".join(words))


def shown(text: str) -> str:
    text = _SHOWN.sub("…", text)
    return text if len(text) <= 200 else f"{text[:199]}…"


class UnclearError(Exception):
    """Guard cannot tell what would happen. The message says why."""


@dataclass(frozen=True)
class Call:
    words: Sequence[str]
    cwd: str
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those that the script has set."""
    stdin: str = UNKNOWN
    succeeded: Sequence["Call"] = field(default=(), compare=False, repr=False)
    """Earlier moves and git commands without whose success this call is not reached."""
    replaces: bool = False
    """For a redirection: whether it empties the file or puts an old version in it."""

    @property
    def program(self) -> str:
        # Some file systems ignore letter case.
        return self.words[0].rpartition("/")[2].casefold().removesuffix(".exe")

    @property
    def arguments(self) -> Sequence[str]:
        return self.words[1:]

    def path(self, *words: str) -> str:
        """Where an argument points. A last slash stays, since it makes programs follow a link."""
        return os.path.join(self.cwd, *map(native_path, words))  # noqa: PTH118

    def paths(self, word: str, *, hidden: bool = False) -> list[str]:
        """The same, and what it matches as a pattern. Quotes are gone by now, so it may be either."""
        whole = self.path(word)
        if UNKNOWN in whole or FRESH in whole or not (glob.has_magic(whole) or not is_literal(whole)):
            return [whole]
        start = self.cwd if whole.startswith(self.cwd) else ""
        pattern = start.replace("[", "[[]") + whole[len(start) :].replace("[^", "[!")
        if FOUND in pattern or LISTED in pattern:
            hidden = True
        pattern = re.sub(f"{FOUND}\\*?$", "*", pattern.replace(LISTED, "*").replace(REVISION, "*"))
        pattern = pattern.replace(FOUND, "**/*").replace(NAME, "*")
        matches = glob.iglob(pattern, recursive="/**/" in pattern, include_hidden=hidden)  # noqa: PTH207
        found = list(islice(matches, MAX_MATCHES + 1))
        if len(found) > MAX_MATCHES:
            raise UnclearError(f"it names over {MAX_MATCHES:,} files")
        return [whole, *sorted(found)]

    @property
    def text(self) -> str:
        return " ".join(shlex.quote(it) if re.search(r"""[\s'"\\$;&|]|^$""", it) else it for it in self.words)

    def __str__(self) -> str:
        return shown(self.text)


@dataclass(frozen=True)
class Options:
    given: Sequence[tuple[str, str]]
    operands: Sequence[str]

    @classmethod
    def of(cls, words: Sequence[str], valued: Collection[str] = (), *, leading: bool = False) -> Self:
        """As getopt reads them. `valued` options take a value; `leading` ones end at the first operand."""
        given: list[tuple[str, str]] = []
        operands: list[str] = []
        rest = iter(words)
        for word in rest:
            if word == "--":
                operands += rest
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                given.append((name, next(rest, "") if name in valued and not equals else value))
            elif word.startswith("-") and word != "-":
                for end, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in valued:
                        given.append((f"-{letter}", word[end:] or next(rest, "")))
                        break
                    given.append((f"-{letter}", ""))
            else:
                operands += [word, *rest] if leading else [word]
        return cls(given, operands)

    def values(self, *names: str) -> list[str]:
        """A long option may be cut short, as in `--recur`."""
        return [
            value
            for option, value in self.given
            if any(name == option or (len(option) > 2 and name.startswith(option)) for name in names)
        ]

    def has(self, *names: str) -> bool:
        return bool(self.values(*names))
