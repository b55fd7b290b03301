"""The workers. One outlives its conversations, so an idle one costs nothing."""

import asyncio
import re
import time
from collections import deque
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Literal

from pydantic import BaseModel

from piplug import Session
from piplug.agents import Child
from piplug_agent_teams.definitions import Definition, one_word, role_name
from piplug_agent_teams.edits import Edits
from piplug_agent_teams.endings import Ending, Refused
from piplug_agent_teams.mail import LEADER, USER, Letter, Mailbox
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.transcripts import Transcript

_NAMES_LISTED = 50
_UNNAMED = "helper"


class Member(BaseModel):
    """What the session stores of a worker."""

    name: str
    spawn: str
    role: Definition
    """With the tools, model and rights that the worker was granted."""
    fork: bool = False
    resident: bool = False
    boss: str = LEADER
    depth: int = 1
    stopped: bool = False
    stopped_by_user: bool = False
    session: str = ""
    """The id of the session in which it last ran, by which a copy of that session knows that it is one."""
    model: str = ""
    cost: float = 0
    tokens: int = 0
    turns: int = 0
    last_work: str | None = None
    transcript: str | None = None

    @property
    def handle(self) -> str:
        return f"session:{self.name}:{self.spawn}"


@dataclass
class Halt:
    """An order to end what a worker is doing."""

    ending: Ending
    takes_report: bool = False
    """Whether whoever gave it gets the report, instead of a message."""
    quiet: bool = False
    """Whether the report starts no run of the leader's."""
    report: Notice | None = None
    done: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(frozen=True)
class Submission:
    outcome: Literal["success", "failed", "released"]
    result: str


@dataclass(eq=False)
class Worker:
    member: Member
    parent_session: Session
    """Its boss's session, whose rights bound its own."""
    boss: "Worker | None" = None
    mailbox: Mailbox = field(default_factory=Mailbox)
    task: asyncio.Task[None] | None = None
    child: Child | None = None
    reviewer: Child | None = None
    transcript: Transcript | None = None
    clock: asyncio.Timeout | None = None
    halt: Halt | None = None
    submission: Submission | None = None
    attempting: bool = False
    reviewing: bool = False
    considering: bool = False
    """It has been offered free items, and has not decided yet."""
    held_back: Literal["paused", "rate limited"] | None = None
    edits: Edits = field(default_factory=Edits)
    activity: str = ""
    active_at: float = field(default_factory=time.monotonic)
    began_at: float = 0
    asked_at: float | None = None
    """When its current work was asked for, by the wall clock. None for one that a worker started."""
    turns_used: int = 0
    """Since its last assignment."""
    last_sender: str | None = None
    owes_reply: set[str] = field(default_factory=set)
    """Who has written to it since its chat began."""
    heard: set[tuple[str, int]] = field(default_factory=set)
    """The items, with their attempts, that it is not offered again."""
    offer: set[tuple[str, int]] = field(default_factory=set)
    """Those in its latest offer."""
    offered_at: float | None = None
    user_said: list[str] = field(default_factory=list)
    """Since its last report."""
    log: deque[Letter | Notice] = field(default_factory=lambda: deque(maxlen=20))
    """Its latest mail and reports, for the console."""

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def handle(self) -> str:
        return self.member.handle

    @property
    def mail(self) -> list[Letter]:
        """What it has yet to read, in this process or a later one."""
        return [] if self.member.stopped else self.mailbox.lasting

    def obeys(self, letter: Letter) -> bool:
        """Whether it is an instruction, and not just word from a peer or the board."""
        return letter.sender in (LEADER, USER, self.member.boss)

    def receive(self, letter: Letter, *, handed: bool = False) -> None:
        self.mailbox.put(letter, handed=handed)
        if letter.sender not in ("", USER):
            self.last_sender = letter.sender

    def does(self, activity: str) -> None:
        self.activity, self.active_at = activity, time.monotonic()


class Roster:
    def __init__(self) -> None:
        self.all: dict[str, Worker] = {}
        self._latest: dict[str, Worker] = {}

    def add(self, worker: Worker) -> None:
        if earlier := self.lookup(worker.name):
            earlier.member.stopped = True
        self.all[worker.handle] = self._latest[worker.name.casefold()] = worker

    def lookup(self, address: str) -> Worker | None:
        """By name or by handle. A handle means one worker, and never a later one of that name."""
        address = one_word(address)
        return self.all.get(address) or self._latest.get(address.casefold())

    def find(self, address: str) -> Worker:
        if worker := self.lookup(address):
            return worker
        cause = f'Nobody is called "{address[:100]}". The team is: {self.names()}.'
        raise Refused(cause, 'Use one of these names, or first agent(action="start", name="…").')

    def unused_name(self, role: str | None) -> str:
        """For a call that gives none. No worker has had it, so each can still be given a follow-up."""
        stem = re.sub(r"^[^A-Za-z]+|[^A-Za-z0-9._-]", "", role_name(role or "").rpartition("/")[2])[:56]
        stem = stem if stem and stem.casefold() not in (LEADER, USER) else _UNNAMED
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        return next(it for it in names if not self.lookup(it))

    def names(self) -> str:
        names = [it.name for it in self._latest.values() if not it.member.stopped][-_NAMES_LISTED:]
        return ", ".join([LEADER, *names])

    def behind(self, child: Child) -> Worker | None:
        return next((it for it in self.all.values() if it.child is child), None)

    def busy(self) -> list[Worker]:
        return [it for it in self.all.values() if it.task]

    def residents(self) -> list[Worker]:
        """Those that take items from the board."""
        return [it for it in self.all.values() if it.member.resident and not it.member.stopped]

    def under(self, boss: Worker) -> list[Worker]:
        return [it for it in self.all.values() if it.boss is boss]
