"""Telling that a job which was to end by itself is not going to: it asks for input, is a server, or hangs."""

from collections.abc import Sequence

import psutil

from piplug_jobs.supervisor import tree
from piplug_jobs.supervisor.protocol import Idle

PROMPT_SECONDS, LISTENING_SECONDS, SILENT_SECONDS = 2, 10, 300
_IDLE_SHARE_OF_A_CORE = 0.02


class IdleCheck:
    """One stretch of time in which a job has printed nothing."""

    def __init__(self, printed: float) -> None:
        self._printed = self._checked = self._worked = printed
        self._used: float | None = None

    def is_due(self, now: float) -> bool:
        """The longer it is silent, the less often its processes are looked at."""
        return now - self._checked >= min(10, max(0.5, (now - self._printed) / 5))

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
        if resting >= LISTENING_SECONDS and tree.is_listening(processes):
            return "listening"
        return "silent" if resting >= SILENT_SECONDS else ""
