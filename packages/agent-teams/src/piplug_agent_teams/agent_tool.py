"""The actions of the tool `agent`."""

import asyncio
import uuid
from collections.abc import Sequence

from piplug import PluginError, Session
from piplug_agent_teams import prompts
from piplug_agent_teams.board import Item
from piplug_agent_teams.definitions import checked_name
from piplug_agent_teams.mail import LEADER
from piplug_agent_teams.permissions import Wanted, role_for
from piplug_agent_teams.roster import Member, Worker
from piplug_agent_teams.team import Team

MAX_TASK_CHARACTERS = 200_000
MAX_RESIDENTS = 256
_HEAD_START = 0.01


def draft(
    id: str,
    subject: str,
    description: str | None,
    resources: Sequence[str] | None,
    verify: str | None,
    check: str | None,
    depends_on: Sequence[str] | None = None,
) -> Item:
    texts = [subject, description or "", verify or "", check or "", *(resources or ())]
    if sum(map(len, texts)) > MAX_TASK_CHARACTERS:
        raise PluginError(f"The task is over {MAX_TASK_CHARACTERS:,} characters. Point to a file instead.")
    title = prompts.title_of(subject)
    return Item(
        id=id,
        subject=title,
        description="\n\n".join(filter(None, ["" if title == subject.strip() else subject, description])),
        depends_on=tuple(dict.fromkeys(depends_on or ())),
        resources=tuple(resources or ()),
        verify=(verify or "").strip(),
        check=(check or "").strip(),
    )


def _check_free(team: Team, name: str, boss: Worker | None) -> None:
    """A worker that has done its one task gives way to a new one of its name."""
    earlier = team.roster.named(checked_name(name))
    state = team.state_of(earlier) if earlier else "stopped"
    if (
        earlier
        and state != "stopped"
        and (state != "idle" or earlier.member.resident or earlier.boss is not boss)
    ):
        raise PluginError(
            f"{earlier.name} is already on the team ({state}). Choose another name, or stop it."
        )


async def _new_worker(
    team: Team, pi: Session, wanted: Wanted, notes: list[str], *, fork: bool = False, resident: bool = False
) -> Worker:
    boss = team.caller(pi)
    team.reread_settings(pi.batch)
    depth = boss.member.depth + 1 if boss else 1
    if depth > team.options.max_depth:
        limit = team.options.max_depth
        raise PluginError(f"Nesting is at its limit of {limit} (agent-teams.maxDepth). Do this yourself.")
    if boss and not boss.attempting:
        raise PluginError("You can delegate only while you hold work.")
    _check_free(team, wanted.name, boss)
    role = await role_for(pi, team.roles, wanted, boss, notes)
    if not role.model and team.options.model and (default := await team.parts.model.get(pi)):
        role = role.model_copy(update={"model": str(default)})
    _check_free(team, wanted.name, boss)  # a parallel call may have taken it meanwhile
    member = Member(
        name=wanted.name,
        spawn=uuid.uuid4().hex[:6],
        role=role,
        fork=fork,
        resident=resident,
        boss=boss.name if boss else LEADER,
        depth=depth,
    )
    return Worker(member, pi, boss)


async def tools_of(team: Team, worker: Worker) -> str:
    names = worker.child.tools if worker.child else worker.member.role.tools
    if names is None:
        names = [it.name for it in await team.pi.tools() if it.active]
    return ", ".join(names) + (" (read-only)" if worker.member.role.read_only else "")


def advice(team: Team, worker: Worker, item: Item) -> list[str]:
    role = worker.member.role
    writers = [it for it in team.roster.busy() if not it.member.role.read_only]
    return [
        team.once(prompts.WAITING) if not worker.boss else "End your turn to wait for its result.",
        team.once(prompts.INTEGRATION) if len(writers) > 1 and not worker.boss else "",
        team.once(prompts.REVIEWS) if role.name == "reviewer" or item.verify or role.verify else "",
    ]


async def delegate(team: Team, pi: Session, wanted: Wanted, item: Item, *, fork: bool) -> str:
    notes: list[str] = []
    worker = await _new_worker(team, pi, wanted, notes, fork=fork)
    team.board.delegate(item.model_copy(update={"nested": pi.is_child}), worker.handle)
    team.roster.add(worker)
    team.activate(worker)
    await asyncio.sleep(0)  # it takes a seat, or its place in the queue
    queued = team.limit.queued(worker.handle)
    if not (queued or worker.member.role.worktree):
        # The first requests of this reply's workers then leave ahead of the save and of the leader's next.
        await team.until(lambda: worker.child is not None or worker.task is None)
        await asyncio.sleep(_HEAD_START)
    state = (
        f"is queued, as {team.options.max_workers} work at once (agent-teams.maxWorkers)"
        if queued
        else "started"
    )
    notes += advice(team, worker, item)
    head = f"{worker.name} {state}.\nSession: {worker.handle}\nWork: {item.id}"
    return "\n".join(filter(None, [head, f"Tools: {await tools_of(team, worker)}", *notes]))


async def start(team: Team, pi: Session, wanted: Wanted) -> str:
    if team.caller(pi):
        raise PluginError("Only the leader can start an idle worker. Use delegate.")
    if sum(it.member.resident and not it.member.stopped for it in team.roster.all.values()) >= MAX_RESIDENTS:
        raise PluginError(f"The team is at its limit of {MAX_RESIDENTS} residents. Stop one first.")
    notes: list[str] = []
    worker = await _new_worker(team, pi, wanted, notes, resident=True)
    team.roster.add(worker)
    team.offer_work()
    head = (
        f"{worker.name} is idle and ready.\nSession: {worker.handle}\nTools: {await tools_of(team, worker)}"
    )
    return "\n".join([head, *notes])


async def inspect(team: Team, address: str | None) -> str:
    """Never a result, which arrives once and by itself."""
    if not address:
        workers = [it for it in team.roster.all.values() if not it.member.stopped]
        lines = [f"{it.handle}: {team.state_of(it)}" for it in workers] or ["No workers."]
        roles = [f"{it.name}: {prompts.title_of(it.description or '')}" for it in await team.roles.known()]
        return "\n".join([*lines, "Roles:", *roles])
    worker = team.roster.find(address)
    member, item = worker.member, team.work_of(worker)
    return "\n".join(
        [
            f"{worker.name} is {team.state_of(worker)}. {prompts.unread(worker)}".strip(),
            f"Session: {worker.handle}",
            f"Work: {f'{item.id} ({item.status})' if item else 'none'}",
            f"Tools: {await tools_of(team, worker)}",
            f"Used: {member.turns} turns, {member.tokens:,} tokens, ${member.cost:.4f}",
        ]
    )


async def stop(team: Team, pi: Session, address: str) -> str:
    caller, worker = team.caller(pi), team.roster.find(address)
    if caller and worker.boss is not caller:
        raise PluginError("You can stop only the workers that you started.")
    reason = f"{caller.name if caller else 'The leader'} stopped it."
    report = await team.halt(worker, "stopped", reason, takes_report=True)
    return report or f"{worker.name} is stopped."
