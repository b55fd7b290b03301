"""Reading the team from the session. No conversation outlives its process, so held work needs recovery."""

import asyncio
from dataclasses import dataclass, field

from piplug import Session
from piplug_agent_teams import background, presence, reporting, worktrees
from piplug_agent_teams.board import Board, Item
from piplug_agent_teams.endings import Ending
from piplug_agent_teams.mail import LEADER
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Parts, Team
from piplug_agent_teams.views.widget import Widget


async def load(team: Team) -> None:
    pi, parts = team.pi, team.parts
    team.reread_settings()
    switches = [
        hook.switch(pi, True) for hook in (parts.moved, parts.closing if pi.has_ui else parts.settling)
    ]
    stored, _ = await asyncio.gather(team.store.load(), asyncio.gather(*switches))
    team.board, team.roles.inline = Board(stored.items.values()), stored.roles
    for member in stored.members.values():
        member.stopped |= member.boss != LEADER
        team.roster.add(Worker(member, pi))
    for letter in stored.letters.values():
        team.roster.all[letter.to].receive(letter)
    notices = list(stored.notices.values())
    for held in [it for it in team.board.items.values() if it.owner and not (it.parked and not it.nested)]:
        worker = team.roster.all[held.owner or ""]
        ending = _ending_of(team, worker)
        item = _recover(team, held, ending)
        if item.recovery and not item.nested:
            notices.append(reporting.notice_of(worker, ending, item))
    if team.roster.all:
        await parts.typed.switch(pi, True)
    await team.outbox.restore(notices)


def _ending_of(team: Team, worker: Worker) -> Ending:
    session = worker.member.session or team.pi.id
    if pid := presence.other_pi(team.pi, session, worker.handle):
        return Ending("elsewhere", f"It is at work in another Pi (process {pid}), which gets its report.")
    if session != team.pi.id:
        where = f"session {session}, from which this one was copied"
        return Ending(
            "elsewhere",
            f"It was at work in {where}. It is not running now, and only that one knows how it ended.",
        )
    return Ending("interrupted", "Pi was reloaded or ended.")


def _recover(team: Team, item: Item, ending: Ending) -> Item:
    if item.tree:
        team.board.record(item.id, worktrees.unsaved(item.tree))
    return team.board.release(item.claim, ending, item.result)


@dataclass
class LazyTeam:
    """Read on first use, so that nothing has to wait for it at the start."""

    team: Team | None = None
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def get(self, pi: Session, parts: Parts) -> Team:
        async with self.loading:
            if self.team is None:
                team = Team(pi.leader, parts)
                await load(team)
                self.team = team
                team.pi.start_task(team.store.declare_presence())
                team.pi.start_task(background.declare_work(team))
                if pi.has_ui:
                    team.pi.start_task(Widget(team).run())
        return self.team
