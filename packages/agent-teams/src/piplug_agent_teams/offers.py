"""Telling idle workers of free items, so that they can take them."""

import time

from piplug_agent_teams import prompts
from piplug_agent_teams.mail import Letter
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.reporting import tell_leader
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team

_ITEMS_IN_OFFER = 10


def make_offers(team: Team) -> tuple[list[Worker], float | None]:
    """Returns the workers that now have one, and the seconds until another is due.

    No more workers consider an item than could each take one. If they take none, the next are asked.
    """
    residents = team.roster.residents()
    idle = [it for it in residents if not (it.task or team.board.held_by(it.handle))]
    free = [it for it in team.board.claimable() if it.id not in team.postponed] if idle else []
    room = len(free) - sum(bool(it.task and it.considering) for it in residents)
    now, offered, waits = time.monotonic(), list[Worker](), list[float]()
    for worker in idle:
        new = [it for it in free if (it.id, it.attempt) not in worker.heard][:_ITEMS_IN_OFFER]
        if not new or len(offered) >= room or team.board.reserved_for(worker.handle):
            continue
        if worker.offered_at and (wait := worker.offered_at + team.options.notice_pace_ms / 1000 - now) > 0:
            waits.append(wait)
            continue
        worker.offer = {(it.id, it.attempt) for it in new}
        worker.heard |= worker.offer
        worker.offered_at, worker.turns_used, worker.considering = now, 0, True
        worker.receive(Letter(to=worker.handle, text=prompts.claimable(new), fleeting=True))
        offered.append(worker)
    return offered, min(waits, default=None)


def report_declined(team: Team) -> None:
    """Otherwise the leader would wait for ever for an item that every idle worker has passed over."""
    residents = team.roster.residents()
    if not residents or any(it.considering for it in residents):
        return
    # Of an item that a worker has had before, the leader has been told how to assign it.
    for item in [it for it in team.board.claimable() if not it.worker and it.id not in team.declined]:
        if item.id not in team.postponed and all((item.id, item.attempt) in it.heard for it in residents):
            team.declined.add(item.id)
            said, advice = f"Nobody took {item.subject}.", prompts.declined(item)
            tell_leader(team, Notice(worker="board", status="message", result=said, advice=advice))
