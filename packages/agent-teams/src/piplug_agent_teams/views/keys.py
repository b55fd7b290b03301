"""What the console's keys do to a worker or to its changes, and when each is on offer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from piplug import PluginError, counted
from piplug_agent_teams import actions
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.states import can_retry, state_of, unapplied
from piplug_agent_teams.stopping import stoppable
from piplug_agent_teams.team import Team
from piplug_agent_teams.views.screens import Branch, Subject
from piplug_agent_teams.views.widget import short

ON_LISTS = {"r": "retry", "d": "diff", "a": "apply", "shift+d": "discard", "x": "stop", "shift+x": "stop all"}
WHILE_TYPING = {"ctrl+r": "retry", "ctrl+d": "diff", "ctrl+x": "stop"}
"""On a worker's page, letters go to its message."""


@dataclass(frozen=True)
class Command:
    verb: str
    run: Callable[[], Awaitable[str]]
    question: str = ""
    """If there is one, `y` has to answer it first."""


def worker_of(team: Team, subject: Subject | None) -> Worker | None:
    if isinstance(subject, str):
        item = team.board.items[subject]
        return team.roster.all.get(item.owner or item.assignee or item.worker or "")
    return subject if isinstance(subject, Worker) else None


def changes_of(team: Team, subject: Subject | None) -> str | None:
    """The name under which its changes can be shown, applied and discarded."""
    if isinstance(subject, Branch):
        return subject.name
    worker = worker_of(team, subject)
    items = [it for it in (unapplied(team, worker) if worker else ()) if it.parked or not it.owner]
    if isinstance(subject, str):
        return next((it.tree.branch for it in items if it.id == subject and it.tree), None)
    if not (worker and items):
        return None
    return worker.name if team.roster.lookup(worker.name) is worker else worker.handle


def _in_conflict(team: Team, worker: Worker) -> bool:
    conflicts = any(it.changes and it.changes.conflicts for it in unapplied(team, worker))
    return conflicts and not (worker.task or worker.member.stopped)


def on_offer(team: Team, subject: Subject | None) -> set[str]:
    verbs = {"diff", "apply", "discard"} if changes_of(team, subject) else set()
    if worker := worker_of(team, subject):
        verbs |= {"retry"} if can_retry(team, worker) or _in_conflict(team, worker) else set()
        engaged = worker.task or worker.member.resident or state_of(team, worker) in ("parked", "waiting")
        verbs |= {"stop"} if engaged and not worker.member.stopped else set()
    return verbs


def command(team: Team, verb: str, subject: Subject | None) -> Command:
    if verb == "stop all":
        if not (count := len(stoppable(team))):
            raise PluginError("No worker is at work.")
        return Command(verb, partial(actions.stop_all, team), f"Stop {counted(count, 'worker')}?")
    worker, name = worker_of(team, subject), changes_of(team, subject) or ""
    if verb not in on_offer(team, subject):
        raise PluginError(f"There is nothing to {'show' if verb == 'diff' else verb} here.")
    label = short(worker.name) if worker else name
    if worker and verb == "stop":
        return Command(verb, partial(actions.stop, team, worker), f"Stop {label}?")
    if worker and verb == "retry":
        if _in_conflict(team, worker):
            return Command(verb, partial(actions.tell, team, worker, "Resolve the conflicts."))
        return Command(verb, partial(actions.retry, team, worker))
    if verb == "apply":
        return Command(
            verb, partial(actions.apply, team, name), f"Apply the changes of {label} to your files?"
        )
    if verb == "discard":
        return Command(verb, partial(actions.discard, team, name), f"Discard the changes of {label}?")
    return Command(verb, partial(actions.diff, team, name))
