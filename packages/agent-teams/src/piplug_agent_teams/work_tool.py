"""The actions of the tool `work`."""

from collections.abc import Sequence
from typing import Literal

from piplug import PluginError
from piplug_agent_teams import prompts
from piplug_agent_teams.agent_tool import advice
from piplug_agent_teams.board import Item
from piplug_agent_teams.mail import Letter
from piplug_agent_teams.roster import Submission, Worker
from piplug_agent_teams.team import Team


def result_of(team: Team, item: Item, *, for_leader: bool) -> str:
    if for_leader and any(it.work == item.id for it in team.outbox.waiting):
        return prompts.ON_ITS_WAY
    return prompts.clipped(item.result)


def listing(team: Team, *, for_leader: bool) -> str:
    """Unfinished work first, as a long list is cut at its end."""
    lines = []
    for item in team.board.unfinished_first():
        lines.append(prompts.line_of(item, team.board))
        lines += [f"  {line}" for line in result_of(team, item, for_leader=for_leader).splitlines()]
    return "\n".join(lines) or "The board is empty."


# The leader


def create(team: Team, item: Item) -> str:
    team.board.create(item)
    team.offer_work()
    return f"Created {prompts.line_of(item, team.board)}"


async def supersede(team: Team, item: Item, ids: Sequence[str]) -> str:
    replaced = team.board.supersede(item, ids)
    team.offer_work()
    for old in replaced:
        if old.owner:
            letter = Letter(to=old.owner, text=prompts.superseded(old), fleeting=True)
            await team.hand(team.roster.all[old.owner], letter)
    return f"Created {prompts.line_of(item, team.board)}\nIt replaces {', '.join(it.id for it in replaced)}."


def assign(team: Team, id: str, address: str) -> str:
    worker = team.roster.find(address)
    if worker.member.stopped or worker.halt:
        raise PluginError(f"{worker.handle} is stopped. Start a worker, and assign the work to that.")
    if worker.boss:
        raise PluginError(f"{worker.name} works for {worker.boss.name}. Start a worker of your own.")
    team.reread_settings()
    before, item = team.board.get(id), team.board.assign(id, worker.handle)
    if item is before:
        return f"{worker.name} already has {id}."
    team.activate(worker)
    return "\n".join(filter(None, [f"{worker.name} has {id}.", *advice(team, worker, item)]))


async def release(team: Team, id: str, reason: str) -> str:
    item = team.board.get(id)
    if not item.owner:
        raise PluginError(f"{id} is {item.status}, and nobody holds it.")
    report = await team.halt(team.roster.all[item.owner], "released", reason, takes_report=not item.nested)
    return report or prompts.line_of(team.board.get(id), team.board)


def reopen(team: Team, id: str, reason: str) -> str:
    item = team.board.reopen(id, reason)
    team.offer_work()
    return f"Reopened {prompts.line_of(item, team.board)}"


# A worker


def claim(team: Team, worker: Worker, id: str | None) -> str:
    if worker.boss or worker.halt:
        raise PluginError("You cannot take work from the board.")
    item = team.board.claim(worker.handle, id)
    team.changed()
    return f"You have {item.id}. It begins in a fresh conversation, so end this turn."


def submit(worker: Worker, outcome: Literal["success", "failed", "released"], result: str) -> str:
    if not worker.attempting:
        raise PluginError("You hold no work in this conversation.")
    if worker.submission:
        raise PluginError("You have already submitted. End your turn.")
    worker.submission = Submission(outcome, result.strip())
    return "Recorded. End your turn."
