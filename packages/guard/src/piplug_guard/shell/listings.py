"""The seam through which a script's `find`, `ls` and patterns get their real results."""

from collections.abc import Sequence
from typing import Protocol

from piplug_guard.shell.calls import Call
from piplug_guard.shell.find import Search


class Listings(Protocol):
    def output(self, call: Call) -> str | None:
        """What it prints, if it only lists names. Every call of the script is shown to this, in order."""

    def found(self, search: Search, place: int) -> Sequence[str]:
        """The paths that reach one action of a `find`, or their stand-ins."""

    def matches(self, call: Call, word: str) -> Sequence[str]:
        """The words that bash makes of a pattern."""
