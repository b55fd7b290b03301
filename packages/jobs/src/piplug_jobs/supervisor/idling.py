"""Telling that a job which was to end by itself is not going to: it asks for input, is a server, or hangs."""

from collections.abc import Sequence

import psutil

from piplug_jobs.supervisor import tree
from piplug_jobs.supervisor.protocol import Idle

PROMPT_SECONDS, LISTENING_SECONDS, SILENT_SECONDS = 2, 10, 300
_IDLE_SHARE_OF_A_CORE = 0.02
_SERVING_SHARE_OF_A_CORE = 0.1
_SECONDS_BETWEEN_SAMPLES = 5


class IdleCheck:
    """One stretch of time in which a job has printed nothing."""

    def __init__(self, printed: float) -> None:
        self._printed = self._checked = self._worked = printed
        self._used: float | None = None

    def is_due(self, now: float) -> bool:
        """The longer it is silent, the less often its processes are looked at."""
        return now - self._checked >= min(10, max(0.5, (now - self._printed) / 5))

    def has_just_printed(self, now: float) -> bool:
        return now - self._printed < LISTENING_SECONDS

    def judge(self, now: float, processes: Sequence[psutil.Process], *, at_prompt: bool) -> Idle:
        used, before = tree.processor_time(processes), self._used
        allowed = _IDLE_SHARE_OF_A_CORE * (now - self._checked)
        self._used, self._checked = used, now
        if before is None:
            return ""
        if abs(used - before) > allowed or tree.is_working(processes):
            self._worked = now
        resting = now - self._worked
        if at_prompt and resting >= PROMPT_SECONDS:
            return "prompt"
        if resting >= LISTENING_SECONDS and tree.ports(processes):
            return "listening"
        return "silent" if resting >= SILENT_SECONDS else ""


class ServerCheck:
    """For a job that keeps printing. A test run may listen too, but it is busy, or changes its ports."""

    def __init__(self, started: float) -> None:
        self._checked = self._worked = started
        self._used = 0.0
        self._listening_since: dict[int, float] = {}

    def is_due(self, now: float) -> bool:
        return now - self._checked >= _SECONDS_BETWEEN_SAMPLES

    def is_server(self, now: float, used: float, ports: set[int]) -> bool:
        """`used` is all of its processor time so far."""
        if abs(used - self._used) > _SERVING_SHARE_OF_A_CORE * (now - self._checked):
            self._worked = now
        self._used, self._checked = used, now
        self._listening_since = {it: self._listening_since.get(it, now) for it in ports}
        listening = now - min(self._listening_since.values(), default=now)
        return min(listening, now - self._worked) >= LISTENING_SECONDS or listening >= SILENT_SECONDS
