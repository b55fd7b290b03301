"""The user's words for states and endings. The model and the session file have words of their own."""

from piplug import counted
from piplug_agent_teams.board import Item
from piplug_agent_teams.endings import Changes
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.states import own_work, state_of, unapplied
from piplug_agent_teams.team import Team

_WORDS = {
    "parked": "did not pass",
    "elsewhere": "in another session",
    "released": "handed back",
    "superseded": "replaced",
    "completed": "done",
    "finished": "done",
    "claimed": "in progress",
    "pending": "to do",
}


def plain_word(state: str) -> str:
    return _WORDS.get(state, state)


def worker_state(team: Team, worker: Worker) -> str:
    state, item = state_of(team, worker), own_work(team, worker)
    if state == "failed" and item and item.ending:
        return plain_word(item.ending)
    if state in ("finished", "idle") and (waiting := unapplied(team, worker)):
        return (
            "has conflicts"
            if any(it.changes and it.changes.conflicts for it in waiting)
            else "ready to apply"
        )
    return plain_word(state)


def item_state(item: Item) -> str:
    if item.cancelled and item.unfinished:
        return "stopped by you"
    if item.parked or (item.recovery and item.ending == "elsewhere"):
        return plain_word(item.ending or "parked")
    if item.recovery:
        return "needs retry"
    waits = item.state == "completed" and item.changes and item.changes.waiting
    return "ready to apply" if waits else plain_word(item.state)


def changes_in_short(changes: Changes) -> str:
    if changes.state == "none":
        return "no file changed"
    if changes.state == "unsaved":
        return "edits kept in its worktree"
    files = f"{counted(changes.count, 'file')} " if changes.count else "changes "
    return files + ("to apply" if changes.state == "unapplied" else changes.state)
