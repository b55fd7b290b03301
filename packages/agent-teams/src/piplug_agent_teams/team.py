"""What a session's team consists of. The other modules act on it."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from piplug import Entries, Hook, ModelChoice, Session, Settings
from piplug.readonly import ReadOnly
from piplug.views import MessageKind
from piplug_agent_teams import prompts
from piplug_agent_teams.board import Board, Item
from piplug_agent_teams.delivery import Outbox
from piplug_agent_teams.endings import Refused
from piplug_agent_teams.mail import Questions
from piplug_agent_teams.notices import Notice, Reports
from piplug_agent_teams.pacing import Backoff, RequestCount
from piplug_agent_teams.roles import Roles
from piplug_agent_teams.roster import Roster, Worker
from piplug_agent_teams.settings import Options
from piplug_agent_teams.store import Change, Snapshot, Store
from piplug_agent_teams.transcripts import Archive
from piplug_agent_teams.updates import Updates
from piplug_agent_teams.worker_limit import WorkerLimit


@dataclass(frozen=True)
class Parts:
    """What the plugin declares."""

    settings: Settings[Options]
    model: ModelChoice
    policy: ReadOnly
    changes: Entries[Change]
    reports: MessageKind[Reports]
    turn_ended: Hook
    settling: Hook
    moved: Hook
    closing: Hook
    typed: Hook
    requesting: Hook
    other_tool: Hook
    role_rules: Hook


class Team:
    def __init__(self, pi: Session, parts: Parts) -> None:
        self.pi = pi
        self.parts = parts
        self.options = Options()
        self.board = Board()
        self.roster = Roster()
        self.roles = Roles.of(pi)
        self.limit = WorkerLimit(self.options.max_workers)
        self.requests = RequestCount()
        self.backoffs: defaultdict[str, Backoff] = defaultdict(Backoff)
        """By provider."""
        self.questions = Questions()
        self.archive = Archive(pi)
        self.updates = Updates()
        self.store = Store(pi, parts.changes, self._snapshot, self.roster)
        self.outbox = Outbox(
            pi, parts.reports, parts.turn_ended, self.store.save, self._outlook, self.updates
        )
        self.tasks: dict[str, asyncio.Task[None]] = {}
        """Background tasks of which there is one at a time, by name."""
        self.applying = asyncio.Lock()
        self.planning = False
        self.postponed: set[str] = set()
        """The ids of items that do not start by themselves while plan mode lasts."""
        self.declined: set[str] = set()
        """The ids of items that the leader knows no idle worker wants."""
        self.console_open = False
        self._switched_on: set[Hook] = set()
        self._read_for: str | None = None
        self._advised: set[str] = set()

    def _snapshot(self) -> Snapshot:
        workers = self.roster.all.values()
        members = {it.handle: it.member for it in workers}
        letters = {it.id: it for worker in workers for it in worker.mail}
        return Snapshot(self.board.items, members, self.roles.inline, self.outbox.notices, letters)

    def _outlook(self, notices: Sequence[Notice]) -> str:
        return prompts.outlook(self.roster, self.board, notices)

    def changed(self) -> None:
        """Something that is stored has changed."""
        self.updates.announce()
        self.store.save_soon()

    def reread_settings(self, batch: str | None = None) -> None:
        """The calls of one reply share one reading."""
        if batch is None or batch != self._read_for:
            self.options, self._read_for = self.parts.settings.get(self.pi), batch
            self.limit.resize(self.options.max_workers)

    def switch(self, hook: Hook, on: bool) -> None:
        """Without waiting, and only if that changes anything."""
        if on != (hook in self._switched_on):
            self._switched_on ^= {hook}
            self.pi.start_task(hook.switch(self.pi, on))

    def once(self, advice: str) -> str:
        new = advice not in self._advised
        self._advised.add(advice)
        return advice if new else ""

    def caller(self, pi: Session) -> Worker | None:
        """None for the leader. Any other child, such as a side question's fork, is refused."""
        if pi.child is None:
            return None
        if worker := self.roster.behind(pi.child):
            return worker
        raise Refused(prompts.STRANGER, 'You can call agent(action="inspect") and work(action="list").')

    def work_of(self, worker: Worker) -> Item | None:
        """What it holds, or else what it last held."""
        return self.board.held_by(worker.handle) or self.board.items.get(worker.member.last_work or "")
