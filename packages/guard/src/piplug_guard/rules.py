"""The user's allow, ask and deny rules."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from piplug_guard.shell.calls import UNKNOWN, Call, Options


def words_of(rule: str) -> list[str]:
    words = ["".join(parts) for parts in re.findall(r""""([^"]*)"|'([^']*)'|(\S+)""", rule)]
    return [f"{Path.home()}{word[1:]}" if word.startswith("~/") else word for word in words]


def catches(rule: str, call: Call) -> bool:
    """For ask and deny, so it errs towards a match: options may come anywhere, and more words may follow."""
    program, *rest = words_of(rule) or [""]
    if call.program == ">" or not fnmatchcase(call.program, program.rpartition("/")[2].casefold()):
        return False
    wanted, given = Options.of(rest), Options.of(call.arguments)
    if not all(any(fnmatchcase(name, it) for name, _ in given.given) for it, _ in wanted.given):
        return False
    waiting = [it for it in wanted.operands if it != "*"]
    for previous, word in zip(call.words, call.arguments, strict=False):
        if not waiting:
            break
        if word == UNKNOWN or fnmatchcase(word.casefold(), waiting[0].casefold()):
            del waiting[0]
        elif not (word.startswith("-") or previous.startswith("-") or "/" in waiting[0]):
            return False
    return not waiting


def permits(rule: str, call: Call) -> bool:
    """For allow, so it is strict: the command starts with these words, and no other path follows a path."""
    patterns: Sequence[str] = words_of(rule)
    if not patterns or len(call.words) < len(patterns):
        return False
    if len(patterns) > 1 and "/" in patterns[-1]:
        patterns = [*patterns, *[patterns[-1]] * (len(call.words) - len(patterns))]
    return all(
        UNKNOWN not in word and fnmatchcase(_tidy(word), _tidy(pattern))
        for word, pattern in zip(call.words, patterns, strict=False)
    )


def _tidy(word: str) -> str:
    return posixpath.normpath(word) if "/" in word else word
