"""When the team's next request may leave: not past the team's limit, and not into a provider's rate limit."""

import asyncio
import random
import re
import time
from dataclasses import dataclass, field

FIRST_PAUSE = 1.0
LONGEST_PAUSE = 30.0
GIVE_UP_AFTER = 3_600
_SPACING = 0.25
_SPACED_FOR = 60
_RATE_LIMIT = re.compile(
    r"rate.?limit|too many requests|overloaded|(?<![a-z0-9])[45]29(?![a-z0-9])", re.IGNORECASE
)
# These come with a 429 too, and waiting does not help. Pi does not retry them either.
_SPENT = re.compile(
    r"usage.?limit|insufficient.quota|quota exceeded|out of budget|balance|billing|\"code\"\s*:\s*\"?1308\b",
    re.IGNORECASE,
)


def is_rate_limit(error: str | None) -> bool:
    return bool(error and _RATE_LIMIT.search(error) and not _SPENT.search(error))


@dataclass
class Backoff:
    """One provider's rate limit. All of its requests pause together, and then leave one by one."""

    pause: float = 0
    open_at: float = 0
    refused_at: float = -_SPACED_FOR
    refusing_since: float | None = None
    paused_until: float = 0
    _line: asyncio.Lock = field(default_factory=asyncio.Lock)

    def refused(self, now: float) -> None:
        """Requests that were already on their way when the pause began do not lengthen it."""
        self.refused_at = now
        if self.refusing_since is None:
            self.refusing_since = now
        if now >= self.paused_until:
            self.pause = min(max(2 * self.pause, FIRST_PAUSE), LONGEST_PAUSE)
            self.open_at = self.paused_until = now + self.pause

    def served(self) -> None:
        self.pause, self.refusing_since = 0, None

    def active(self, now: float) -> bool:
        return now < self.refused_at + _SPACED_FOR

    def hopeless(self, now: float) -> bool:
        return self.refusing_since is not None and now > self.refusing_since + GIVE_UP_AFTER

    async def turn(self) -> None:
        async with self._line:
            while (wait := self.open_at - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            if self.active(now := time.monotonic()):
                self.open_at = now + _SPACING * random.uniform(0.5, 1.5)


@dataclass
class RequestCount:
    """The requests of workers and reviewers since the user's last message."""

    answered: int = 0
    under_way: set[str] = field(default_factory=set)
    """The ids of the children that wait for a reply."""
    exhausted: bool = False
    """The limit was reached with no user to ask, so nothing more may start."""

    @property
    def used(self) -> int:
        return self.answered + len(self.under_way)

    def reset(self) -> None:
        self.answered, self.exhausted = 0, False
