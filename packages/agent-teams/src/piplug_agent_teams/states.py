"""What a worker is doing, worked out from the board and its run."""

import time
from typing import Literal

from piplug_agent_teams.board import Item
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team

WorkerState = Literal[
    # With a run
    "queued",
    "starting",
    "working",
    "in review",
    "asking",
    "stalled",
    "paused",
    "rate limited",
    # Without one
    "waiting",
    "parked",
    "interrupted",
    "failed",
    "elsewhere",
    "finished",
    "idle",
    "stopped",
]
"""`paused`: by the team's limit of requests. `waiting`: for what its next item depends on."""

_NEED_ATTENTION: set[WorkerState] = {"asking", "stalled", "paused", "parked", "interrupted", "failed"}


def state_of(team: Team, worker: Worker) -> WorkerState:
    if not worker.task:
        return _at_rest(team, worker)
    if team.limit.queued(worker.handle):
        return "queued"
    if worker.held_back:
        return worker.held_back
    if any(it.asker == worker.name for it in team.questions.open):
        return "asking"
    if (time.monotonic() - worker.active_at) * 1000 > team.options.stall_silence_ms:
        return "stalled"
    return "in review" if worker.reviewing else "starting" if worker.activity == "starting" else "working"


def _at_rest(team: Team, worker: Worker) -> WorkerState:
    if worker.member.stopped:
        return "stopped"
    item = own_work(team, worker)
    if item and item.parked:
        return "parked"
    if team.board.reserved_for(worker.handle):
        return "waiting"
    if item and item.recovery:
        return item.ending if item.ending in ("interrupted", "elsewhere") else "failed"
    return "finished" if item and item.state == "completed" and not worker.member.resident else "idle"


def own_work(team: Team, worker: Worker) -> Item | None:
    """Its latest item, unless that has gone to another worker or been replaced."""
    item = team.work_of(worker)
    own = item and item.worker == worker.handle and item.assignee in (None, worker.handle)
    return item if item and own and item.state != "superseded" else None


def unapplied(team: Team, worker: Worker) -> list[Item]:
    """Its items whose changes wait to be applied or discarded, oldest first."""
    items = team.board.items.values()
    return [it for it in items if it.worker == worker.handle and it.changes and it.changes.waiting]


def can_retry(team: Team, worker: Worker) -> bool:
    """Whether to offer it. Work that the user stopped is not offered."""
    item = None if worker.task or worker.boss or worker.member.stopped_by_user else own_work(team, worker)
    return bool(item and (item.parked or item.recovery) and not item.cancelled and item.ending != "elsewhere")


def urgency(team: Team, worker: Worker) -> int:
    """For sorting: those that need attention, those with changes to apply, those at work, and the rest."""
    state = state_of(team, worker)
    if state in _NEED_ATTENTION:
        return 0
    if worker.task:
        return 3 if state == "queued" else 2
    return 1 if unapplied(team, worker) else 5 if state == "stopped" else 4
