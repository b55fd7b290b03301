"""The model's patterns. It may mean one as a regular expression or as plain text, so both match."""

import re
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from piplug_jobs.supervisor.protocol import Match, RefusedError

_SECONDS = 2
_LINE = 300
_JAVASCRIPT_GROUP = re.compile(r"(?<!\\)\(\?<(?=[A-Za-z_])")


class Pattern:
    """One with no capital letter ignores case."""

    def __init__(self, text: str) -> None:
        self._text = text
        has_capital = any(map(str.isupper, re.sub(r"\\.|\(\?P?<\w+>", "", text)))
        flags = re.NOFLAG if has_capital else re.IGNORECASE
        self._literal = self._expression = re.compile(re.escape(text), flags)
        with suppress(re.error, OverflowError, RecursionError), warnings.catch_warnings(action="ignore"):
            self._expression = re.compile(_JAVASCRIPT_GROUP.sub("(?P<", text), flags)

    def find(self, text: str) -> list[tuple[int, Match]]:
        """The matching lines, with their numbers. Raises RefusedError if that takes too long."""
        expression, literal = self._expression.search, self._literal.search
        matches: dict[str, Match | None] = {}
        found = []
        with _time_limit(f"The pattern {self._text} is too slow. Use a simpler one."):
            for number, line in enumerate(text.split("\n"), 1):
                if line not in matches:
                    match = line and (expression(line) or literal(line))
                    matches[line] = _described(match) if match else None
                if known := matches[line]:
                    found.append((number, known))
        return found


def _described(match: re.Match[str]) -> Match:
    line = match.string
    if len(line) > _LINE:
        start = max(0, match.start() - _LINE // 3)
        line = f"{'…' * bool(start)}{line[start : start + _LINE]}…"
    return Match(line.rstrip(), {name: it[:_LINE] for name, it in match.groupdict().items() if it})


@contextmanager
def _time_limit(message: str) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        raise RefusedError(message)

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
