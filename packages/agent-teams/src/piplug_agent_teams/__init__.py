"""Agent teams: the model delegates to workers, plans on a board, and hears each result once."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Literal, TypeVar

from pydantic import BaseModel

from piplug import ModelChoice, Plugin, PluginError, Session, ToolOutput
from piplug.events import (
    AgentBeforeSettle,
    AgentStart,
    Block,
    Handled,
    Input,
    KeepGoing,
    PromptSection,
    ResourcesDiscover,
    Section,
    SessionShutdown,
    SessionStart,
    SessionTree,
    ToolCall,
    ToolExecutionStart,
    TurnEnd,
)
from piplug.readonly import ReadOnly
from piplug_agent_teams import (
    actions,
    agent_tool,
    changes,
    message_tool,
    permissions,
    prompts,
    request_limit,
    role_list,
    scheduling,
    work_tool,
)
from piplug_agent_teams.board import draft, new_work_id
from piplug_agent_teams.conversation import warm_up
from piplug_agent_teams.definitions import Inline, checked_name
from piplug_agent_teams.endings import Refused
from piplug_agent_teams.loading import LazyTeam, load
from piplug_agent_teams.permissions import Wanted
from piplug_agent_teams.roles import FOLDER_PATTERNS, Roles
from piplug_agent_teams.settings import Options
from piplug_agent_teams.states import can_retry
from piplug_agent_teams.stopping import stoppable
from piplug_agent_teams.store import Change
from piplug_agent_teams.team import Parts, Team
from piplug_agent_teams.texts import listed, title_of
from piplug_agent_teams.views import console, rows

T = TypeVar("T")

plugin = Plugin("agent-teams")
section = plugin.settings(Options)
choice = ModelChoice(section, "Team model")
teams = plugin.state(LazyTeam)


class Target(BaseModel):
    session: str = ""


class PlanMode(BaseModel):
    on: bool


async def team_of(pi: Session) -> Team:
    return await teams.get(pi).get(pi, parts)


@asynccontextmanager
async def changing(pi: Session) -> AsyncIterator[Team]:
    """What a call has changed is in the session file before the call returns."""
    team = await team_of(pi)
    yield team
    if not pi.is_child:
        scheduling.hold_offers(team)
    scheduling.dispatch(team)
    await team.store.commit()


def needed(value: T | None, name: str) -> T:
    if not value or (isinstance(value, str) and not value.strip()):
        raise Refused(f"This action needs `{name}`.", "Repeat the call with it.")
    return value


# The model. The leader and its workers share these schemas, so that a fork's requests hit the cache.
# Each tool can copy or change the user's files, so none runs beside the other calls of its reply.


@plugin.tool(contained=True, sequential=True, view=rows.draw_agent)
async def agent(
    pi: Session,
    action: Literal["inspect", "delegate", "start", "stop", "apply", "discard", "roles"],
    name: str | None = None,
    prompt: str | None = None,
    role: str | None = None,
    definition: Inline | None = None,
    dependsOn: list[str] | None = None,
    resources: list[str] | None = None,
    verify: str | None = None,
    check: str | None = None,
    model: str | None = None,
    fork: bool = False,
    worktree: bool = False,
    session: str | None = None,
    query: str | None = None,
) -> str:
    """Background workers. delegate(prompt): its result comes as a message; never poll. \
start: an idle one, which takes board items itself. apply/discard: its worktree's changes.

    Args:
        name: Your choice
        prompt: The whole task; it knows nothing else
        role: scout, researcher, reviewer (read-only), worker, or listed
        definition: A new role
        dependsOn: Workers to wait for and build on
        resources: Paths to hold exclusively
        verify: What a reviewer must confirm
        check: Shell command that must pass
        model: Default: yours
        fork: Give it this chat
        worktree: Edit a copy of the files
        session: =name
        query: For roles
    """
    async with changing(pi) as team:
        match action:
            case "inspect":
                return await agent_tool.inspect(team, session or name)
            case "roles":
                return role_list.search(await team.roles.known(ask=True), query or role or prompt)
            case "stop":
                return await agent_tool.stop(team, pi, agent_tool.named(team, action, session or name))
            case "apply":
                return await agent_tool.apply(team, pi, agent_tool.named(team, action, session or name))
            case "discard":
                return await changes.discard(team, pi, agent_tool.named(team, action, session or name))
        if definition and not role:  # it is then the role's name too
            needed(name, "name")
        called = checked_name(name) if name and name.strip() else team.roster.unused_name(role)
        wanted = Wanted(called, role, definition, model, worktree)
        if action == "start" and not prompt:
            if dependsOn or resources or verify or check or fork:
                raise Refused("An idle worker has no task for those options.", prompts.TASK_OPTIONS)
            return await agent_tool.start(team, pi, wanted)
        task, after = needed(prompt, "prompt"), work_tool.ids_of(team, dependsOn)
        item = draft(new_work_id(), title_of(task), task, resources, verify, check, after)
        return await agent_tool.delegate(team, pi, wanted, item, fork=fork, resident=action == "start")


@plugin.tool(contained=True, sequential=True, view=rows.draw_work)
async def work(
    pi: Session,
    action: Literal["list", "create", "assign", "release", "reopen", "supersede", "claim", "submit"],
    id: str | None = None,
    subject: str | None = None,
    description: str | None = None,
    dependsOn: list[str] | None = None,
    resources: list[str] | None = None,
    verify: str | None = None,
    check: str | None = None,
    supersedes: list[str] | None = None,
    name: str | None = None,
    target: Target | None = None,
    reason: str | None = None,
    outcome: Literal["success", "failed"] | None = None,
    result: str | None = None,
) -> str | ToolOutput:
    """The team's board. The user sees it: keep no todo copy. claim and submit are for workers.

    Args:
        id: Your choice
        subject: Title
        description: The whole task
        dependsOn: Ids
        resources: As in agent
        verify: As in agent
        check: As in agent
        supersedes: Ids it replaces
        name: Worker to assign
        target: =name
        reason: To release or reopen
        outcome: To submit
        result: To submit
    """
    async with changing(pi) as team:
        if action == "list":
            return work_tool.listing(team, id, for_leader=not pi.is_child)
        if worker := team.caller(pi):
            match action:
                case "claim":
                    said, ends = work_tool.claim(team, worker, id and work_tool.id_of(team, id))
                    return ToolOutput(said, end_run=ends)
                case "submit":
                    return ToolOutput(
                        work_tool.submit(worker, outcome or "success", result or ""), end_run=True
                    )
                case "release":
                    return ToolOutput(
                        work_tool.submit(worker, "released", result or reason or ""), end_run=True
                    )
            raise Refused(f"Only the leader can {action}.", prompts.WORKERS_ACTIONS)
        name = name or (target.session if target else None)
        match action:
            case "create" | "supersede":
                title = needed(subject or title_of(description or ""), "subject")
                if action == "supersede" and not supersedes:
                    supersedes = [needed(id, "supersedes")]
                own = title_of(id) if id and id not in (supersedes or ()) else team.board.free_id(title)
                item = draft(
                    own, title, description, resources, verify, check, work_tool.ids_of(team, dependsOn)
                )
                return await work_tool.create(team, item, work_tool.ids_of(team, supersedes), name)
            case "assign":
                return work_tool.assign(team, work_tool.id_of(team, needed(id, "id")), needed(name, "name"))
            case "release":
                held = work_tool.id_of(team, needed(id or name, "id"))
                return await work_tool.release(team, held, reason or "The leader took it back.")
            case "reopen":
                return work_tool.reopen(
                    team, work_tool.id_of(team, needed(id or name, "id")), needed(reason, "reason")
                )
    raise Refused(f"Only a worker can {action}.", prompts.LEADERS_ACTIONS)


@plugin.tool(contained=True, sequential=True, view=rows.draw_message)
async def agent_event(
    pi: Session, message: str, to: str | None = None, intent: Literal["inform", "request"] | None = None
) -> str:
    """Message a worker. One that has ended goes on with it: use for follow-ups and retries.

    Args:
        to: Its name, or leader
        intent: request: a worker waits for the answer
    """
    async with changing(pi) as team:
        return await message_tool.send(team, pi, message, to, request=intent == "request")


@plugin.hook(if_exists=FOLDER_PATTERNS)
async def list_roles(pi: Session, event: PromptSection) -> Section | None:
    """The user's roles, and when to use each."""
    if not any(it.name == "agent" and it.active for it in await pi.tools()):
        return None
    roles = Roles.of(pi)
    return Section(role_list.overview(await roles.known(), await roles.untrusted()))


@plugin.gate(enabled=False)
async def role_rules(pi: Session, call: ToolCall) -> Block | None:
    """It is on only for workers whose role has patterns."""
    return await permissions.judge((await team_of(pi)).roster, pi, call)


# The user


@plugin.command
async def agent_teams(pi: Session) -> None:
    """Show the team's workers and its board."""
    await console.show(await team_of(pi), pi)


def name_in(args: str, command: str) -> str:
    if not args.strip():
        raise PluginError(f"Give a name: /agent-teams {command} <name>")
    return args.strip()


@agent_teams.subcommand
async def tell(pi: Session, args: str) -> None:
    """Send a worker a message: <name> <text>. One that has ended goes on with it."""
    if len(words := args.split(maxsplit=1)) < 2:
        raise PluginError("Give a name and a text: /agent-teams tell <name> <text>")
    team = await team_of(pi)
    await pi.ui.notify(await actions.tell(team, actions.worker_called(team, words[0]), words[1]))


@agent_teams.subcommand
async def retry(pi: Session, args: str) -> None:
    """Make a worker that failed or was interrupted go on: <name>."""
    team = await team_of(pi)
    await pi.ui.notify(await actions.retry(team, actions.worker_called(team, name_in(args, "retry"))))


@agent_teams.subcommand
async def stop(pi: Session, args: str) -> None:
    """Stop a worker: <name>, or all."""
    team, name = await team_of(pi), name_in(args, "stop")
    if name.casefold() == actions.ALL:
        await pi.ui.notify(await actions.stop_all(team))
    else:
        await pi.ui.notify(await actions.stop(team, actions.worker_called(team, name)))


@agent_teams.subcommand
async def diff(pi: Session, args: str) -> None:
    """Show what a worker changed in its worktree: <name>."""
    team = await team_of(pi)
    name = await actions.name_or_only(team, args, "diff")
    await console.show_diff(team, pi, name)


@agent_teams.subcommand
async def apply(pi: Session, args: str) -> None:
    """Merge a worker's changes into your working tree: <name>."""
    team = await team_of(pi)
    await pi.ui.notify(await actions.apply(team, await actions.name_or_only(team, args, "apply")))


@agent_teams.subcommand
async def discard(pi: Session, args: str) -> None:
    """Delete a worker's changes: <name>."""
    await pi.ui.notify(await actions.discard(await team_of(pi), name_in(args, "discard")))


@tell.completer
async def workers(pi: Session, typed: str) -> list[str]:
    return [it.name for it in (await team_of(pi)).roster.all.values() if not it.member.stopped]


@stop.completer
async def workers_or_all(pi: Session, typed: str) -> list[str]:
    return [*(it.name for it in stoppable(await team_of(pi))), actions.ALL]


@retry.completer
async def workers_to_retry(pi: Session, typed: str) -> list[str]:
    team = await team_of(pi)
    return [it.name for it in team.roster.all.values() if can_retry(team, it)]


@diff.completer
@apply.completer
@discard.completer
async def with_changes(pi: Session, typed: str) -> list[str]:
    return await actions.with_changes(await team_of(pi))


choice.add_to(agent_teams)


@plugin.hook(enabled=False)
async def typed(pi: Session, event: Input) -> Handled | None:
    """`@name text` goes to that worker. Any message lets a paused team go on."""
    if event.source == "extension":
        return None
    team = await team_of(pi)
    request_limit.reset(team)
    return Handled() if await actions.mention(team, event.text, has_images=bool(event.images)) else None


# The session. Pi waits for no hook until there is a team.


@plugin.hook(restores=True)
async def restoring(pi: Session, event: SessionStart) -> None:
    """After a resume or a crash, the leader reads what was interrupted before it answers anything."""
    try:
        await team_of(pi)
    except PluginError as error:  # a failure here would make Pi refuse every tool call
        pi.setup.warn(f"agent-teams: {error}")


@plugin.hook(has_ui=True)
async def opened(pi: Session, event: ResourcesDiscover) -> None:
    """It follows `SessionStart`, which Pi would wait for."""
    team = await team_of(pi)
    with suppress(PluginError, OSError):  # git is missing, or cannot read the repository
        if event.reason == "startup" and (left := await changes.left_over(team, own=True)):
            commands = "/agent-teams diff, apply or discard, with one of these names"
            await pi.ui.notify(
                f"Workers have left changes that are not applied: {listed(left, 5)}. Use {commands}."
            )


@plugin.hook(has_ui=True)
async def first_run(pi: Session, event: AgentStart) -> None:
    """Get ready while the model thinks."""
    await first_run.switch(pi, False)
    await team_of(pi)
    await warm_up(pi)


@plugin.hook(enabled=False, timeout=None)
async def turn_ended(pi: Session, event: TurnEnd) -> KeepGoing | None:
    """After Escape, what waits joins the conversation but starts nothing."""
    posted = event.outcome != "error" and await (await team_of(pi)).outbox.post()
    return KeepGoing() if posted and event.outcome == "completed" else None


@plugin.hook(enabled=False, timeout=None)
async def settling(pi: Session, event: AgentBeforeSettle) -> KeepGoing | None:
    """Keeps `pi -p` alive while work is outstanding."""
    team = await team_of(pi)
    news = event.outcome == "completed" and await scheduling.outstanding_news(team)
    await team.store.save()
    return KeepGoing() if news else None


@plugin.hook(enabled=False, timeout=None, wait=True)
async def requesting(pi: Session, event: request_limit.BeforeRequest) -> None:
    """A worker's request waits here while the team is paused, or its provider refuses."""
    if pi.child:
        await request_limit.admit(await team_of(pi), pi.child)


@plugin.hook(enabled=False)
async def other_tool(pi: Session, event: ToolExecutionStart) -> None:
    """The leader has turned to something else, so idle workers may take what it has not assigned."""
    if not pi.is_child and event.tool_name not in ("agent", "work", "agent_event"):
        scheduling.release_offers(await team_of(pi))


@plugin.listener("plan-mode.switched")
async def planning(pi: Session, mode: PlanMode) -> None:
    if team := teams.get(pi).team:
        await actions.follow_plan_mode(team, on=mode.on)


@plugin.hook(enabled=False)
async def moved(pi: Session, event: SessionTree) -> None:
    """Workers cannot be taken back in time, so the team comes along to the new branch."""
    team = await team_of(pi)
    if team.board.items or team.roster.all:
        await team.store.save(whole=True)
    else:
        await load(team)


@plugin.hook(enabled=False, has_ui=True)
async def closing(pi: Session, event: SessionShutdown) -> None:
    await (await team_of(pi)).store.save()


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
    typed=typed,
    requesting=requesting,
    other_tool=other_tool,
    role_rules=role_rules,
)
