"""Finding a cycle in an agent's tool calls."""

import json
import re
from collections import deque
from dataclasses import dataclass

from piplug.events import RepeatedCall

LONGEST_CYCLE = 4
_WAITING = re.compile(r"sleep|wait|poll|watch", re.IGNORECASE)


def _waits(call: RepeatedCall) -> bool:
    """It says that it waits, and did; or it succeeded after a long time, as a long poll does."""
    if call.duration_ms >= 2_000 and not call.is_error:
        return True
    return call.duration_ms >= 50 and _WAITING.search(f"{call.tool_name} {call.args}") is not None


@dataclass(frozen=True)
class Cycle:
    calls: frozenset[int]
    """Names the cycle, wherever in it one starts counting."""
    tools: tuple[str, ...]
    times: int


class Calls:
    def __init__(self) -> None:
        self._recent: deque[tuple[int, str]] = deque(maxlen=LONGEST_CYCLE)
        # For each length of cycle, how many calls in a row have equalled the one that far back.
        self._matches: dict[int, int] = {}
        self._last = 0

    def add(self, call: RepeatedCall) -> Cycle | None:
        """The cycle that this call completes for at least the second time; of several, the most repeated."""
        if _waits(call):
            return None
        before = self._matches if call.number == self._last + 1 else {}
        self._last = call.number
        self._matches = {it: before.get(it, 0) + 1 for it in call.repeats if it <= LONGEST_CYCLE}
        same = hash(json.dumps([call.tool_name, call.args, call.text], sort_keys=True))
        self._recent.append((same, call.tool_name))
        found = []
        for length, matches in self._matches.items():
            if repeats := matches // length:
                calls, tools = zip(*list(self._recent)[-length:], strict=True)
                found.append(Cycle(frozenset(calls), tools, repeats + 1))
        return max(found, key=lambda cycle: cycle.times, default=None)
