"""Finding a cycle in an agent's tool calls."""

import json
import re
from collections import deque
from dataclasses import dataclass

LONGEST_CYCLE = 4
_WAITING = re.compile(r"sleep|wait|poll|watch", re.IGNORECASE)


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: object
    result: object
    failed: bool
    seconds: float

    @property
    def waits(self) -> bool:
        """It says that it waits, and did; or it succeeded after a long time, as a long poll does."""
        if self.seconds >= 2 and not self.failed:
            return True
        return self.seconds >= 0.05 and _WAITING.search(f"{self.tool} {self.arguments}") is not None


@dataclass(frozen=True)
class Cycle:
    calls: frozenset[int]
    """Names the cycle, wherever in it one starts counting."""
    tools: tuple[str, ...]
    times: int


class Calls:
    def __init__(self) -> None:
        self._recent: deque[tuple[int, str]] = deque(maxlen=LONGEST_CYCLE + 1)
        # For each length of cycle, how many calls in a row have equalled the one that far back.
        self._matches = [0] * (LONGEST_CYCLE + 1)

    def add(self, call: Call) -> Cycle | None:
        """The cycle that this call completes for at least the second time; of several, the most repeated."""
        if call.waits:
            self._recent.clear()
            self._matches = [0] * len(self._matches)
            return None
        same = hash(json.dumps([call.tool, call.arguments, call.result], sort_keys=True))
        self._recent.append((same, call.tool))
        found = []
        for length in range(1, len(self._recent)):
            self._matches[length] = self._matches[length] + 1 if self._recent[-1 - length][0] == same else 0
            if repeats := self._matches[length] // length:
                calls, tools = zip(*list(self._recent)[-length:], strict=True)
                found.append(Cycle(frozenset(calls), tools, repeats + 1))
        return max(found, key=lambda cycle: cycle.times, default=None)
