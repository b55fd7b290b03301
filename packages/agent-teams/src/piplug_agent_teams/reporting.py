"""Getting a report to whoever waits for it."""

import time

from piplug_agent_teams import prompts
from piplug_agent_teams.board import Item
from piplug_agent_teams.endings import Ending
from piplug_agent_teams.mail import Letter
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import clipped


def notice_of(
    worker: Worker, ending: Ending, item: Item | None, result: str = "", advice: str = ""
) -> Notice:
    """For the item as the board has it after the ending."""
    said, worker.user_said = worker.user_said, []
    return Notice(
        worker=worker.name,
        status=ending.status,
        work=item.id if item else None,
        subject=item.subject if item else "",
        reason=ending.reason,
        result=result,
        changes=item.changes if item else None,
        user_said=clipped("\n".join(said)),
        advice=" ".join(
            filter(None, [prompts.next_step(worker.member, item), prompts.unread(worker), advice])
        ),
        seconds=time.monotonic() - worker.began_at if worker.began_at else None,
        quiet=bool(worker.halt and worker.halt.quiet),
    )


def report(team: Team, worker: Worker, notice: Notice) -> None:
    worker.log.append(notice)
    boss = worker.boss
    if worker.halt and worker.halt.takes_report:
        worker.halt.report = notice
    elif boss and boss.attempting and not boss.reviewing:
        boss.receive(Letter(to=boss.handle, text=prompts.notice(notice)))
    else:
        team.outbox.add(notice)
    team.updates.announce()
    team.store.save_now()  # a submission's call has returned already


def tell_leader(team: Team, notice: Notice) -> None:
    team.outbox.add(notice)
    team.changed()


async def tell_user(team: Team, worker: Worker, text: str) -> None:
    """In the console the user reads it on the worker's page."""
    if not team.console_open:
        await team.pi.ui.notify(f"{worker.name}: {clipped(text)}")
