"""From what a call asks for to the role that a worker is granted, which is never more than its boss has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from piplug import Model, Session, ThinkingLevel, ToolInfo, one_line
from piplug.events import Block, ToolCall
from piplug.readonly import as_written
from piplug_agent_teams import model_names, prompts, role_list, rules
from piplug_agent_teams.definitions import READERS, Definition, Inline, checked_name, role_name
from piplug_agent_teams.endings import Refused
from piplug_agent_teams.grants import Offer, grant, inherits_all
from piplug_agent_teams.roles import Roles
from piplug_agent_teams.roster import Roster, Worker
from piplug_agent_teams.tool_names import MCP

_INHERIT = ("inherit", "default")


@dataclass(frozen=True)
class Wanted:
    name: str
    role: str | None = None
    definition: Inline | None = None
    model: str | None = None
    worktree: bool | None = None


def grantable(tools: Sequence[ToolInfo], boss: Worker | None) -> list[str]:
    """Pi's reading tools are always on offer, though most of them start switched off. So are MCP tools."""
    limit = boss.member.role.tools if boss else None
    usable = [it.name for it in tools if it.active or it.name in READERS or it.name.startswith(MCP)]
    return [name for name in usable if limit is None or name in limit]


async def role_for(
    pi: Session, roles: Roles, wanted: Wanted, boss: Worker | None, notes: list[str]
) -> Definition:
    """Its `model` is the call's or the definition's; None leaves the choice to the team's default."""
    name, given = role_name(wanted.role or wanted.name), wanted.definition
    if given and given.persist and boss:
        raise Refused("Only the leader can save a definition.", "Leave out persist.")
    inline = (
        Definition(name=checked_name(name), source="this session", **given.model_dump()) if given else None
    )
    found = await roles.find(name, notes, inline, aliases=bool(wanted.role))
    if found is None and wanted.role:
        cause = " ".join([f"There is no role called {name}.", *notes])
        raise Refused(cause, role_list.instead_of(name, await roles.known(), await roles.untrusted()))
    role = found or Definition(name=name)
    if role.unusable:
        other = "Choose another role, or none." if wanted.role else "Give the worker another name."
        raise Refused(f"The role {role.name} cannot be used: {role.unusable} ({role.source}).", other)
    notes += role.notes
    model, level = await _model(pi, role, wanted, notes)
    granted = await _limited(pi, role, boss, notes)
    if given and inline and found is inline and not boss:
        await roles.keep(inline, given, notes)
    chosen = {"model": model and str(model), "thinking": level or role.thinking}
    return granted.model_copy(update={**chosen, "worktree": role.worktree or wanted.worktree, "notes": ()})


async def as_granted(pi: Session, role: Definition) -> tuple[Definition, list[str]]:
    """What a worker of the leader's would get now, and where that differs from the definition."""
    notes = [*role.notes]
    model, level = await _model(pi, role, Wanted(role.name), notes)
    chosen = {"model": model and str(model), "thinking": level or role.thinking}
    return (await _limited(pi, role, None, notes)).model_copy(update=chosen), notes


async def _limited(pi: Session, role: Definition, boss: Worker | None, notes: list[str]) -> Definition:
    above, depth = (boss.member.role, boss.member.depth + 1) if boss else (None, 1)
    if above:
        depths = [it for it in (role.max_depth, above.max_depth) if it is not None]
        bounds = {"read_only": role.read_only or above.read_only, "max_depth": min(depths, default=None)}
        role = role.model_copy(update=bounds)
    if inherits_all(role, depth):
        return role.model_copy(update={"tools": above and above.tools})
    tools = await pi.tools()
    finds = any(it.active and it.name in ("codemode", "tool_search") for it in tools)
    leaders = [it.name for it in tools if it.active or (finds and it.name.startswith(MCP))]
    inherited = above.tools if above and above.tools is not None else leaders
    given = grant(role, Offer(inherited, grantable(tools, boss), [it.name for it in tools]), depth)
    notes += given.notes
    return role.model_copy(update={"tools": given.tools, "rules": tuple(given.rules)})


async def _model(
    pi: Session, role: Definition, wanted: Wanted, notes: list[str]
) -> tuple[Model | None, ThinkingLevel | None]:
    """A file may name a model that this user lacks, and still has to work. A call can be put right."""
    if not (written := wanted.model or role.model):
        return None, None
    models, current = await pi.models(), await pi.model()
    name, level = model_names.split_level(written, models)
    if name.casefold() in _INHERIT:
        return current, level
    if model := model_names.resolve(name, models, current):
        return model, level
    # One provider's id, given in full, is no guess.
    named = [it for it in models if it.id.casefold() == name.casefold()]
    if len(named) == 1:
        return named[0], level
    if (wanted.model or role.source == "this session") and not name.isalpha():
        return await pi.find_model(name), level
    notes.append(f"You have no model like {one_line(name)[:80]}, so it runs on {current}.")
    return current, level


def forks(role: Definition, asked: bool, notes: list[str]) -> bool:
    if asked and role.fork is False:
        notes.append("Its definition keeps it apart from this conversation, so it knows only its task.")
    forked = asked if role.fork is None else role.fork
    if forked and role.without:
        instead = "" if role.fork else " To keep them from it, delegate without `fork`."
        notes.append(
            f"Its definition leaves out {prompts.left_out(role)}, but a fork has your system prompt, "
            f"so it is only told to ignore them.{instead}"
        )
    return forked


def _roles_over(roster: Roster, pi: Session) -> Iterator[Definition]:
    child = pi.child
    while child:
        if worker := roster.behind(child):
            yield worker.member.role
        child = child.parent


async def judge(roster: Roster, pi: Session, call: ToolCall) -> Block | None:
    """A role's patterns bind its worker, and whatever that starts."""
    tool, arguments = call.tool_name, call.input
    if tool == "bash":
        arguments = {**arguments, "command": as_written(call)}
    for role in _roles_over(roster, pi):
        if tool == "bash" and role.command_seconds:
            call.input["timeout"] = min(
                call.input.get("timeout") or role.command_seconds, role.command_seconds
            )
        action = rules.decide(role.rules, tool, arguments, pi.cwd)
        if action == "deny":
            return Block(rules.refusal(role, tool))
        question = f"The role {role.name} asks before this:\n{rules.subject_of(tool, arguments)}"
        if action == "ask" and not await pi.ui.confirm(f"Allow {tool}?", question):
            who = "The user did not allow it" if pi.has_ui else "There is no user to ask"
            return Block(
                f"This call needs the user's consent. {who}.\nDo without it, and say so in your result."
            )
    return None
