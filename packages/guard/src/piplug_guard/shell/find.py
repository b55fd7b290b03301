"""The command line of `find`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Self

from piplug_guard.shell.calls import FOUND, Call

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_PRINTS = ("-print", "-print0")
# Every other action, with the number of values that it takes.
_ACTIONS = {"-delete": 0, "-ls": 0, "-printf": 1, "-fls": 1, "-fprint": 1, "-fprint0": 1, "-fprintf": 2}
_TESTS = re.compile(r"-(i?(name|path|regex|wholename)|[acm](time|min)|newer\w*|empty|size|user|perm|xtype)")


@dataclass(frozen=True)
class Search:
    call: Call
    flags: Sequence[str]
    roots: Sequence[str]
    terms: Sequence[Sequence[str]]
    """The expression, word by word, but with each action and its values as one term."""

    @classmethod
    def of(cls, call: Call) -> Self:
        flags = list(takewhile(lambda word: word in ("-H", "-L", "-P", "-E", "-x"), call.arguments))
        roots = list(takewhile(lambda it: not it.startswith(("-", "(", "!")), call.arguments[len(flags) :]))
        terms, rest = [], iter(call.arguments[len(flags) + len(roots) :])
        for word in rest:
            command = takewhile(lambda it: it not in (";", "+"), rest)
            terms.append([word, *(command if word in _RUNS else islice(rest, _ACTIONS.get(word, 0)))])
        return cls(call, flags, roots or ["."], terms)

    @property
    def only_prints(self) -> bool:
        return not any(term[0] in _RUNS or term[0] in _ACTIONS for term in self.terms)

    def commands(self) -> Iterator[tuple[int, Sequence[str]]]:
        return ((place, term) for place, term in enumerate(self.terms) if term[0] in _RUNS and term[1:])

    def deletions(self) -> list[int]:
        return [place for place, term in enumerate(self.terms) if term[0] == "-delete"]

    def stand_ins(self) -> list[str]:
        """What stands for its results. With no test, that is all that its folders hold."""
        words = [term[0] for term in self.terms]
        tests = [
            (test, value)
            for before, test, value in zip(["", *words], words, [*words[1:], ""], strict=False)
            if before not in ("!", "-not") and value != "*"
        ]
        selective = ("-type", "l") in tests or any(_TESTS.fullmatch(test) for test, _ in tests)
        pattern = "" if selective else "*"
        if not {"-o", "-or", ",", "!", "-not"} & {*words}:
            pattern = next((value for test, value in tests if test == "-name"), pattern)
        if ("-name", ".git") in tests and not {"-prune", "-mindepth"} & {*words}:
            pattern = ".git"
        return [f"{root}/{FOUND}{pattern}" for root in self.roots]

    def listing(self, place: int | None) -> list[str] | None:
        """An expression with no effects that prints what reaches the action at `place`, or its own output."""
        words = [term[0] for term in self.terms]
        if place is None:
            printing = ["-print0" if word in _PRINTS else word for word in words]
            return printing if "-print0" in printing else [*(["(", *words, ")"] if words else []), "-print0"]
        # An earlier command is a test too. Taken as true, it can only add results, unless it is negated.
        if any(word in _RUNS for word in words[:place]) and {"!", "-not", "-o", "-or"} & {*words}:
            return None
        actions = {*_RUNS, *_PRINTS, *_ACTIONS}
        quiet = ["-true" if word in actions else word for word in words]
        return [*["-depth"] * ("-delete" in words), *quiet[:place], "-print0", *quiet[place + 1 :]]
