"""The workers. One outlives its conversations, so an idle one costs nothing."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from piplug import PluginError, Session
from piplug.agents import Child
from piplug_agent_teams.definitions import Definition
from piplug_agent_teams.mail import LEADER, USER, Letter, Mailbox
from piplug_agent_teams.transcripts import Transcript

_NAMES_LISTED = 50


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

    status: Literal["stopped", "released"]
    reason: str
    takes_report: bool
    """Whether whoever gave it gets the report, instead of a message."""
    report: str = ""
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
    transcript: Transcript | None = None
    clock: asyncio.Timeout | None = None
    halt: Halt | None = None
    submission: Submission | None = None
    attempting: bool = False
    reviewing: bool = False
    activity: str = ""
    active_at: float = field(default_factory=time.monotonic)
    began_at: float = 0
    turns_used: int = 0
    """Since its last assignment."""
    last_sender: str | None = None
    owes_reply: set[str] = field(default_factory=set)
    """Who has written to it since its chat began."""
    heard: set[tuple[str, int]] = field(default_factory=set)
    noticed_at: float | None = None
    log: deque[str] = field(default_factory=lambda: deque(maxlen=20))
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
        if earlier := self.named(worker.name):
            earlier.member.stopped = True
        self.all[worker.handle] = self._latest[worker.name.casefold()] = worker

    def named(self, name: str) -> Worker | None:
        return self._latest.get(name.casefold())

    def find(self, address: str) -> Worker:
        """By name or by handle. A handle means one worker, and never a later one of that name."""
        if worker := self.all.get(address.strip()) or self.named(address.strip()):
            return worker
        names = [it.name for it in self._latest.values() if not it.member.stopped][-_NAMES_LISTED:]
        raise PluginError(f'Nobody is called "{address[:100]}". The team is: {", ".join([LEADER, *names])}.')

    def behind(self, child: Child) -> Worker | None:
        return next((it for it in self.all.values() if it.child is child), None)

    def busy(self) -> list[Worker]:
        return [it for it in self.all.values() if it.task]

    def under(self, boss: Worker) -> list[Worker]:
        return [it for it in self.all.values() if it.boss is boss]
