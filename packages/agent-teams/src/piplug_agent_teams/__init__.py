"""Agent teams: the model delegates to workers, plans on a board, and hears each result once."""

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal, TypeVar

from pydantic import BaseModel

from piplug import ModelChoice, Plugin, PluginError, Session, ToolOutput
from piplug.events import (
    AgentBeforeSettle,
    AgentStart,
    KeepGoing,
    ResourcesDiscover,
    SessionShutdown,
    SessionTree,
    TurnEnd,
)
from piplug.readonly import ReadOnly
from piplug_agent_teams import agent_tool, message_tool, prompts, work_tool
from piplug_agent_teams.conversation import warm_up
from piplug_agent_teams.definitions import Inline
from piplug_agent_teams.mail import LEADER
from piplug_agent_teams.permissions import Wanted
from piplug_agent_teams.roster import Worker
from piplug_agent_teams.settings import Options
from piplug_agent_teams.store import Change
from piplug_agent_teams.team import LazyTeam, Parts, Team
from piplug_agent_teams.views import rows, screens
from piplug_agent_teams.views.console import Console

T = TypeVar("T")

plugin = Plugin("agent-teams")
section = plugin.settings(Options)
choice = ModelChoice(section, "Team model")
teams = plugin.state(LazyTeam)


class Target(BaseModel):
    session: str


async def team_of(pi: Session) -> Team:
    return await teams.get(pi).get(pi, parts)


@asynccontextmanager
async def changing(pi: Session) -> AsyncIterator[Team]:
    """What a call has changed is in the session file before the call returns."""
    team = await team_of(pi)
    yield team
    await team.commit()


def needed(value: T | None, name: str) -> T:
    if not value or (isinstance(value, str) and not value.strip()):
        raise PluginError(f"This action needs `{name}`.")
    return value


# The model. The leader and its workers share these schemas, so that a fork's requests hit the cache.


@plugin.tool(contained=True, view=rows.draw_agent)
async def agent(
    pi: Session,
    action: Literal["delegate", "start", "inspect", "stop"],
    name: str | None = None,
    prompt: str | None = None,
    role: str | None = None,
    definition: Inline | None = None,
    resources: list[str] | None = None,
    verify: str | None = None,
    check: str | None = None,
    model: str | None = None,
    fork: bool | None = None,
    worktree: bool | None = None,
    session: str | None = None,
) -> str:
    """Background workers. delegate(name, prompt): its result arrives as a message; never poll.
    start(name): an idle worker for the board. inspect(name?): status, or workers and roles. stop(session).

    Args:
        prompt: The whole task; the worker knows nothing else
        role: scout or reviewer (read-only), worker, or a defined one. Default: name's, else your tools
        definition: A new role; list its tools
        resources: Paths or tags to hold exclusively
        verify: What a reviewer must confirm
        check: Shell command that must pass
        fork: Give it this conversation
        worktree: Edit on a git branch of its own
    """
    async with changing(pi) as team:
        if action == "inspect":
            return await agent_tool.inspect(team, session or name)
        if action == "stop":
            return await agent_tool.stop(team, pi, needed(session or name, "session"))
        wanted = Wanted(needed(name, "name"), role, definition, model, worktree)
        if action == "start":
            if prompt or resources or verify or check or fork:
                raise PluginError("start takes no prompt, resources, verify, check or fork. Use delegate.")
            return await agent_tool.start(team, pi, wanted)
        task = needed(prompt, "prompt")
        item = agent_tool.draft(
            f"work:{uuid.uuid4()}", prompts.title_of(task), task, resources, verify, check
        )
        return await agent_tool.delegate(team, pi, wanted, item, fork=bool(fork))


@plugin.tool(contained=True, view=rows.draw_work)
async def work(
    pi: Session,
    action: Literal["create", "list", "assign", "release", "reopen", "supersede", "claim", "submit"],
    id: str | None = None,
    subject: str | None = None,
    description: str | None = None,
    dependsOn: list[str] | None = None,
    resources: list[str] | None = None,
    verify: str | None = None,
    check: str | None = None,
    supersedes: list[str] | None = None,
    target: Target | None = None,
    reason: str | None = None,
    outcome: Literal["success", "failed"] | None = None,
    result: str | None = None,
) -> str | ToolOutput:
    """The team's board. Leader: create(subject), list, assign(id, target), release(id, reason),
    reopen(id, reason), supersede(subject, supersedes).
    Worker: list, claim(id?), release, submit(outcome, result).
    """
    async with changing(pi) as team:
        if action == "list":
            return work_tool.listing(team, for_leader=not pi.is_child)
        worker = team.caller(pi)
        match action:
            case "claim" if worker:
                return ToolOutput(work_tool.claim(team, worker, id), end_run=True)
            case "submit" if worker:
                return ToolOutput(
                    work_tool.submit(worker, needed(outcome, "outcome"), result or ""), end_run=True
                )
            case "release" if worker:
                return ToolOutput(work_tool.submit(worker, "released", result or reason or ""), end_run=True)
            case _ if worker:
                raise PluginError(f"Only the leader can {action}. You can list, claim, release and submit.")
            case "create" | "supersede":
                title = needed(subject, "subject")
                item = agent_tool.draft(
                    team.board.free_id(title), title, description, resources, verify, check, dependsOn
                )
                if action == "create" and not supersedes:
                    return work_tool.create(team, item)
                return await work_tool.supersede(team, item, needed(supersedes, "supersedes"))
            case "assign":
                return work_tool.assign(team, needed(id, "id"), needed(target, "target").session)
            case "release":
                return await work_tool.release(team, needed(id, "id"), needed(reason, "reason"))
            case "reopen":
                return work_tool.reopen(team, needed(id, "id"), needed(reason, "reason"))
    raise PluginError(f"Only a worker can {action}. Use assign to give work to one.")


@plugin.tool(contained=True, view=rows.draw_message)
async def agent_event(
    pi: Session, message: str, to: str | None = None, intent: Literal["inform", "request"] | None = None
) -> str:
    """Message a worker by name, or "leader". A worker's request waits for the answer."""
    async with changing(pi) as team:
        return await message_tool.send(team, pi, message, to, request=intent == "request")


# The user


@plugin.command
async def agent_teams(pi: Session) -> None:
    """Show the team's workers and its board."""
    team = await team_of(pi)
    team.reread_settings()
    roles = await team.roles.known()
    if pi.mode != "tui":
        await pi.ui.notify(screens.summary(team, roles))
        return
    with team.widget.out_of_the_way():
        async with pi.ui.pane("Team", height=1) as pane:
            await Console(team, pi, pane, roles).run()


def living(team: Team, name: str) -> Worker:
    if name.casefold() == LEADER:
        raise PluginError("The leader is the model that you talk to. Name one of its workers.")
    if (worker := team.roster.find(name)).member.stopped:
        raise PluginError(f"{worker.name} is already stopped.")
    return worker


@agent_teams.subcommand
async def tell(pi: Session, args: str) -> None:
    """Send a worker a message: <name> <text>."""
    if len(words := args.split(maxsplit=1)) < 2:
        raise PluginError("Give a name and a text: /agent-teams tell <name> <text>")
    team = await team_of(pi)
    await pi.ui.notify(await message_tool.from_user(team, living(team, words[0]), words[1]))


@agent_teams.subcommand
async def stop(pi: Session, args: str) -> None:
    """Stop a worker: <name>."""
    if not args:
        raise PluginError("Give a name: /agent-teams stop <name>")
    team = await team_of(pi)
    worker = living(team, args)
    await team.stop_for_user(worker)
    await pi.ui.notify(f"{worker.name} is stopped.")


@tell.completer
@stop.completer
async def names(pi: Session, typed: str) -> list[str]:
    return [it.name for it in (await team_of(pi)).roster.all.values() if not it.member.stopped]


choice.add_to(agent_teams)


# The session. Pi waits for no hook until there is a team.


@plugin.hook(enabled=False, timeout=None)
async def turn_ended(pi: Session, event: TurnEnd) -> KeepGoing | None:
    """After Escape, what waits joins the conversation but starts nothing."""
    posted = event.outcome != "error" and await (await team_of(pi)).outbox.post()
    return KeepGoing() if posted and event.outcome == "completed" else None


@plugin.hook(enabled=False, timeout=None)
async def settling(pi: Session, event: AgentBeforeSettle) -> KeepGoing | None:
    """Keeps `pi -p` alive while work is outstanding."""
    team = await team_of(pi)
    news = event.outcome == "completed" and await team.outstanding_news()
    await team.save()
    return KeepGoing() if news else None


@plugin.hook(enabled=False)
async def moved(pi: Session, event: SessionTree) -> None:
    """Workers cannot be taken back in time, so the team comes along to the new branch."""
    team = await team_of(pi)
    if team.board.items or team.roster.all:
        await team.save(whole=True)
    else:
        await team.load()


@plugin.hook(enabled=False, has_ui=True)
async def closing(pi: Session, event: SessionShutdown) -> None:
    await (await team_of(pi)).save()


@plugin.hook(has_ui=True)
async def opened(pi: Session, event: ResourcesDiscover) -> None:
    """It follows `SessionStart`, which Pi would wait for."""
    await team_of(pi)


@plugin.hook(has_ui=True)
async def first_run(pi: Session, event: AgentStart) -> None:
    """Get ready while the model thinks. A host that has crashed and restarted hears of no opening."""
    await first_run.switch(pi, False)
    await team_of(pi)
    await warm_up(pi)


parts = Parts(
    settings=section,
    model=choice,
    policy=ReadOnly(plugin, reason=prompts.READ_ONLY),
    changes=plugin.entries(Change, "change"),
    reports=plugin.message(rows.draw_reports),
    turn_ended=turn_ended,
    settling=settling,
    moved=moved,
    closing=closing,
)
