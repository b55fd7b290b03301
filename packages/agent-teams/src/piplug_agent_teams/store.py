"""The team in the session file. Each entry holds only what changed since the one before."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from piplug import Entries, Session
from piplug_agent_teams.board import Item
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.mail import Letter
from piplug_agent_teams.roster import Member


class Notice(BaseModel, frozen=True):
    """A report or a message for the leader."""

    id: str
    worker: str
    status: str
    subject: str = ""
    text: str
    work: str | None = None
    seconds: float | None = None
    batch: str | None = None
    """The mark of the message that it was sent in."""


class Change(BaseModel):
    version: Literal[1, 2] = 2
    items: list[Item] = []
    members: list[Member] = []
    roles: list[Definition] = []
    notices: list[Notice] = []
    letters: list[Letter] = []
    delivered: list[str] = []
    """The ids of notices and letters that wait no longer."""
    undelivered: list[str] | None = None
    """The ids of all that still wait: in an entry that holds the whole team, and in each of version 1."""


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


class Store:
    def __init__(self, pi: Session, entries: Entries[Change]) -> None:
        self._pi = pi
        self._entries = entries
        self.saved = Snapshot()

    async def load(self) -> Snapshot:
        loaded = Snapshot()
        for change in await self._entries.all(self._pi):
            self.saved.apply(change)
            loaded.apply(change)
        return loaded

    async def append(self, change: Change) -> None:
        """What fails to be written is part of the next change."""
        await self._entries.append(self._pi, change)
        self.saved.apply(change)
