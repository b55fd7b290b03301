"""The tool `agent_event`, and what the user types to a worker. Mail never changes the board."""

import asyncio

from piplug import PluginError, Session
from piplug_agent_teams import prompts
from piplug_agent_teams.mail import LEADER, USER, Letter, check_room, size_of
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team
from piplug_agent_teams.work_tool import result_of

MAX_MESSAGE_BYTES = 50_000


def _letter(sender: str, to: Worker | None, text: str, *, request: bool = False) -> Letter:
    if not text.strip():
        raise PluginError("The message is empty.")
    if size_of(text) > MAX_MESSAGE_BYTES:
        raise PluginError(f"The message is over {MAX_MESSAGE_BYTES:,} bytes. Point to a file instead.")
    return Letter(to=to.handle if to else LEADER, sender=sender, text=text.strip(), request=request)


async def send(team: Team, pi: Session, text: str, to: str | None, *, request: bool) -> str:
    sender = team.caller(pi)
    address = to or (sender and (sender.last_sender or sender.member.boss))
    if not address:
        raise PluginError("Give `to`: a worker's name or session.")
    recipient = None if address.strip().casefold() == LEADER else team.roster.find(address)
    if recipient is sender:
        raise PluginError("That is you. Name somebody else in `to`.")
    letter = _letter(sender.name if sender else LEADER, recipient, text, request=request)
    if recipient and (finished := _finished(team, recipient, for_leader=sender is None)):
        return finished
    name = recipient.name if recipient else LEADER
    answer = team.questions.pose(letter.sender, name) if sender and request else None
    try:
        if recipient:
            receipt = await _give(team, recipient, letter)
        elif sender:
            receipt = _give_leader(team, sender, letter)
        if sender:
            sender.log.append(f"To {name}: {letter.text}")
        if not (sender and answer):
            return receipt
        sender.does(f"asks {name}: {prompts.title_of(text)}")
        async with team.limit.lent(sender.handle):
            await asyncio.wait([answer], timeout=team.options.answer_seconds)
        return str((answer.done() and answer.result()) or prompts.NO_ANSWER)
    finally:
        if answer:
            answer.cancel()


async def from_user(team: Team, worker: Worker, text: str) -> str:
    """The user can also question a worker that has finished."""
    if worker.member.stopped:
        raise PluginError(f"{worker.name} is stopped.")
    if not worker.task:
        worker.turns_used = 0
    receipt = await _give(team, worker, _letter(USER, worker, text))
    await team.commit()
    return receipt


def _finished(team: Team, worker: Worker, *, for_leader: bool) -> str | None:
    """What to say instead of delivering, if the worker will read no more."""
    if not worker.member.stopped and (worker.member.resident or team.state_of(worker) != "idle"):
        return None
    item = team.work_of(worker)
    if item is None:
        raise PluginError(f"{worker.handle} is stopped, so nothing was sent.")
    result = result_of(team, item, for_leader=for_leader)
    return f"Not sent: {worker.name} has finished, and {item.id} is {item.status}.\n{result}".strip()


async def _give(team: Team, worker: Worker, letter: Letter) -> str:
    if answered := team.questions.answer(worker.name, letter):
        worker.receive(letter, handed=True)  # it may have to queue for a seat before it reads it
    taken = answered or await team.hand(worker, letter)
    worker.log.append(f"From {letter.sender}: {letter.text}")
    team.changed()
    await asyncio.sleep(0)  # one that this has roused takes a seat, or its place in the queue
    held = not taken and (team.limit.queued(worker.handle) or team.board.held_by(worker.handle))
    return f"It waits for {worker.name} to take its next turn." if held else f"Sent to {worker.name}."


def _give_leader(team: Team, sender: Worker, letter: Letter) -> str:
    check_room(LEADER, [letter.text, *(it.text for it in team.outbox.waiting)])
    sender.owes_reply.discard(LEADER)
    team.tell_leader(sender, "question" if letter.request else "message", str(letter))
    return "Sent to the leader."
