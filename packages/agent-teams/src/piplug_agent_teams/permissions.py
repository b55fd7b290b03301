"""From what a call asks for to the role that a worker is granted, which is never more than its boss has."""

from collections.abc import Sequence
from dataclasses import dataclass

from piplug import PluginError, Session, ToolInfo
from piplug_agent_teams import prompts
from piplug_agent_teams.definitions import READERS, Definition, Inline, checked_name
from piplug_agent_teams.roles import Roles
from piplug_agent_teams.roster import Worker

TEAM_TOOLS = ("work", "agent_event")


@dataclass(frozen=True)
class Wanted:
    name: str
    role: str | None = None
    definition: Inline | None = None
    model: str | None = None
    worktree: bool | None = None


def grantable(tools: Sequence[ToolInfo], boss: Worker | None) -> list[str]:
    """Pi's reading tools are always on offer, though most of them start switched off."""
    limit = boss.member.role.tools if boss else None
    usable = [it.name for it in tools if it.active or it.name in READERS]
    return [name for name in usable if limit is None or name in limit]


def granted(
    listed: Sequence[str], tools: Sequence[ToolInfo], boss: Worker | None, notes: list[str]
) -> list[str]:
    allowed = grantable(tools, boss)
    spellings = {name.casefold(): name for name in [*READERS, "bash", *(it.name for it in tools)]}
    if unknown := [name for name in listed if name.casefold() not in spellings]:
        raise PluginError(f"There is no tool called {unknown[0][:80]}. Choose from: {', '.join(allowed)}.")
    wanted = [spellings[name.casefold()] for name in listed]
    if lacking := [name for name in wanted if name not in allowed]:
        notes.append(f"It does not get {', '.join(lacking)}, which you do not have.")
    if not listed:
        notes.append(prompts.NO_TOOLS)
    return [name for name in dict.fromkeys([*wanted, *TEAM_TOOLS]) if name in allowed]


async def role_for(
    pi: Session, roles: Roles, wanted: Wanted, boss: Worker | None, notes: list[str]
) -> Definition:
    """Its `model` is the call's or the definition's; None leaves the choice to the team's default."""
    name, given = checked_name(wanted.role or wanted.name), wanted.definition
    if given and given.persist and boss:
        raise PluginError("Only the leader can save a definition. Leave out persist.")
    inline = Definition(name=name, source="this session", **given.model_dump()) if given else None
    found = await roles.find(name, notes, inline)
    if found is None and wanted.role:
        known = ", ".join(it.name for it in await roles.known())
        raise PluginError(" ".join([f"There is no role called {name}. There are: {known}.", *notes]))
    role = found or Definition(name=name, inherits_tools=True)
    tools = boss.member.role.tools if boss else None
    if not role.inherits_tools:
        tools = granted(role.tools or (), await pi.tools(), boss, notes)
    model = wanted.model or role.model
    if model and model.casefold() == "inherit":
        model = str(await pi.model())
    elif model:
        model = str(await pi.find_model(model))
    if given and inline and found is inline and not boss:
        await roles.keep(inline, given, notes)
    return role.model_copy(
        update={
            "tools": tools,
            "model": model,
            "worktree": role.worktree or wanted.worktree,
            "read_only": role.read_only or (boss and boss.member.role.read_only),
        }
    )
