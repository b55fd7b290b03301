"""The choices that the user has, and how long each lasts."""

import math
from enum import StrEnum
from typing import Self

from pydantic import BaseModel

from piplug_kagi.credentials import Credentials

TIMED_SECONDS = 30 * 60


class Choice(StrEnum):
    ONCE = "Allow once"
    TIMED = "Allow for 30 minutes in session"
    SESSION = "Allow for session"
    ALWAYS = "Allow always"
    ALWAYS_WITH_KEY = "Allow always and persist key"
    DENY = "Deny once"
    ABORT = "Abort"


def offered(credentials: Credentials) -> list[Choice]:
    """Never a choice that would save a permission which does not count."""
    always = Choice.ALWAYS if credentials.saved_in else Choice.ALWAYS_WITH_KEY
    lasting = [] if credentials.disabled else [always]
    return [Choice.ONCE, Choice.TIMED, Choice.SESSION, *lasting, Choice.DENY, Choice.ABORT]


class Grant(BaseModel):
    """Permission for this session. Times are the wall clock's, which runs on while a laptop sleeps."""

    given: bool = False
    until: float | None = None

    @classmethod
    def of(cls, choice: Choice, now: float) -> Self:
        timed = choice is Choice.TIMED
        return cls(given=timed or choice is Choice.SESSION, until=now + TIMED_SECONDS if timed else None)

    def holds(self, now: float) -> bool:
        return self.given and (self.until is None or now < self.until)

    def minutes_left(self, now: float) -> int | None:
        return None if self.until is None else math.ceil((self.until - now) / 60)
