"""Following each agent's context from request to request, and making the edits."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from piplug import Session
from piplug.context import AgentContext, ContextUpdate, RequestLimits
from piplug.messages import AssistantMessage, TextPart, ToolResultMessage
from piplug_lean import batches, gaps, outputs, planning
from piplug_lean.batches import Edits
from piplug_lean.keeping import Keeping, command_of
from piplug_lean.planning import Account
from piplug_lean.prompts import PLACEHOLDER
from piplug_lean.savings import BatchRecord
from piplug_lean.settings import LeanSettings
from piplug_lean.traffic import Traffic

_SHELLS = ("bash", "powershell")


@dataclass
class Follower:
    """One agent's context, as of its last request."""

    traffic: Traffic | None = None
    position: str | None = None
    limits: RequestLimits = field(default_factory=RequestLimits)
    account: Account = field(default_factory=Account)
    _summary: str | None = None

    def take_compaction(self) -> bool:
        """Whether a child has compacted since this was last asked."""
        first = self.traffic.entries[0] if self.traffic and self.traffic.entries else None
        if (
            not first
            or first.inherited
            or first.message.role != "compactionSummary"
            or first.id == self._summary
        ):
            return False
        self._summary = first.id
        return True

    async def catch_up(self, pi: Session, settings: LeanSettings) -> Traffic:
        keeping = Keeping(settings)
        known = self.traffic if self.traffic and self.traffic.keeping == keeping else None
        update = await AgentContext(pi).update(self.position if known else None)
        self.traffic = _updated(known, update) or Traffic(pi.cwd, keeping, update.added)
        if update.whole:
            self.account.left_out = 0
        replies = sum(isinstance(it.message, AssistantMessage) for it in update.added)
        self.account.not_sent += self.account.left_out * replies
        self.position, self.limits = update.position, update.limits
        return self.traffic

    async def trim(self, pi: Session, settings: LeanSettings) -> list[BatchRecord]:
        """Make the edits that the next request should have, and return what they save."""
        is_first = self.traffic is None
        traffic = await self.catch_up(pi, settings)
        records = []
        if edits := await _short_outputs(traffic, settings) | (
            _restored_thinking(traffic) if is_first else {}
        ):
            records.append(await self._edit(pi, traffic, edits))
            traffic = await self.catch_up(pi, settings)
        if edits := planning.plan(traffic, self.limits, settings, self.account):
            records.append(await self._edit(pi, traffic, edits))
        return records

    async def _edit(self, pi: Session, traffic: Traffic, edits: Edits) -> BatchRecord:
        await AgentContext(pi).edit(
            {traffic.entries[at].id: content for at, content in sorted(edits.items())}
        )
        return planning.book(traffic, self.limits, edits, self.account)


@dataclass
class Followers:
    """The leader's, and those of the children that are still open."""

    leader: Follower = field(default_factory=Follower)
    children: WeakKeyDictionary[object, Follower] = field(default_factory=WeakKeyDictionary)
    switched_on: bool | None = None
    """What `/lean on` or `/lean off` last said on this branch."""
    has_read_switch: bool = False

    def of(self, pi: Session) -> Follower:
        return self.children.setdefault(pi.child, Follower()) if pi.child else self.leader


def _updated(traffic: Traffic | None, update: ContextUpdate) -> Traffic | None:
    if traffic is None or update.whole:
        return None
    if edited := {entry.id: entry for entry in update.edited}:
        traffic = Traffic(traffic.cwd, traffic.keeping, [edited.get(it.id, it) for it in traffic.entries])
    traffic.extend(update.added)
    return traffic


async def _short_outputs(traffic: Traffic, settings: LeanSettings) -> Edits:
    """No request has held these results yet, so their edits cost no cache and no thinking."""
    edits: Edits = {}
    for at in range(traffic.unsent_from, len(traffic.entries)):
        entry = traffic.entries[at]
        result = entry.message
        if not isinstance(result, ToolResultMessage) or result.tool_name not in _SHELLS or entry.image_sizes:
            continue
        call, text = traffic.call_for(result), result.text
        if not call or len(text) <= outputs.SHORT or traffic.keeping.call(call):
            continue
        if PLACEHOLDER.search(text[-1_000:]):
            continue
        short = await asyncio.to_thread(
            outputs.shortened,
            command_of(call) or "",
            text,
            failed=result.is_error,
            file=entry.output_file,
            id=entry.id[: gaps.ID_LENGTH],
            limit=settings.output_characters,
        )
        if short:
            edits[at] = [TextPart(text=short)]
    return edits


def _restored_thinking(traffic: Traffic) -> Edits:
    """A reopened worker gets its messages back without their edits, to which its thinking may be bound."""
    restored = [at for at, entry in enumerate(traffic.entries) if entry.restored]
    return batches.with_thinking_out(traffic, {}, restored[0]) if restored and traffic.is_between_runs else {}


def _has_placeholder(message: object) -> bool:
    if isinstance(message, AssistantMessage):
        return any(
            it.arguments.get("edits") == [] or PLACEHOLDER.search(str(it.arguments)) for it in message.calls
        )
    return bool(PLACEHOLDER.search(getattr(message, "text", "")))


async def bring_back(pi: Session, settings: LeanSettings) -> int:
    """Take back lean's edits, and return their number. Those of other plugins stay."""
    replaced, traffic = await pi.context_edits(), await Follower().catch_up(pi, settings)
    own = [it.id for it in traffic.entries if it.id in replaced and _has_placeholder(it.message)]
    if own:
        await pi.restore_context(own)
        await drop_bound_thinking(pi, settings, since=own[0])
    return len(own)


async def drop_bound_thinking(pi: Session, settings: LeanSettings, since: str | None = None) -> None:
    """After a change to the context at the entry `since`, or at its start."""
    traffic = await Follower().catch_up(pi, settings)
    first = next((at for at, entry in enumerate(traffic.entries) if entry.id == since), 0)
    if edits := batches.with_thinking_out(traffic, {}, first):
        await AgentContext(pi).edit({traffic.entries[at].id: content for at, content in edits.items()})
