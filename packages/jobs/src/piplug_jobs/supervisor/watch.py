"""A job's `watch` pattern: its matches are gathered into batches, and a flood switches it off."""

from collections import deque

from piplug_jobs.supervisor.patterns import Pattern
from piplug_jobs.supervisor.protocol import News, RefusedError

BATCH_SECONDS = 0.2
_SHOWN = 20
_MAX_UNSEEN = 1_000
_MAX_BATCHES_A_MINUTE = 10


class Watch:
    def __init__(self, pattern: str) -> None:
        self._pattern = Pattern(pattern)
        self._told: deque[float] = deque(maxlen=_MAX_BATCHES_A_MINUTE)

    def scan(self, lines: str, news: News, now: float) -> bool:
        """Add the matches to `news`, and say whether there were any. A flood raises RefusedError."""
        if not (found := [match for _, match in self._pattern.find(lines)]):
            return False
        if not news.matches:
            self._told.append(now)
        room = _SHOWN - len(news.matches)
        news.matches += found[:room]
        news.more_matches += len(found[room:])
        too_often = len(self._told) == _MAX_BATCHES_A_MINUTE and now - self._told[0] < 60
        if too_often or news.more_matches > _MAX_UNSEEN:
            raise RefusedError("The watch matched too often, and is now off.")
        return True
