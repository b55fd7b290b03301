"""The tool `agent_event`, and what the user types to a worker."""

import asyncio

from piplug import Session
from piplug_agent_teams import prompts, reporting, scheduling
from piplug_agent_teams.board import draft, new_work_id
from piplug_agent_teams.endings import Refused
from piplug_agent_teams.mail import LEADER, USER, Letter, check_room, size_of
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.starting import check_not_elsewhere, check_requests_left
from piplug_agent_teams.states import own_work
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import call, clipped, title_of

MAX_MESSAGE_BYTES = 50_000


def _letter(sender: str, to: Worker | None, text: str, *, request: bool = False) -> Letter:
    if not text.strip():
        raise Refused("The message is empty.", "Put your text in `message`.")
    if size_of(text) > MAX_MESSAGE_BYTES:
        shorter = call("agent_event", to=to.name if to else LEADER, message="Read <path>.")
        raise Refused(
            f"The message is over {MAX_MESSAGE_BYTES:,} bytes. Point to a file instead.",
            f"Write the file, then call {shorter}, or send the text in parts.",
        )
    return Letter(to=to.handle if to else LEADER, sender=sender, text=text.strip(), request=request)


async def send(team: Team, pi: Session, text: str, to: str | None, *, request: bool) -> str:
    sender = team.caller(pi)
    asking = [it.asker for it in team.questions.open if it.asked == LEADER]
    address = to or (
        sender.last_sender or sender.member.boss if sender else asking[0] if len(asking) == 1 else None
    )
    if not address:
        raise Refused("The message is to nobody.", f"Give `to`, one of: {team.roster.names()}.")
    recipient = None if address.strip().casefold() == LEADER else team.roster.find(address)
    if recipient is sender:
        raise Refused("The message is to its sender.", f"Name somebody else in `to`: {team.roster.names()}.")
    # The leader waits for no answer, so a worker gives it one as it gives a result.
    letter = _letter(
        sender.name if sender else LEADER, recipient, text, request=request and sender is not None
    )
    if recipient and not recipient.obeys(letter) and (finished := _finished(team, recipient)):
        return finished
    name = recipient.name if recipient else LEADER
    answer = team.questions.pose(letter.sender, name) if letter.request else None
    try:
        if recipient:
            receipt = await _give(team, recipient, letter)
        elif sender:
            receipt = _give_leader(team, sender, letter)
        if sender:
            sender.log.append(letter)
        if not (sender and answer):
            return receipt
        sender.does(f"asks {name}: {title_of(text)}")
        async with team.limit.lent(sender.handle):
            await asyncio.wait([answer], timeout=team.options.answer_seconds)
        return str((answer.done() and answer.result()) or prompts.NO_ANSWER)
    finally:
        if answer:
            answer.cancel()


async def from_user(team: Team, worker: Worker, text: str) -> str:
    return (await _give(team, worker, _letter(USER, worker, text))).partition("\n")[0]


def _finished(team: Team, worker: Worker) -> str | None:
    """What to tell a peer instead of delivering. Only the leader, a boss or the user makes a worker go on."""
    if not worker.member.stopped and (worker.member.resident or worker.task):
        return None
    item = team.work_of(worker)
    said = f"Not sent: {worker.name} is not at work.\nAsk {worker.member.boss} instead."
    return f"{said} Its work is {item.status}.\n{clipped(item.result)}".strip() if item else said


async def _give(team: Team, worker: Worker, letter: Letter) -> str:
    worker.mailbox.check_room(worker.name, letter)
    await team.updates.until(lambda: not worker.halt)
    goes_on = worker.obeys(letter) and not worker.task and _go_on(team, worker, letter)
    if answered := team.questions.answer(worker.name, letter):
        worker.receive(letter, handed=True)  # it may have to queue before it reads it
    if letter.sender == USER:
        worker.user_said.append(letter.text)
    taken = answered or await scheduling.hand(team, worker, letter)
    worker.log.append(letter)
    team.changed()
    if goes_on:
        return f"{worker.name} goes on with your message.\nIts report arrives as a message."
    engaged = team.board.held_by(worker.handle) or team.board.reserved_for(worker.handle)
    waits = not taken and (team.limit.queued(worker.handle) or engaged)
    return f"It waits for {worker.name} to take its next turn." if waits else f"Sent to {worker.name}."


def _go_on(team: Team, worker: Worker, letter: Letter) -> bool:
    """Give an idle worker its item back. Returns False if it has none, and will only reply."""
    member, anew = worker.member, call("agent", action="delegate", name="…", prompt="…")
    check_requests_left(team)
    if member.stopped and worker.boss:
        raise Refused(f"{worker.name} has ended with the task of {member.boss}.", f"Start another: {anew}.")
    if member.stopped and team.roster.lookup(worker.name) is not worker:
        raise Refused(
            f"That {worker.name} is stopped, and a later worker has its name.",
            f'Give `to` as "{worker.name}".',
        )
    if member.stopped_by_user and letter.sender != USER:
        raise Refused(
            f"The user stopped {worker.name}.", f"Only if the user asks for that work again: {anew}."
        )
    item = own_work(team, worker)
    if item and item.ending == "released" and member.resident:
        item = None
    if item:
        check_not_elsewhere(team, item)
        item = team.board.resume(item.id, worker.handle)
    elif member.role.worktree and not team.board.reserved_for(worker.handle):  # only an item has a worktree
        item = draft(new_work_id(), title_of(letter.text), "Do what the message below asks.")
        team.board.delegate(item.model_copy(update={"nested": bool(worker.boss)}), worker.handle)
    member.stopped, member.stopped_by_user, worker.turns_used = False, False, 0
    return item is not None


def _give_leader(team: Team, sender: Worker, letter: Letter) -> str:
    check_room(LEADER, [letter.text, *(it.result for it in team.outbox.waiting)])
    sender.owes_reply.discard(LEADER)
    notice = Notice(
        worker=sender.name, status="question" if letter.request else "message", result=letter.text
    )
    reporting.tell_leader(team, notice)
    return "Sent to the leader."
