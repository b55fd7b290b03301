"""Holding the team's requests back. Pi asks only while a limit is near, so other requests pay nothing."""

import asyncio
import time

from pydantic import Field

from piplug.agents import Child
from piplug.events import Context
from piplug.messages import Message
from piplug_agent_teams import stopping
from piplug_agent_teams.endings import Ending
from piplug_agent_teams.roster import Halt
from piplug_agent_teams.team import Team

_ASKING = "asking whether to go on"
_STOP = "Stop all workers"


class BeforeRequest(Context):
    """It comes before each request, retries included, and leaves the messages in Pi."""

    bulky = ("messages",)
    messages: list[Message] = Field(default_factory=list)


async def admit(team: Team, child: Child) -> None:
    """Returns when this child's next request may leave."""
    worker = next((it for it in team.roster.busy() if child in (it.child, it.reviewer)), None)
    if worker is None:
        return
    count, backoff = team.requests, team.backoffs[child.model_name.partition("/")[0]]
    count.under_way.discard(child.id)
    clock, began = worker.clock, time.monotonic()
    deadline = clock.when() if clock and not (worker.halt or clock.expired()) else None
    if clock and deadline:
        clock.reschedule(None)
    try:
        if backoff.active(began):
            worker.held_back = "rate limited"
            await backoff.turn()
        while count.used >= team.options.max_requests:
            worker.held_back = "paused"
            if _ASKING not in team.tasks:
                team.tasks[_ASKING] = team.pi.start_task(_at_limit(team))
            await team.updates.next()
        count.under_way.add(child.id)
    finally:
        worker.held_back = None
        worker.does("thinking")
        if clock and deadline and clock is worker.clock and not worker.halt:  # waiting costs it no time
            clock.reschedule(deadline + time.monotonic() - began)


def reset(team: Team) -> None:
    """The user has spoken."""
    team.requests.reset()
    if (asking := team.tasks.pop(_ASKING, None)) and asking is not asyncio.current_task():
        asking.cancel()
    team.updates.announce()


async def _at_limit(team: Team) -> None:
    limit = team.options.max_requests
    if not team.pi.has_ui:
        team.requests.exhausted = True
        reason = f"The team has made its limit of {limit} requests (agent-teams.maxRequests)."
        workers = [it for it in team.roster.busy() if not it.boss]
        await stopping.halt_all(team, workers, Halt(Ending("request limit", reason)))
        return
    go_on, cost = f"Go on for {limit} more", sum(it.member.cost for it in team.roster.all.values())
    question = (
        f"The team is paused after {limit} requests since your last message. It has cost ${cost:.2f} in all."
    )
    answer = await team.pi.ui.select(question, [go_on, _STOP])
    if answer == _STOP:
        await stopping.halt_all(team, stopping.stoppable(team), Halt(stopping.BY_USER, quiet=True))
    if answer:
        reset(team)
    else:
        await team.pi.ui.notify("The team stays paused. Send any message to go on, or /agent-teams stop all.")
