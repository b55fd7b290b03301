"""Deciding what leaves the context, and when. Nothing here needs a Pi.

Old text is paid for again in each request, at the cached price. Taking it out makes the provider read all
that follows it at the new price, once. How long a session will go on is unknown, so a batch waits until its
texts have cost as much, since they went out of use, as the broken cache will. It then pays for itself in
about the time that it has waited. The session may end before that, so a batch also has to fit an allowance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from piplug.messages import AssistantMessage, CallPart, ImagePart, TextPart, ThinkingPart
from piplug_lean import gaps
from piplug_lean.prices import Prices
from piplug_lean.thinking import without_bound_thinking
from piplug_lean.traffic import Exchange, Traffic

Content = list[TextPart | ImagePart | ThinkingPart | CallPart]
Edits = dict[int, Content]
"""New contents, by their place in `Traffic.entries`."""

_RECENT = 3
"""For so many replies even a superseded text stays: the model may be comparing it with the later one."""
_SMALLEST_BATCH = 4_000
_SMALLEST_SHARE = 0.05


class Moment(Enum):
    USUAL = "usual"
    FREE = "free"
    """The cache is gone, or is about to be broken for another reason."""
    FULL = "full"
    """Pi is about to compact, which costs more than any batch."""


@dataclass(frozen=True)
class Cut:
    """One text that could go."""

    exchange: Exchange
    part: Literal["result", "call", "old text"]
    at: int
    saving: int
    unused_since: float


@dataclass
class Batch:
    cuts: list[Cut] = field(default_factory=list)

    @property
    def saving(self) -> int:
        return sum(cut.saving for cut in self.cuts)


def _unused(traffic: Traffic, keep: int, patience: float) -> Iterator[Cut]:
    """A command's output stays for `keep` replies, and a file's text for `patience` after its last use."""
    turn = traffic.turn
    for it in traffic.removable:
        since: float = it.turn + keep
        if it.file:
            since = (traffic.last_used[it.file] if it.call.name == "read" else it.used) + patience
        recent = it.turn + min(keep, _RECENT)
        if it.superseded is not None:
            since = min(since, max(it.superseded, recent))
        if since <= turn:
            if it.call_saving:
                yield Cut(it, "call", it.call_at, it.call_saving, since)
            if it.result_saving or (it.call_saving and it.call.name == "edit"):
                yield Cut(it, "result", it.result_at, it.result_saving, since)
        elif recent <= turn and it.old_text_saving:
            yield Cut(it, "old text", it.call_at, it.old_text_saving, recent)


def rewritten(traffic: Traffic, prices: Prices, first: int, saving: int) -> int:
    """The cached characters that are read anew when `saving` of them go, from the entry `first` on."""
    if first >= traffic.unsent_from:
        return 0
    start = 0 if prices.loses_whole_cache else traffic.starts[first]
    return max(0, traffic.starts[traffic.unsent_from] - start - saving)


def choose(traffic: Traffic, prices: Prices, keep: int, moment: Moment, allowance: float = 0) -> Batch | None:
    """What to take out before the next request, if anything. A broken cache may cost `allowance`."""
    patience = keep if moment is Moment.FULL else keep * prices.patience
    cuts = sorted(_unused(traffic, keep, patience), key=lambda cut: -cut.at)
    smallest = max(_SMALLEST_BATCH, _SMALLEST_SHARE * traffic.size)
    if moment is not Moment.USUAL:
        return batch if (batch := Batch(cuts)).saving >= smallest else None
    # The further back a batch reaches, the more it takes out and the more of the cache it breaks.
    best, best_gain, saving, wasted = 0, 0.0, 0, 0.0
    for count, cut in enumerate(cuts, 1):
        saving += cut.saving
        # A fork has not paid for the requests of the conversation that it came from.
        wasted += cut.saving * (traffic.turn - max(cut.unused_since, traffic.inherited_turns))
        cost = rewritten(traffic, prices, cut.at, saving) * (prices.new - prices.cached)
        gain = wasted * prices.cached - cost
        if gain > best_gain and saving >= smallest and cost <= allowance:
            best, best_gain = count, gain
    return Batch(cuts[:best]) if best else None


def edits_for(traffic: Traffic, batch: Batch) -> Edits:
    edits: Edits = {}
    for cut in batch.cuts:
        it, message = cut.exchange, traffic.entries[cut.at].message
        if isinstance(message, AssistantMessage):
            shorten = gaps.without_text if cut.part == "call" else gaps.without_old_text
            short = it.call.model_copy(update={"arguments": shorten(it.call, it.id)})
            edits[cut.at] = [
                short if part is it.call else part for part in edits.get(cut.at, message.content)
            ]
        else:
            edits[cut.at] = [TextPart(text=gaps.result_gap(it.call, it.id))]
    return edits


def with_thinking_out(traffic: Traffic, edits: Edits, first: int) -> Edits:
    """`edits`, and those that take out the signed thinking from the entry `first` on."""
    result = dict(edits)
    for at in range(first, traffic.last_bound_at + 1):
        message = traffic.entries[at].message
        if isinstance(message, AssistantMessage):
            edited = message.model_copy(update={"content": edits[at]}) if at in edits else message
            if (content := without_bound_thinking(edited)) is not None:
                result[at] = list(content)
    return result
