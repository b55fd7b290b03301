"""Ending what workers do."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from piplug_agent_teams.endings import Ending
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.reporting import notice_of, report
from piplug_agent_teams.roster import Halt, Worker
from piplug_agent_teams.team import Team

BY_USER = Ending("stopped", "The user stopped it.")


async def halt(team: Team, worker: Worker, order: Halt) -> Notice | None:
    """End what it does and free its work. With `takes_report`, the report is returned and not sent."""
    _order(team, worker, order)
    return await _ended(team, worker, order)


async def halt_all(team: Team, workers: Iterable[Worker], order: Halt) -> list[Notice]:
    """All get the order before any has ended, so that none starts in another's place."""
    orders = {it: replace(order, done=asyncio.Event()) for it in workers}
    for worker, own in orders.items():
        _order(team, worker, own)
    reports = await asyncio.gather(*(_ended(team, *pair) for pair in orders.items()))
    return [it for it in reports if it]


def stoppable(team: Team) -> list[Worker]:
    """The leader's workers that are at work, or that could start by themselves."""
    engaged = {handle for it in team.board.items.values() for handle in (it.owner, it.assignee)}
    workers = [it for it in team.roster.all.values() if not it.member.stopped]
    return [it for it in workers if not it.boss and (it.task or it.member.resident or it.handle in engaged)]


def _order(team: Team, worker: Worker, order: Halt) -> None:
    if order.ending.status == "stopped":
        worker.member.stopped, worker.member.stopped_by_user = True, order.ending is BY_USER
        team.board.unreserve(worker.handle, cancelled=order.ending is BY_USER)
    if worker.task and not worker.halt:
        worker.halt = order
        if worker.clock and not worker.clock.expired():
            worker.clock.reschedule(0)


async def _ended(team: Team, worker: Worker, order: Halt) -> Notice | None:
    try:
        if worker.halt:
            await worker.halt.done.wait()
    except asyncio.CancelledError:  # Escape: the report must go by message after all
        order.takes_report = False
        if order.report:
            report(team, worker, order.report)
        raise
    if (item := team.board.held_by(worker.handle)) and item.parked:
        item = team.board.release(item.claim, order.ending, item.result, cancelled=order.ending is BY_USER)
        order.report = notice_of(worker, order.ending, item).model_copy(update={"quiet": order.quiet})
        if not order.takes_report:
            report(team, worker, order.report)
    team.changed()
    return order.report if order.takes_report else None
