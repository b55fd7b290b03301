"""Who runs next: a worker with an item, with mail, or with an item that has become free."""

import asyncio
import time
from contextlib import suppress

from piplug import PiError, PluginError
from piplug_agent_teams.attempts import Attempt
from piplug_agent_teams.mail import LEADER, Letter
from piplug_agent_teams.offers import make_offers, report_declined
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.runs import Chat
from piplug_agent_teams.states import own_work
from piplug_agent_teams.team import Team

_LEADER_PLANNING = "the leader is planning"
_NEXT_OFFER = "the next offer"


def activate(team: Team, worker: Worker) -> None:
    """It has work or mail."""
    if not worker.task:
        worker.member.session = team.pi.id
        worker.asked_at = None if worker.boss else worker.asked_at or time.time()
        worker.does("starting")
        team.limit.join(worker.handle)
        worker.task = team.pi.start_task(_serve(team, worker))
    team.changed()


async def _serve(team: Team, worker: Worker) -> None:
    try:
        while run := _next_run(team, worker):
            await run.perform()
            worker.considering = False
    finally:
        halt, worker.halt, worker.task = worker.halt, None, None
        team.limit.leave(worker.handle)
        if halt:
            halt.done.set()
    if not team.board.reserved_for(worker.handle):
        worker.asked_at = None
    team.questions.dismiss(worker.name)
    dispatch(team)
    team.changed()


def _next_run(team: Team, worker: Worker) -> Attempt | Chat | None:
    free = not (worker.halt or worker.member.stopped)
    last = own_work(team, worker)
    # An instruction that came as it was finishing. After a failure it waits, or it could fail for ever.
    if (
        free
        and last
        and last.ending in ("completed", "parked")
        and any(map(worker.obeys, worker.mailbox.waiting))
    ):
        with suppress(PluginError):
            team.board.resume(last.id, worker.handle)
    if item := team.board.held_by(worker.handle):
        return None if item.parked else Attempt(team, worker, item)
    chats = worker.member.resident or not (last or team.board.reserved_for(worker.handle))
    return Chat(team, worker) if free and chats and worker.mailbox.waiting else None


async def hand(team: Team, worker: Worker, letter: Letter) -> bool:
    """Returns whether a running conversation took it. Otherwise it waits for the next."""
    if worker.child and not (worker.reviewing or worker.submission):
        urgent = letter.request or not letter.sender or worker.obeys(letter)
        worker.receive(letter, handed=True)
        with suppress(PiError):  # it has just closed
            if await worker.child.steer(str(letter), when="steer" if urgent else "follow_up"):
                worker.owes_reply.add(letter.sender)
                return True
    worker.receive(letter)
    activate(team, worker)
    return False


def dispatch(team: Team) -> None:
    """Start the assigned items that can now begin, and offer the free ones."""
    if team.requests.exhausted:
        return
    for item in [it for it in team.board.items.values() if it.assignee and it.id not in team.postponed]:
        worker = team.roster.all[item.assignee or ""]
        if not worker.halt and team.board.start_reserved(item.id):
            activate(team, worker)
    if _LEADER_PLANNING not in team.tasks:
        offered, wait = make_offers(team)
        for worker in offered:
            activate(team, worker)
        report_declined(team)
        if timer := team.tasks.pop(_NEXT_OFFER, None):
            timer.cancel()
        if wait is not None:
            team.tasks[_NEXT_OFFER] = team.pi.start_task(_dispatch_after(team, wait))


async def _dispatch_after(team: Team, seconds: float) -> None:
    await asyncio.sleep(seconds)
    del team.tasks[_NEXT_OFFER]
    dispatch(team)


def hold_offers(team: Team) -> None:
    """The leader may be about to assign what is free, until its run ends or it uses another tool."""

    async def until_idle() -> None:
        await team.pi.wait_until_idle()
        release_offers(team)

    if _LEADER_PLANNING not in team.tasks and any(it.member.resident for it in team.roster.all.values()):
        team.switch(team.parts.other_tool, True)
        team.tasks[_LEADER_PLANNING] = team.pi.start_task(until_idle())


def release_offers(team: Team) -> None:
    if waiting := team.tasks.pop(_LEADER_PLANNING, None):
        waiting.cancel()
        team.switch(team.parts.other_tool, False)
    dispatch(team)


async def outstanding_news(team: Team) -> bool:
    """For a leader with no user: wait for something to tell it. False once nothing more can come."""
    release_offers(team)
    if not team.outbox.waiting:
        team.questions.dismiss(LEADER)
    await team.updates.until(lambda: team.outbox.waiting or not team.roster.busy())
    if team.outbox.waiting and team.roster.busy():
        await team.outbox.gather()
    return await team.outbox.post() is not None
