"""Deciding when an agent's repeating is a loop, and whether to correct it or stop it."""

import asyncio
from collections import defaultdict
from typing import Literal

from pydantic import BaseModel

from piplug import one_line
from piplug.events import RepeatedCall
from piplug_watchdog.calls import Calls
from piplug_watchdog.prose import Prose

MAX_CORRECTIONS = 3
# How often one call, and a cycle of several, may come before the correction and before the stop.
_ONE_CALL = (4, 7)
_CYCLE = (3, 5)


class Loop(BaseModel):
    version: Literal[1] = 1
    description: str
    """What the model did, to follow "the model" or "you"."""
    stops: bool = False


class Watch:
    """One agent's run."""

    def __init__(self) -> None:
        self._calls = Calls()
        self._reply = 0
        self._prose: dict[str, Prose] | None = None
        self._corrected: set[object] = set()
        self.stopping = asyncio.Lock()
        """Held from the cut of a reply until its run has been stopped."""

    def saw(self, call: RepeatedCall) -> Loop | None:
        if not (cycle := self._calls.add(call)):
            return None
        correct_at, stop_at = _ONE_CALL if len(cycle.tools) == 1 else _CYCLE
        if cycle.times < (stop_at if cycle.calls in self._corrected else correct_at):
            return None
        tools = ", ".join(cycle.tools)
        did = f"made the same {tools} call" if len(cycle.tools) == 1 else f"went round the calls {tools}"
        return self._judge(cycle.calls, f"{did} {cycle.times} times with the same result")

    def read(self, reply: int, kind: str, text: str) -> tuple[Loop, int] | None:
        """A loop, and how much of the reply's text is worth keeping."""
        if reply != self._reply:
            self._reply, self._prose = reply, defaultdict(Prose)
        if self._prose is None or not (found := self._prose[kind].add(text)):
            return None
        keep = found.start if kind == "text" else self._prose["text"].length
        self._prose = None  # more of this reply may be on its way
        passage = one_line(found.passage)
        quoted = passage if len(passage) <= 60 else f"{passage[:59]}…"
        verb = "said" if kind == "text" else "thought"
        return self._judge("prose", f'{verb} "{quoted}" {found.times} times'), keep

    def for_next_run(self) -> "Watch":
        """A clean slate. What is still on its way of the last reply must not count as a new loop."""
        fresh = Watch()
        fresh._reply, fresh._prose = self._reply, None
        return fresh

    def _judge(self, loop: object, did: str) -> Loop:
        stops = loop in self._corrected or len(self._corrected) >= MAX_CORRECTIONS
        self._corrected.add(loop)
        if stops:
            self._calls, self._corrected = Calls(), set()
        return Loop(description=did, stops=stops)
