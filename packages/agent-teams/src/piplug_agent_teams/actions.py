"""What the user can do to the team, by a command or from the console. Each returns what to tell them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from piplug import PluginError
from piplug_agent_teams import changes, message_tool, prompts, reporting, request_limit, scheduling, stopping
from piplug_agent_teams.endings import Ending, Refused
from piplug_agent_teams.mail import LEADER
from piplug_agent_teams.notices import Notice
from piplug_agent_teams.roster import Halt, Worker
from piplug_agent_teams.states import can_retry, state_of, unapplied
from piplug_agent_teams.team import Team
from piplug_agent_teams.texts import listed

ALL = "all"


@asynccontextmanager
async def _acting(team: Team) -> AsyncIterator[None]:
    """What it changes is stored when it ends, and a refusal comes without its advice for a model."""
    team.reread_settings()
    try:
        yield
    except Refused as refused:
        raise PluginError(refused.cause) from None
    scheduling.dispatch(team)
    await team.store.commit()


def worker_called(team: Team, name: str) -> Worker:
    if name.casefold() == LEADER:
        raise PluginError("The leader is the model that you talk to. Name one of its workers.")
    try:
        return team.roster.find(name)
    except Refused as refused:
        raise PluginError(refused.cause) from None


async def tell(team: Team, worker: Worker, text: str) -> str:
    """One that is not at work goes on with its item."""
    async with _acting(team):
        request_limit.reset(team)
        return await message_tool.from_user(team, worker, text)


async def mention(team: Team, text: str, *, has_images: bool) -> bool:
    """Whether it was `@name text` for a worker. A file of that name keeps Pi's meaning of `@file`."""
    words = text.split(maxsplit=1)
    name = words[0][1:].rstrip(",:") if len(words) == 2 and words[0].startswith("@") else ""
    if not (worker := team.roster.lookup(name)) or (team.pi.cwd / name).exists():
        return False
    try:
        if has_images:
            raise PluginError(
                f"A message to {worker.name} cannot hold an image. Give the image's path instead."
            )
        await team.pi.ui.notify(await tell(team, worker, words[1]))
    except PluginError as error:
        await team.pi.fail(str(error))
        await team.pi.ui.set_editor_text(text)
    return True


async def retry(team: Team, worker: Worker) -> str:
    if not can_retry(team, worker):
        now = "is at work" if worker.task else "has nothing to retry"
        raise PluginError(
            f"{worker.name} {now}. To give it an instruction, type @{worker.name} and your text."
        )
    return await tell(team, worker, prompts.GO_ON)


async def stop(team: Team, worker: Worker) -> str:
    if worker.member.stopped:
        raise PluginError(f"{worker.name} is already stopped.")
    if state_of(team, worker) == "elsewhere":
        raise PluginError(f"{worker.name} belongs to another session. Stop it there.")
    async with _acting(team):
        await stopping.halt(team, worker, Halt(stopping.BY_USER))
    return f"{worker.name} is stopped."


async def stop_all(team: Team) -> str:
    """The leader reads of it with the user's next message, and so starts nothing anew."""
    async with _acting(team):
        workers = stopping.stoppable(team)
        await stopping.halt_all(team, workers, Halt(stopping.BY_USER, quiet=True))
        request_limit.reset(team)
    return f"Stopped {listed([it.name for it in workers])}." if workers else "No worker is at work."


async def follow_plan_mode(team: Team, *, on: bool) -> None:
    """Workers that have just lost the right to write are interrupted, or they would report work not done."""
    if on == team.planning:
        return
    team.planning = on
    team.postponed = {it.id for it in team.board.items.values() if on and it.state == "pending"}
    if on:
        writers = [
            it
            for it in team.roster.busy()
            if team.board.held_by(it.handle) and not (it.boss or it.member.role.read_only)
        ]
        ending = Ending("interrupted", "Plan mode began, and nothing can be written until it ends.")
        await stopping.halt_all(team, writers, Halt(ending, quiet=True))
    scheduling.dispatch(team)
    await team.store.commit()


async def with_changes(team: Team) -> list[str]:
    """The names that `diff`, `apply` and `discard` take."""
    names = []
    for worker in team.roster.all.values():
        items = [it for it in unapplied(team, worker) if it.parked or not it.owner]
        if items and team.roster.lookup(worker.name) is worker:
            names.append(worker.name)
        else:
            names += [it.tree.branch for it in items if it.tree]
    return [*names, *await changes.left_over(team)]


async def name_or_only(team: Team, typed: str, command: str) -> str:
    names = [typed.strip()] if typed.strip() else await with_changes(team)
    if len(names) != 1:
        choose = f"Give a name: /agent-teams {command} <name>. These have changes: {listed(names)}."
        raise PluginError(choose if names else "No worker has changes that wait to be applied.")
    return names[0]


async def diff(team: Team, name: str) -> str:
    """A patch of the worker's own changes. `name` may also be an item's id or a branch."""
    async with _acting(team):
        return await changes.diff(team, team.pi, name)


async def apply(team: Team, name: str) -> str:
    """A conflict is a `PluginError`."""
    async with _acting(team):
        applied = await changes.apply_changes(team, team.pi, name)
        if not applied.conflicts:
            said = f"The user did this. {applied}"
            reporting.tell_leader(
                team, Notice(worker=applied.name, status="applied", advice=said, quiet=True)
            )
            return f"{applied}"
    if applied.waiting_for:
        raise PluginError(f"{applied} Apply those first.")
    if applied.worker:
        raise PluginError(f"{applied} To send them back, type: @{applied.name} resolve the conflicts")
    raise PluginError(f"{applied} Change those files and apply again, or merge the branch with git.")


async def discard(team: Team, name: str) -> str:
    async with _acting(team):
        said = await changes.discard(team, team.pi, name)
        told = "The user discarded its changes."
        reporting.tell_leader(team, Notice(worker=name, status="discarded", advice=told, quiet=True))
        return said
