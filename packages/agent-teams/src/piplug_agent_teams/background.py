"""The team as background work: what the user is told before something would end it."""

from collections.abc import Iterator

from piplug import Work
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import listed


async def declare_work(team: Team) -> None:
    """For as long as the session lasts."""
    while True:
        team.pi.background.declare(_work(team))
        await team.updates.next()


def _work(team: Team) -> Iterator[Work]:
    busy = team.roster.busy()
    # The question has room for a few, and those that leave half-made edits matter most.
    yield from (Work(it.name, _detail(team, it)) for it in sorted(busy, key=lambda it: not it.edits.paths))
    # With no user, the hook before the end of a run waits for reports itself.
    if not busy and team.pi.has_ui and team.outbox.due:
        yield Work("the team's reports", "the model has not read them yet")


def _detail(team: Team, worker: Worker) -> str:
    item = team.work_of(worker)
    subject = item.subject if item else "replying to a message"
    if item and item.tree:
        return f"{subject} (its edits are kept in a worktree)"
    return f"{subject} (has edited {listed([*worker.edits.paths], 3)})" if worker.edits.paths else subject
