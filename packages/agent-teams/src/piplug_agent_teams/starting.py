"""What is checked before a worker begins an item, and what the caller is told of it."""

from piplug_agent_teams import presence, prompts
from piplug_agent_teams.board import Item
from piplug_agent_teams.endings import Refused
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import title_of
from piplug_agent_teams.worktrees import needs_worktree


def check_requests_left(team: Team) -> None:
    if team.requests.exhausted:
        cause = (
            f"The team has made its limit of {team.options.max_requests} requests (agent-teams.maxRequests)."
        )
        raise Refused(cause, prompts.NO_MORE)


def check_not_elsewhere(team: Team, item: Item) -> None:
    worker = team.roster.all.get(item.worker or "") if item.ending == "elsewhere" else None
    if worker and (pid := presence.other_pi(team.pi, worker.member.session or team.pi.id, worker.handle)):
        cause = f"{worker.name} is at work in another Pi (process {pid}), so its work is left alone."
        raise Refused(cause, "That Pi gets its report. For other work, delegate under another name.")


def terms(team: Team, worker: Worker, item: Item) -> list[str]:
    """Where it works and what it must pass, and the advice that applies for the first time."""
    role = worker.member.role
    check, verify = item.check or role.check, item.verify or role.verify
    isolated = needs_worktree(team.board, worker, item)
    crowded = not isolated and not worker.boss and _unseparated_writers(team) > 1
    return [
        prompts.IN_WORKTREE if isolated else "",
        f"Check: {check}" if check else "",
        f"A reviewer will verify: {title_of(verify)}" if verify else "",
        "End your turn to wait for its result." if worker.boss else team.once(prompts.WAITING),
        team.once(prompts.INTEGRATION) if crowded else "",
        team.once(prompts.REVIEWS) if role.name == "reviewer" else "",
    ]


def _unseparated_writers(team: Team) -> int:
    held = [(team.roster.all[it.owner], it) for it in team.board.items.values() if it.owner and not it.parked]
    return sum(
        not (worker.member.role.read_only or item.resources or needs_worktree(team.board, worker, item))
        for worker, item in held
    )
