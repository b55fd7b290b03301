"""Who made a change that two snapshots show: one of the commands that ran between them, or the user."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from piplug_undo.store import Origin

SAVED_AFTERWARDS = "it was saved just after a command, and the change may be yours"
TWO_TURNS = "a command of another turn was running when it changed"
MOVED_IN = "it was moved or copied here, and this may be the only copy"
CUT_OFF = "Pi ended while a command ran, and the change may be yours"
# The clock that stamps files lags behind by up to a tick.
_TICK = 0.02


@dataclass(frozen=True)
class Call:
    key: str
    origin: Origin
    agent: str | None = None
    """Pi checks all the calls of one reply before it runs any. So when an agent's call is checked, its other
    open calls have not begun. None for a call that a script or a plugin makes, of which that is not true."""


@dataclass
class Command:
    """A call that may change any file."""

    call: Call
    text: str
    began: float = math.inf
    ended: float = math.inf
    doubt: str = ""

    @cached_property
    def words(self) -> set[str]:
        """Among them are the names of the files that it mentions."""
        return set(re.findall(r"[\w.-]+", self.text))


def find_author(
    name: str, changed: float | None, commands: Sequence[Command], since: float, now: float
) -> tuple[Command, str] | None:
    """The command, with the reason to doubt it if there is one. None for the user.

    `changed` is the file's own time of change. It says nothing if it is not between the snapshots, as when
    the file's folder was moved.
    """
    running = list(commands)
    if changed is not None and since < changed <= now:
        running = [it for it in commands if it.began - _TICK <= changed <= it.ended]
        if not running:
            # A save after a command's end hides whether the command changed the file too.
            earlier = [it for it in commands if it.ended < changed]
            earlier = [it for it in earlier if name in it.words] or earlier
            return (earlier[-1], SAVED_AFTERWARDS) if earlier else None
    for likely in (running, [it for it in running if name in it.words]):
        if len({it.call.origin for it in likely}) == 1:
            return likely[-1], likely[-1].doubt
    return running[-1], TWO_TURNS


def is_older(written: float, command: Command) -> bool:
    """Whether bytes that were `written` then were there before it. Some file systems count in two seconds."""
    return written < command.began - (2 if written.is_integer() else _TICK)
