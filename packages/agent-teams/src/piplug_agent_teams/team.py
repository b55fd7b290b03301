"""A session's team: it keeps the board, the workers and the leader's outbox in step."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from piplug import Entries, Hook, ModelChoice, PiError, PluginError, Session, Settings
from piplug.readonly import ReadOnly
from piplug.views import MessageKind
from piplug_agent_teams import prompts
from piplug_agent_teams.attempts import Attempt, Chat
from piplug_agent_teams.board import Board, Item
from piplug_agent_teams.delivery import Outbox, Reports
from piplug_agent_teams.mail import LEADER, USER, Letter, Questions, new_id
from piplug_agent_teams.roles import Roles
from piplug_agent_teams.roster import Halt, Roster, Worker
from piplug_agent_teams.settings import Options
from piplug_agent_teams.store import Change, Notice, Snapshot, Store
from piplug_agent_teams.transcripts import Archive
from piplug_agent_teams.views.widget import Widget
from piplug_agent_teams.worker_limit import WorkerLimit
from piplug_agent_teams.worktrees import Worktrees, kept

_SAVE_AFTER = 0.1
_LEADER_FIRST = 5
_ITEMS_IN_NOTICE = 10
_NAMES_IN_FOOTER = 8
_URGENCY = {"asking": 0, "stalled": 0, "parked": 0, "queued": 2, "idle": 3, "stopped": 4}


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


class Team:
    def __init__(self, pi: Session, parts: Parts) -> None:
        self.pi = pi
        self.parts = parts
        self.options = Options()
        self.board = Board()
        self.roster = Roster()
        self.roles = Roles(pi)
        self.limit = WorkerLimit(self.options.max_workers)
        self.questions = Questions()
        self.archive = Archive(pi)
        self.worktrees = Worktrees()
        self.outbox = Outbox(pi, parts.reports, parts.turn_ended, self.save, self._footer)
        self._store = Store(pi, parts.changes)
        self.widget = Widget(self)
        self._news = asyncio.Event()
        self._read_for: str | None = None
        self._advised: set[str] = set()
        self._saving = asyncio.Lock()
        self._saver: asyncio.Task[None] | None = None
        self._announcer: asyncio.Task[None] | None = None

    async def load(self) -> None:
        """No conversation outlives its process, so whatever was held needs recovery."""
        pi, parts = self.pi, self.parts
        self.reread_settings()
        switches = [
            hook.switch(pi, True) for hook in (parts.moved, parts.closing if pi.has_ui else parts.settling)
        ]
        stored, _ = await asyncio.gather(self._store.load(), asyncio.gather(*switches))
        self.board, self.roles.inline = Board(stored.items.values()), stored.roles
        for member in stored.members.values():
            member.stopped |= member.boss != LEADER
            self.roster.add(Worker(member, pi))
        for letter in stored.letters.values():
            self.roster.all[letter.to].receive(letter)
        notices = list(stored.notices.values())
        for item in self.board.recover("Pi was reloaded or ended."):
            before = stored.items[item.id]
            if item.recovery and before.owner and not (item.nested or before.parked):
                worker = self.roster.all[before.owner]
                lines = [
                    f"{worker.name}: interrupted ({item.id}). {item.note}",
                    prompts.retry(worker.member),
                    prompts.unread(worker),
                    kept(item.tree, "it was interrupted.") if item.tree else "",
                ]
                notices.append(_notice(worker.name, "interrupted", "\n".join(filter(None, lines)), item))
        await self.outbox.restore(notices)

    async def save(self, *, whole: bool = False) -> None:
        """When this returns, a crash loses nothing that has happened so far."""
        async with self._saving:
            workers = self.roster.all.values()
            members = {it.handle: it.member for it in workers}
            letters = {it.id: it for worker in workers for it in worker.mail}
            now = Snapshot(self.board.items, members, self.roles.inline, self.outbox.notices, letters)
            change = now.whole() if whole else self._store.saved.change_to(now)
            if change != Change():
                # First, or a letter could be stored as read and be in no transcript.
                for transcript in [it.transcript for it in workers if it.transcript]:
                    await transcript.flush()
                await self._store.append(change)

    async def commit(self) -> None:
        """A save that Escape cannot cut short. If it fails, what was done stays done."""
        await asyncio.wait([self.pi.start_task(self._save_or_warn())])

    async def _save_or_warn(self) -> None:
        try:
            await self.save()
        except PiError as error:
            self.pi.setup.warn(f"agent-teams cannot save the team, so a crash would lose changes: {error}")

    def reread_settings(self, batch: str | None = None) -> None:
        """The calls of one reply share one reading."""
        if batch is None or batch != self._read_for:
            self.options, self._read_for = self.parts.settings.get(self.pi), batch
            self.limit.resize(self.options.max_workers)

    def once(self, advice: str) -> str:
        new = advice not in self._advised
        self._advised.add(advice)
        return advice if new else ""

    # Change

    def touch(self) -> None:
        """Something on screen has changed."""
        news, self._news = self._news, asyncio.Event()
        news.set()

    def changed(self) -> None:
        """Something that is stored has changed."""
        self.touch()
        self._saver = self._saver or self.pi.start_task(self._save_soon())

    async def news(self) -> None:
        await self._news.wait()

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self.news()

    async def _save_soon(self) -> None:
        await asyncio.sleep(_SAVE_AFTER)
        self._saver = None
        await self._save_or_warn()

    # Workers

    def caller(self, pi: Session) -> Worker | None:
        """None for the leader. Any other child, such as a side question's fork, is refused."""
        if pi.child is None:
            return None
        if worker := self.roster.behind(pi.child):
            return worker
        raise PluginError(prompts.STRANGER)

    def state_of(self, worker: Worker) -> str:
        if not worker.task:
            held = self.board.held_by(worker.handle)
            return "stopped" if worker.member.stopped else "parked" if held else "idle"
        if self.limit.queued(worker.handle):
            return "queued"
        if any(it.asker == worker.name for it in self.questions.open):
            return "asking"
        if (time.monotonic() - worker.active_at) * 1000 > self.options.stall_silence_ms:
            return "stalled"
        return "in review" if worker.reviewing else "starting" if worker.activity == "starting" else "working"

    def work_of(self, worker: Worker) -> Item | None:
        """What it holds, or else what it last held."""
        return self.board.held_by(worker.handle) or self.board.items.get(worker.member.last_work or "")

    def urgency(self, worker: Worker) -> int:
        """For sorting: first those that need attention, then those at work."""
        return _URGENCY.get(self.state_of(worker), 1)

    def activate(self, worker: Worker) -> None:
        """It has work or mail."""
        if not worker.task:
            worker.does("starting")
            worker.task = self.pi.start_task(self._serve(worker))
            self.widget.show()
        self.changed()

    async def _serve(self, worker: Worker) -> None:
        try:
            while True:
                item = self.board.held_by(worker.handle)
                if item and not item.parked:
                    await Attempt(self, worker, item).perform()
                elif worker.mailbox.waiting and not (item or worker.halt or worker.member.stopped):
                    await Chat(self, worker).perform()
                else:
                    break
        finally:
            halt, worker.halt, worker.task = worker.halt, None, None
            if halt:
                halt.done.set()
        self.questions.dismiss(worker.name)
        if not halt:
            self.announce()
        self.changed()

    async def halt(
        self,
        worker: Worker,
        status: Literal["stopped", "released"],
        reason: str,
        *,
        takes_report: bool = False,
    ) -> str:
        """End what it does and free its work. With `takes_report`, the report is returned and not sent."""
        worker.member.stopped |= status == "stopped"
        report = ""
        if worker.task and worker.halt:
            await worker.halt.done.wait()
        elif worker.task:
            worker.halt = halt = Halt(status, reason, takes_report)
            if worker.clock and not worker.clock.expired():
                worker.clock.reschedule(0)
            try:
                await halt.done.wait()
            except asyncio.CancelledError:  # Escape: the report must go by message after all
                halt.takes_report = False
                if halt.report:
                    self.report(worker, status, halt.report)
                raise
            report = halt.report
        if (parked := self.board.held_by(worker.handle)) and parked.parked:
            self.board.release(parked.claim, reason, recovery=status == "stopped", result=parked.result)
            if not takes_report:
                head = f"{worker.name}: {status} ({parked.id}). {reason}"
                self.report(worker, status, f"{head}\n{prompts.retry(worker.member)}", parked)
        self.offer_work()
        return report

    async def stop_for_user(self, worker: Worker) -> None:
        await self.halt(worker, "stopped", "The user stopped it.")
        await self.commit()

    # Reports and mail

    def report(self, worker: Worker, status: str, text: str, item: Item | None = None) -> None:
        worker.log.append(text)
        boss = worker.boss
        if worker.halt and worker.halt.takes_report:
            worker.halt.report = text
        elif boss and boss.attempting and not boss.reviewing:
            boss.receive(Letter(to=boss.handle, text=text))
        else:
            self.outbox.add(_notice(worker.name, status, text, item, time.monotonic() - worker.began_at))
        self.touch()
        self.pi.start_task(self._save_or_warn())  # a submission's call has returned already

    def tell_leader(self, worker: Worker, status: str, text: str) -> None:
        self.outbox.add(_notice(worker.name, status, text))
        self.changed()

    async def tell_user(self, worker: Worker, text: str) -> None:
        """In the console the user reads it on the worker's page."""
        if not self.widget.hidden:
            await self.pi.ui.notify(f"{worker.name}: {prompts.clipped(text)}")

    async def hand(self, worker: Worker, letter: Letter) -> bool:
        """Returns whether a running conversation took it. Otherwise it waits for the next."""
        worker.mailbox.check_room(worker.name, letter)
        if worker.child and not (worker.reviewing or worker.submission):
            urgent = letter.request or letter.sender in ("", LEADER, USER, worker.member.boss)
            worker.receive(letter, handed=True)
            with suppress(PiError):  # it has just closed
                if await worker.child.steer(str(letter), when="steer" if urgent else "followUp"):
                    worker.owes_reply.add(letter.sender)
                    return True
        worker.receive(letter)
        self.activate(worker)
        return False

    def _footer(self) -> str:
        busy = [it for it in self.roster.busy() if it.attempting and not it.boss]
        if not busy:
            return ""
        more = f" and {len(busy) - _NAMES_IN_FOOTER} more" if len(busy) > _NAMES_IN_FOOTER else ""
        text = f"Still working: {', '.join(it.name for it in busy[:_NAMES_IN_FOOTER])}{more}."
        if any(it.reviewing or it.member.role.name == "reviewer" for it in busy):
            text += " A review is still out: do not deliver what it could block."
        return text

    # Claims

    def offer_work(self) -> None:
        """Announce free work once the leader has had its chance to assign it."""
        self.changed()
        if self._announcer:
            self._announcer.cancel()
        if any(it.member.resident for it in self.roster.all.values()):
            self._announcer = self.pi.start_task(self._announce_later(0))

    async def _announce_later(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.pi.wait_until_idle(), _LEADER_FIRST)
        self._announcer = None
        self.announce()

    def announce(self) -> None:
        residents = [it for it in self.roster.all.values() if it.member.resident]
        idle = [it for it in residents if self.state_of(it) == "idle"]
        free, now, waits = self.board.claimable() if idle else [], time.monotonic(), []
        for worker in idle:
            new = [it for it in free if (it.id, it.attempt) not in worker.heard][:_ITEMS_IN_NOTICE]
            due = now if worker.noticed_at is None else worker.noticed_at + self.options.notice_pace_ms / 1000
            if new and due > now:
                waits.append(due - now)
            elif new:
                worker.heard |= {(it.id, it.attempt) for it in new}
                worker.noticed_at, worker.turns_used = now, 0
                worker.receive(Letter(to=worker.handle, text=prompts.claimable(new), fleeting=True))
                self.activate(worker)
        if waits and not self._announcer:
            self._announcer = self.pi.start_task(self._announce_later(min(waits)))

    async def outstanding_news(self) -> bool:
        """For a leader with no user: wait for something to tell it. False once nothing more can come."""
        self.announce()
        if not self.outbox.waiting:
            self.questions.dismiss(LEADER)
        await self.until(lambda: bool(self.outbox.waiting) or not self.roster.busy())
        if self.outbox.waiting and self.roster.busy():
            await self.outbox.gather()
        return await self.outbox.post() is not None


def _notice(
    worker: str, status: str, text: str, item: Item | None = None, seconds: float | None = None
) -> Notice:
    work, subject = (item.id, item.subject) if item else (None, "")
    return Notice(
        id=new_id(), worker=worker, status=status, subject=subject, text=text, work=work, seconds=seconds
    )


@dataclass
class LazyTeam:
    """Read on first use, so that nothing has to wait for it at the start."""

    team: Team | None = None
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def get(self, pi: Session, parts: Parts) -> Team:
        async with self.loading:
            if self.team is None:
                team = Team(pi.leader, parts)
                await team.load()
                self.team = team
        return self.team
