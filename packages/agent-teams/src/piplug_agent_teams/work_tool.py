"""The actions of the tool `work`. The first line of each result is fit for the user too."""

import time
from collections.abc import Sequence
from typing import Literal

from piplug import counted
from piplug_agent_teams import prompts, scheduling, stopping
from piplug_agent_teams.board import Item, name_of
from piplug_agent_teams.endings import Ending, Refused
from piplug_agent_teams.mail import Letter
from piplug_agent_teams.roster import Halt, Submission, Worker
from piplug_agent_teams.starting import check_not_elsewhere, check_requests_left, terms
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import call


def id_of(team: Team, given: str) -> str:
    """An item's id, from that id, its subject or the name of its worker."""
    given, items = given.strip(), team.board.items
    if given in items:
        return given
    worker = team.roster.lookup(given)
    if worker and (
        item := team.board.held_by(worker.handle)
        or team.board.reserved_for(worker.handle)
        or team.work_of(worker)
    ):
        return item.id
    same = [it.id for it in items.values() if it.subject.casefold() == given.casefold()]
    return same[-1] if same else team.board.get(given).id


def ids_of(team: Team, given: Sequence[str] | None) -> list[str]:
    return [id_of(team, it) for it in given or () if it.strip()]


def listing(team: Team, id: str | None, *, for_leader: bool) -> str:
    """Unfinished work first, as a long list is cut at its end. A result comes only for one item."""
    board = team.board
    if id:
        item = board.get(id_of(team, id))
        on_its_way = for_leader and any(it.work == item.id for it in team.outbox.waiting)
        result = prompts.ON_ITS_WAY if on_its_way else item.result
        return "\n".join(filter(None, [item.subject, prompts.line_of(item, board), result]))
    if not board.items:
        return "The board is empty."
    done = sum(it.state == "completed" for it in board.items.values())
    lines = [f"{counted(len(board.items), 'item')}, {done} done."]
    lines += [prompts.line_of(it, board) for it in board.unfinished_first()]
    if for_leader and any(it.recovery and not it.cancelled for it in board.items.values()):
        lines.append(prompts.RECOVERY)
    return "\n".join([*lines, "With `id`, list gives that item's result."] if done else lines)


# The leader


async def create(team: Team, item: Item, supersedes: Sequence[str], name: str | None) -> str:
    worker, board = _assignable(team, name) if name else None, team.board
    replaced = board.supersede(item, supersedes) if supersedes else []
    lines = [f"Created {item.subject}.", prompts.line_of(item if replaced else board.create(item), board)]
    for old in replaced:
        lines.append(f"It replaces {old.id}.")
        if old.owner:
            letter = Letter(to=old.owner, text=prompts.superseded(old), fleeting=True)
            await scheduling.hand(team, team.roster.all[old.owner], letter)
    if worker:
        lines.append(assign(team, item.id, worker.handle))
    elif team.roster.residents():
        lines.append(team.once(prompts.TAKES_WORK))
    else:
        lines.append(team.once(prompts.NOBODY_TAKES_WORK))
    return "\n".join(filter(None, lines))


def _assignable(team: Team, address: str) -> Worker:
    worker, another = team.roster.find(address), call("agent", action="start", name="…")
    if worker.member.stopped or worker.halt:
        raise Refused(f"{worker.name} is stopped.", f"First {another}, and assign the work to that one.")
    if worker.boss:
        raise Refused(
            f"{worker.name} works for {worker.boss.name}.",
            f"First {another}, and assign the work to that one.",
        )
    return worker


def assign(team: Team, id: str, address: str) -> str:
    worker, before = _assignable(team, address), team.board.get(id)
    team.reread_settings()
    check_requests_left(team)
    check_not_elsewhere(team, before)
    if before.owner == worker.handle and not before.parked:
        return f"{worker.name} already has it."
    if before.state == "claimed" and not before.parked:
        move = call("work", action="release", id=id, reason="…")
        return f"{name_of(before.owner or '')} has already taken it.\nLeave it so, or first {move}."
    item = team.board.assign(id, worker.handle)
    worker.asked_at = worker.asked_at or time.time()
    if item.owner:
        scheduling.activate(team, worker)
        head = f"{worker.name} has {item.subject}."
    else:
        obstacle = team.board.obstacle(item) or "comes after its current work"
        head = f"{worker.name} starts on it later: it {obstacle}."
    return "\n".join(filter(None, [head, *terms(team, worker, item)]))


async def release(team: Team, id: str, reason: str) -> str:
    item = team.board.get(id)
    if item.assignee:
        return f"Released {item.subject}.\n{prompts.line_of(team.board.withdraw(id), team.board)}"
    if not item.owner:
        return f"Nobody holds {item.subject}.\n{prompts.line_of(item, team.board)}"
    order = Halt(Ending("released", reason), takes_report=not item.nested)
    report = await stopping.halt(team, team.roster.all[item.owner], order)
    rest = prompts.notice(report) if report else prompts.line_of(team.board.get(id), team.board)
    return f"Released {item.subject}.\n{rest}"


def reopen(team: Team, id: str, reason: str) -> str:
    item = team.board.reopen(id, reason)
    give = call("work", action="assign", id=id, name=name_of(item.worker or "…"))
    return f"Reopened {item.subject}.\n{prompts.line_of(item, team.board)}\nTo give it to a worker: {give}."


# A worker


def claim(team: Team, worker: Worker, id: str | None) -> tuple[str, bool]:
    """Returns the answer, and whether the worker's turn ends with it."""
    if worker.boss or worker.halt:
        raise Refused(f"{worker.name} cannot take work from the board.", "Finish your own task.")
    item = team.board.held_by(worker.handle)
    if item and worker.attempting and id in (None, item.id):
        return (
            f"You have {item.subject} already.\nDo it now, and give your result as your final answer.",
            False,
        )
    if item and worker.attempting:
        later = team.board.claim(worker.handle, id)
        return f"You get {later.subject} next.\nFirst give the result of your current work.", False
    item = item or team.board.claim(worker.handle, id)
    worker.heard -= worker.offer  # to take one is not to decline the others
    team.changed()
    if not item.owner:
        return f"You get {item.subject} when it can begin.\nEnd this turn.", True
    return f"You have {item.subject}.\nIt begins in a fresh conversation, so end this turn.", True


def submit(worker: Worker, outcome: Literal["success", "failed", "released"], result: str) -> str:
    if not worker.attempting:
        raise Refused(
            "There is no work to submit in this conversation.",
            f"Just answer, or take some with {call('work', action='claim')}.",
        )
    if worker.submission:
        raise Refused("The result is submitted already.", "End your turn.")
    worker.submission = Submission(outcome, result.strip())
    return "Recorded.\nEnd your turn."
