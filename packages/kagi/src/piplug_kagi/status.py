"""Use and its price, and the report that the commands give."""

from typing import Self

from pydantic import BaseModel

from piplug import counted
from piplug_kagi.credentials import Credentials
from piplug_kagi.permission import Grant

SEARCH_DOLLARS = 0.012
PAGE_DOLLARS = 0.004


class Usage(BaseModel):
    calls: int = 0
    cached: int = 0
    searches: int = 0
    pages: int = 0

    def __add__(self, other: Self) -> Self:
        return self.model_copy(update={name: count + getattr(other, name) for name, count in self})

    def __str__(self) -> str:
        dollars = self.searches * SEARCH_DOLLARS + self.pages * PAGE_DOLLARS
        billed = f"{counted(self.searches, 'search', 'searches')} and {counted(self.pages, 'page')}"
        return (
            f"{counted(self.calls, 'call')}, {self.cached} from the cache; about ${dollars:.3f} for {billed}"
        )


def describe_access(credentials: Credentials, grant: Grant, now: float) -> str:
    return f"Kagi key: {_key(credentials)}\nPermission: {_permission(credentials, grant, now)}"


def _key(credentials: Credentials) -> str:
    if credentials.key is None:
        return "none. /kagi-load-key asks for one."
    where = ", ".join(map(str, credentials.saved_in)) or "in memory only"
    return "; ".join([where, *(f"another in {place} is not in use" for place in credentials.other_keys)])


def _permission(credentials: Credentials, grant: Grant, now: float) -> str:
    held = [f"always, saved in {credentials.permit}"] if credentials.permit else []
    if grant.holds(now):
        left = grant.minutes_left(now)
        held.append("this session" + (f", for {counted(left, 'more minute')}" if left else ""))
    reason = (
        f"{credentials.disabled[0]} turns it off" if credentials.disabled else "the key in use is not there"
    )
    idle = [] if credentials.permit else credentials.enabled
    return "; ".join(
        [*(held or ["none"]), *(f"kagi.enabled in {it} does not count: {reason}" for it in idle)]
    )
