"""Telling idle workers of free items, so that they can take them."""

import time

from piplug_agent_teams import prompts
from piplug_agent_teams.mail import Letter
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team

_ITEMS_IN_OFFER = 10


def make_offers(team: Team) -> tuple[list[Worker], float | None]:
    """Returns the workers that now have one, and the seconds until another is due.

    No more workers consider an item than could each take one. If they take none, the next are asked.
    """
    residents = [it for it in team.roster.all.values() if it.member.resident and not it.member.stopped]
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
        worker.heard |= {(it.id, it.attempt) for it in new}
        worker.offered_at, worker.turns_used, worker.considering = now, 0, True
        worker.receive(Letter(to=worker.handle, text=prompts.claimable(new), fleeting=True))
        offered.append(worker)
    return offered, min(waits, default=None)
