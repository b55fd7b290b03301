"""The actions of the tool `agent`. The first line of each result is fit for the user too."""

import time
import uuid

from piplug import Session, counted
from piplug.git import repository_root
from piplug_agent_teams import changes, prompts, role_list, scheduling, stopping
from piplug_agent_teams.board import Item
from piplug_agent_teams.definitions import checked_name
from piplug_agent_teams.endings import Ending, Refused
from piplug_agent_teams.mail import LEADER
from piplug_agent_teams.permissions import Wanted, forks, role_for
from piplug_agent_teams.roster import Halt, Member, Worker
from piplug_agent_teams.starting import check_requests_left, terms
from piplug_agent_teams.states import state_of, unapplied
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import call, listed
from piplug_agent_teams.tool_names import in_short
from piplug_agent_teams.worktrees import needs_worktree

MAX_RESIDENTS = 256


def named(team: Team, action: str, name: str | None) -> str:
    """Whom `stop`, `apply` or `discard` is about."""
    if name and name.strip():
        return name
    if action == "stop":
        names = [*(it.name for it in stopping.stoppable(team)), "all"]
    else:
        names = [it.name for it in team.roster.all.values() if unapplied(team, it)]
    if not names:
        raise Refused("No worker has changes.", f"{call('agent', action='inspect')} lists older branches.")
    example = call("agent", action=action, name=names[0] if len(names) == 1 else "…")
    raise Refused("This action needs `name`.", f"Call {example} with one of: {listed(names)}.")


def _check_free(team: Team, name: str, boss: Worker | None) -> None:
    """A worker that has ended its one task gives way to a new one of its name."""
    earlier = team.roster.lookup(checked_name(name))
    if not earlier or earlier.member.stopped:
        return
    engaged = earlier.task or state_of(team, earlier) in ("parked", "waiting")
    if engaged or earlier.member.resident or earlier.boss is not boss:
        more = call("agent_event", to=earlier.name, message="…")
        raise Refused(
            f"{earlier.name} is already on the team.", f"Choose another name. To give it more to do: {more}."
        )


async def _new_worker(
    team: Team, pi: Session, wanted: Wanted, notes: list[str], *, fork: bool = False, resident: bool = False
) -> Worker:
    boss = team.caller(pi)
    team.reread_settings(pi.batch)
    check_requests_left(team)
    depth = boss.member.depth + 1 if boss else 1
    if depth > team.options.max_depth:
        cause = f"Nesting is at its limit of {team.options.max_depth} (agent-teams.maxDepth)."
        raise Refused(cause, "Do this yourself, with your other tools.")
    if boss and not boss.attempting:
        raise Refused(
            "A worker can delegate only while it holds work.",
            f"Do this yourself, or first {call('work', action='claim')}.",
        )
    _check_free(team, wanted.name, boss)
    role = await role_for(pi, team.roles, wanted, boss, notes)
    if not role.model and team.options.model and (default := await team.parts.model.get(pi)):
        role = role.model_copy(update={"model": str(default)})
    if role.worktree and not await repository_root(pi.cwd):
        instead = (
            "Leave out `worktree`, or choose a role without one. To keep workers apart, give `resources`."
        )
        raise Refused(f"A worktree needs a git repository, and {pi.cwd} is in none.", instead)
    _check_free(team, wanted.name, boss)  # another worker's call may have taken it meanwhile
    if (earlier := team.roster.lookup(wanted.name)) and (left := unapplied(team, earlier)):
        branches = ", ".join(it.tree.branch for it in left if it.tree)
        notes.append(
            f"The earlier {earlier.name} left changes. Apply or discard them by the name {branches}."
        )
    member = Member(
        name=wanted.name,
        spawn=uuid.uuid4().hex[:6],
        role=role,
        fork=(fork or not resident) and forks(role, fork, notes),
        resident=resident,
        boss=boss.name if boss else LEADER,
        depth=depth,
    )
    team.switch(team.parts.typed, True)
    return Worker(member, pi, boss)


async def tools_of(team: Team, worker: Worker) -> str:
    names = worker.child.tools if worker.child else worker.member.role.tools
    if names is None:
        names = [it.name for it in await team.pi.tools() if it.active]
    return in_short(names) + (" (read-only)" if worker.member.role.read_only else "")


async def delegate(team: Team, pi: Session, wanted: Wanted, item: Item, *, fork: bool, resident: bool) -> str:
    """A `resident` stays for the board after this task."""
    notes: list[str] = []
    worker = await _new_worker(team, pi, wanted, notes, fork=fork, resident=resident and not pi.is_child)
    item = team.board.delegate(item.model_copy(update={"nested": pi.is_child}), worker.handle)
    team.roster.add(worker)
    worker.asked_at = None if worker.boss else time.time()
    if not item.owner:
        state = f"starts later: its work {team.board.obstacle(item)}"
    else:
        scheduling.activate(team, worker)
        state = "started"
        if team.limit.queued(worker.handle):
            state = f"is queued, as {team.options.max_workers} work at once (agent-teams.maxWorkers)"
        elif not needs_worktree(team.board, worker, item):
            # Its first request then leaves ahead of the save, and of the leader's next.
            await team.updates.until(
                lambda: not worker.task or (worker.transcript and worker.transcript.messages)
            )
    lines = [f"{worker.name} {state}.", f"Session: {worker.handle}", f"Work: {item.id}"]
    lines += [f"Tools: {await tools_of(team, worker)}", *notes, *terms(team, worker, item)]
    return "\n".join(filter(None, lines))


async def start(team: Team, pi: Session, wanted: Wanted) -> str:
    if team.caller(pi):
        raise Refused(
            "Only the leader can start an idle worker.",
            f"Call {call('agent', action='delegate', name=wanted.name, prompt='…')}.",
        )
    if len(team.roster.residents()) >= MAX_RESIDENTS:
        raise Refused(
            f"The team is at its limit of {MAX_RESIDENTS} idle workers.",
            f"First {call('agent', action='stop', name='…')}.",
        )
    notes: list[str] = []
    worker = await _new_worker(team, pi, wanted, notes, resident=True)
    team.roster.add(worker)
    role = worker.member.role
    lines = [
        f"{worker.name} is idle and ready.",
        f"Session: {worker.handle}",
        f"Tools: {await tools_of(team, worker)}",
    ]
    lines += [
        "Each item gets a worktree." if role.worktree else "",
        f"Check: {role.check}" if role.check else "",
    ]
    return "\n".join(filter(None, [*lines, *notes, team.once(prompts.TAKES_WORK)]))


def _line_of(team: Team, worker: Worker) -> str:
    item, waiting = team.work_of(worker), bool(unapplied(team, worker))
    facts = [
        "choosing from the board" if worker.considering else state_of(team, worker),
        item and (f"last had: {item.subject}" if worker.member.resident and not item.owner else item.subject),
        waiting and "has changes to apply or discard",
    ]
    return f"{worker.name}: {'; '.join(it for it in facts if it)}"


async def inspect(team: Team, address: str | None) -> str:
    """Never a result, which arrives once and by itself."""
    if not address:
        workers = [it for it in team.roster.all.values() if not it.member.stopped or unapplied(team, it)]
        lines = [f"{counted(len(workers), 'worker')}.", *(_line_of(team, it) for it in workers)]
        if left := await changes.left_over(team):
            lines.append(f"Left by earlier sessions, to apply or discard by name: {listed(left)}")
        return "\n".join([*lines, role_list.search(await team.roles.known(), None)])
    worker = team.roster.find(address)
    member, item = worker.member, team.work_of(worker)
    lines = [
        f"{worker.name}: {counted(member.turns, 'turn')}, {member.tokens:,} tokens, ${member.cost:.4f}",
        f"{worker.name} is {state_of(team, worker)}. {prompts.unread(worker)}".strip(),
        f"Session: {worker.handle}",
        f"Work: {f'{item.id} ({item.status})' if item else 'none'}",
        f"Tools: {await tools_of(team, worker)}",
        *(
            prompts.changes(it.changes, worker.name)
            for it in unapplied(team, worker)
            if it.changes and not it.owner
        ),
    ]
    return "\n".join(lines)


async def stop(team: Team, pi: Session, address: str) -> str:
    caller = team.caller(pi)
    order = Halt(
        Ending("stopped", f"{caller.name if caller else 'The leader'} stopped it."), takes_report=True
    )
    if address.casefold() == "all" and not team.roster.lookup(address):
        workers = [it for it in team.roster.under(caller) if it.task] if caller else stopping.stoppable(team)
    else:
        workers = [team.roster.find(address)]
    if caller and any(it.boss is not caller for it in workers):
        raise Refused(
            "A worker can stop only those that it started.",
            f"Ask: {call('agent_event', to=LEADER, message='…')}.",
        )
    living = [it for it in workers if not it.member.stopped]
    reports = await stopping.halt_all(team, living, order)
    head = f"{listed([it.name for it in workers])} {'is' if len(workers) == 1 else 'are'} stopped."
    return "\n".join([head if workers else "No worker is at work.", *map(prompts.notice, reports)])


async def apply(team: Team, pi: Session, name: str) -> str:
    applied = await changes.apply_changes(team, pi, name)
    others = [call("agent", action="apply", name=it) for it in applied.waiting_for]
    if applied.conflicts:
        back = prompts.send_back(applied.worker.name if applied.worker else None, applied.name)
        raise Refused(
            str(applied), f"First {', '.join(others)}, and then apply this again." if others else back
        )
    return f"{applied}\n{prompts.APPLIED}{''.join(f' Next: {it}.' for it in others)}"
