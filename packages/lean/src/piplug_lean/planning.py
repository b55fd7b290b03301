"""The edits for one request: old traffic, images past the limit, and the thinking that follows them."""

from dataclasses import dataclass

from piplug.context import RequestLimits
from piplug.messages import AssistantMessage
from piplug_lean import batches, images
from piplug_lean.batches import Edits, Moment
from piplug_lean.prices import CHARACTERS_PER_TOKEN, Prices, cache_is_gone, prices_of
from piplug_lean.savings import BatchRecord
from piplug_lean.settings import LeanSettings
from piplug_lean.traffic import Traffic, part_size

_NEARLY_FULL = 0.9
_ROOM_TO_WIN = 0.15
"""A batch that frees less of the window than this would only put a compaction off by a few replies."""
_RISK = 0.05


@dataclass
class Account:
    """What one agent's edits have saved and cost so far, in characters."""

    left_out: int = 0
    not_sent: int = 0
    rewritten: int = 0
    """Those that were paid for as new, and would have been cached."""

    def allowance(self, traffic: Traffic, prices: Prices) -> float:
        """What a batch may cost: all that has been saved, and a small share of the bill to get started."""
        saved = self.not_sent * prices.cached - self.rewritten * (prices.new - prices.cached)
        return saved + _RISK * (traffic.resent * prices.cached + traffic.own_size * prices.new)


def tokens_in(traffic: Traffic) -> int:
    """By the provider's count for the last reply, where there is one, and an estimate for the rest."""
    estimate = traffic.size // CHARACTERS_PER_TOKEN
    if traffic.last_reply_at is None:
        return estimate
    reply = traffic.entries[traffic.last_reply_at].message
    assert isinstance(reply, AssistantMessage)
    usage, later = reply.usage, traffic.size - traffic.starts[traffic.last_reply_at + 1]
    counted = usage.input + usage.cache_read + usage.cache_write + usage.output
    return max(estimate, counted + later // CHARACTERS_PER_TOKEN)


def _batch(
    traffic: Traffic, limits: RequestLimits, keep: int, account: Account, *, breaks_anyway: bool
) -> batches.Batch | None:
    prices = prices_of(limits.model, has_cached=traffic.has_cached)
    if limits.compacts_at and tokens_in(traffic) >= _NEARLY_FULL * limits.compacts_at:
        batch = batches.choose(traffic, prices, keep, Moment.FULL)
        if batch and batch.saving >= _ROOM_TO_WIN * limits.compacts_at * CHARACTERS_PER_TOKEN:
            return batch
    may_lose_thinking = traffic.last_bound_at < 0 or traffic.is_between_runs
    if breaks_anyway or (may_lose_thinking and cache_is_gone(limits)):
        return batches.choose(traffic, prices, keep, Moment.FREE)
    if not may_lose_thinking:
        return None
    return batches.choose(traffic, prices, keep, Moment.USUAL, account.allowance(traffic, prices))


def plan(traffic: Traffic, limits: RequestLimits, settings: LeanSettings, account: Account) -> Edits:
    notes = images.as_notes(traffic, images.too_many(traffic, limits, settings.image_megabytes * 1e6))
    breaks_anyway = bool(notes) and min(notes) < traffic.unsent_from
    batch = _batch(traffic, limits, settings.keep_replies, account, breaks_anyway=breaks_anyway)
    edits = notes | (batches.edits_for(traffic, batch) if batch else {})
    return batches.with_thinking_out(traffic, edits, min(edits)) if edits else {}


def book(traffic: Traffic, limits: RequestLimits, edits: Edits, account: Account) -> BatchRecord:
    """Enter what these edits cost and save in the account, and return the same for the session."""
    prices = prices_of(limits.model, has_cached=traffic.has_cached)
    old = new = 0
    for at, content in edits.items():
        before = getattr(traffic.entries[at].message, "content", [])
        saving = sum(map(part_size, before)) - sum(map(part_size, content))
        old, new = (old + saving, new) if at < traffic.unsent_from else (old, new + saving)
    once = (
        -(old + new) if cache_is_gone(limits) else batches.rewritten(traffic, prices, min(edits), old) - new
    )
    account.left_out += old + new
    account.rewritten += once
    dollars = prices.in_dollars / CHARACTERS_PER_TOKEN / 1e6
    return BatchRecord(
        tokens=(old + new) // CHARACTERS_PER_TOKEN,
        dollars_once=once * (prices.new - prices.cached) * dollars,
        dollars_per_request=(old + new) * prices.cached * dollars,
    )
