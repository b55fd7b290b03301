"""What a token costs when it is cached and when it is not, and whether the cache is still there."""

from dataclasses import dataclass

from piplug import Model
from piplug.context import RequestLimits

CHARACTERS_PER_TOKEN = 4
_CACHED, _NEW = 0.1, 1.25
_LONGEST_CACHE = 24 * 3600


@dataclass(frozen=True)
class Prices:
    cached: float = _CACHED
    new: float = _NEW
    in_dollars: bool = False
    """Whether these are dollars for a million tokens, and not only a ratio."""
    loses_whole_cache: bool = False
    """Claude looks for its cache only in a request's last 20 blocks, so an older edit loses all of it."""

    @property
    def patience(self) -> float:
        """How many times longer than at the usual prices a file is worth keeping, to save a re-read."""
        return max(1, self.new / self.cached * _CACHED / _NEW) if self.cached else float("inf")


def prices_of(model: Model | None, *, has_cached: bool) -> Prices:
    """`has_cached` says whether the provider has reported cached tokens in this conversation."""
    if model is None:
        return Prices()
    whole = model.api == "anthropic-messages" or "claude" in model.id.casefold()
    cost = model.cost
    if cost.input <= 0:
        return Prices(loses_whole_cache=whole)
    new = max(cost.input, cost.cache_write)
    # With no price for it, a cache is either free or not there.
    cached = cost.cache_read or (0 if has_cached else new)
    return Prices(min(cached, new), new, in_dollars=True, loses_whole_cache=whole)


def cache_is_gone(limits: RequestLimits) -> bool:
    if limits.model is None or limits.model.is_router:
        return False
    return limits.idle_seconds is None or limits.idle_seconds > (limits.cache_seconds or _LONGEST_CACHE)
