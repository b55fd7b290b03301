"""The team in the session file. Each entry holds only what changed since the one before."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from piplug import Entries, PiError, Session
from piplug_agent_teams.board import Item
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.endings import Changes
from piplug_agent_teams.mail import Letter
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.presence import Presence
from piplug_agent_teams.roster import Member, Roster

_SAVE_AFTER = 0.1


class Change(BaseModel):
    version: Literal[2, 3] = 3
    items: list[Item] = []
    members: list[Member] = []
    roles: list[Definition] = []
    notices: list[Notice] = []
    letters: list[Letter] = []
    delivered: list[str] = []
    """The ids of notices and letters that wait no longer."""
    undelivered: list[str] | None = None
    """The ids of all that still wait, in an entry that holds the whole team."""


@dataclass
class Snapshot:
    items: dict[str, Item] = field(default_factory=dict)
    members: dict[str, Member] = field(default_factory=dict)
    roles: dict[str, Definition] = field(default_factory=dict)
    notices: dict[str, Notice] = field(default_factory=dict)
    letters: dict[str, Letter] = field(default_factory=dict)

    @property
    def undelivered(self) -> set[str]:
        return {*self.notices, *self.letters}

    def apply(self, change: Change) -> None:
        self.items |= {it.id: it for it in change.items}
        self.members |= {it.handle: it.model_copy() for it in change.members}
        self.roles |= {it.name.casefold(): it for it in change.roles}
        self.notices |= {it.id: it for it in change.notices}
        self.letters |= {it.id: it for it in change.letters}
        left_out = () if change.undelivered is None else self.undelivered - set(change.undelivered)
        for id in [*change.delivered, *left_out]:
            self.notices.pop(id, None)
            self.letters.pop(id, None)

    def change_to(self, now: "Snapshot") -> Change:
        return Change(
            items=[it for id, it in now.items.items() if self.items.get(id) is not it],
            members=[it.model_copy() for id, it in now.members.items() if self.members.get(id) != it],
            roles=[it for id, it in now.roles.items() if self.roles.get(id) is not it],
            notices=[it for id, it in now.notices.items() if self.notices.get(id) is not it],
            letters=[it for id, it in now.letters.items() if id not in self.letters],
            delivered=sorted(self.undelivered - now.undelivered),
        )

    def whole(self) -> Change:
        return Snapshot().change_to(self).model_copy(update={"undelivered": sorted(self.undelivered)})


def _from_version_2(stored: Snapshot) -> None:
    """Its items did not name their last worker, their ending or their changes."""
    last = {it.last_work: it.handle for it in stored.members.values()}
    for item in [it for it in stored.items.values() if it.attempt and not it.worker]:
        ending = "parked" if item.parked else "failed" if item.recovery else None
        fields = {
            "worker": item.owner or last.get(item.id),
            "ending": "completed" if item.state == "completed" else ending,
            "changes": item.tree and Changes(state="unsaved", branch=item.tree.branch),
        }
        stored.items[item.id] = item.model_copy(update=fields)


class Store:
    def __init__(
        self, pi: Session, entries: Entries[Change], now: Callable[[], Snapshot], roster: Roster
    ) -> None:
        self._pi = pi
        self._entries = entries
        self._now = now
        self._roster = roster
        self._presence = Presence(pi)
        self._saved = Snapshot()
        self._saving = asyncio.Lock()
        self._timer: asyncio.Task[None] | None = None

    async def load(self) -> Snapshot:
        loaded = Snapshot()
        for change in await self._entries.all(self._pi):
            self._saved.apply(change)
            loaded.apply(change)
        _from_version_2(loaded)
        return loaded

    async def save(self, *, whole: bool = False) -> None:
        """When this returns, a crash loses nothing so far. What fails to be written is part of the next."""
        async with self._saving:
            self._presence.declare(it.handle for it in self._roster.busy())
            now = self._now()
            change = now.whole() if whole else self._saved.change_to(now)
            if change != Change():
                # First, or a letter could be stored as read and be in no transcript.
                for transcript in [it.transcript for it in self._roster.all.values() if it.transcript]:
                    await transcript.flush()
                await self._entries.append(self._pi, change)
                self._saved.apply(change)

    async def commit(self) -> None:
        """A save that Escape cannot cut short. If it fails, what was done stays done."""
        await asyncio.wait([self.save_now()])

    def save_now(self) -> asyncio.Task[None]:
        return self._pi.start_task(self._save_or_warn())

    def save_soon(self) -> None:
        """Changes that come close together share an entry."""
        self._timer = self._timer or self._pi.start_task(self._save_later())

    async def declare_presence(self) -> None:
        """For as long as the session lasts."""
        try:
            await asyncio.Event().wait()
        finally:
            self._presence.declare([])

    async def _save_later(self) -> None:
        await asyncio.sleep(_SAVE_AFTER)
        self._timer = None
        await self._save_or_warn()

    async def _save_or_warn(self) -> None:
        try:
            await self.save()
        except PiError as error:
            self._pi.setup.warn(f"agent-teams cannot save the team, so a crash would lose changes: {error}")
