"""From the tools and patterns that a definition names to those that a worker gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from piplug_agent_teams.definitions import BUILT_IN_SOURCE, READERS, Action, Definition, Rule
from piplug_agent_teams.rules import OUTSIDE, refuses_all
from piplug_agent_teams.tool_names import (
    PI_TOOLS,
    TEAM_TOOLS,
    covered_by,
    is_everything,
    is_nothing,
    meant_by,
    split_entry,
)

_NAMES_IN_NOTE = 12
_RECALL = "recall"
"""piplug-lean's. It returns only what the worker's other tools have already shown it."""


@dataclass(frozen=True)
class Offer:
    """The tools of whoever delegates."""

    inherited: Sequence[str]
    """What it has now."""
    grantable: Sequence[str]
    """These too, if a definition names them."""
    known: Sequence[str]
    """All that Pi has."""


@dataclass
class Grant:
    tools: list[str]
    rules: list[Rule] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def inherits_all(role: Definition, depth: int) -> bool:
    limited = role.disallowed_tools or role.rules or role.extension_tools != "all" or _is_deepest(role, depth)
    return role.tools is None and not limited


def _is_deepest(role: Definition, depth: int) -> bool:
    return role.max_depth is not None and depth >= role.max_depth


def grant(role: Definition, offer: Offer, depth: int = 1) -> Grant:
    entries = [split_entry(it) for it in (["*"] if role.tools is None else role.tools) if not is_nothing(it)]
    names = [name for name, _ in entries if not is_everything(name)]
    named = [tool for name in names for tool in meant_by(name, offer.grantable)]
    inherited = offer.inherited if len(names) < len(entries) else []
    own = [_RECALL] if _RECALL in offer.inherited and (inherited or named) else []
    pool = [
        it for it in dict.fromkeys([*inherited, *named, *READERS, *own, *TEAM_TOOLS]) if it in offer.grantable
    ]
    rules = [*_specified(entries, pool), *_permitted(role.rules, pool)]

    denied = {tool for it in role.disallowed_tools for tool in covered_by(split_entry(it)[0], pool)}
    denied |= {it.tool for it in rules if refuses_all(it.patterns)}
    denied |= {"agent"} if _is_deepest(role, depth) else set()
    if role.extension_tools != "all":
        kept = [*PI_TOOLS, *(named if role.extension_tools == "named" else ())]
        denied |= {it for it in pool if it not in kept}
    # Pi's models search with the shell, so one that inherits no free shell needs the tools for that.
    searches = "read" in inherited and ("bash" in denied or any(it.tool == "bash" for it in rules))
    wanted = {*inherited, *named, *own, *(READERS if searches else ())} - denied
    tools = [it for it in pool if it in wanted and it not in TEAM_TOOLS]
    # They only reach the team, and a worker cannot hand in a failure or ask a question without them.
    tools += [it for it in TEAM_TOOLS if it in pool]
    rules = [it for it in rules if it.tool == OUTSIDE or (it.tool in tools and it.tool not in TEAM_TOOLS)]
    return Grant(tools, rules, list(_notes(role, names, tools, offer)))


def _notes(role: Definition, names: Sequence[str], tools: Sequence[str], offer: Offer) -> Iterator[str]:
    def some(names: Sequence[str]) -> str:
        return ", ".join(it[:80] for it in [*dict.fromkeys(names)][:_NAMES_IN_NOTE])

    missing = [it for it in names if not meant_by(it, offer.grantable)]
    lacking = [tool for it in missing for tool in meant_by(it, offer.known)]
    if lacking:
        yield f"It does not get {some(lacking)}, which you do not have."
    unknown = [it for it in missing if not meant_by(it, offer.known)]
    if unknown and role.source != BUILT_IN_SOURCE:
        yield f"Left out, as Pi has no such tool here: {some(unknown)}."
    if set(tools) <= set(TEAM_TOOLS):
        yield "Its definition gives it no tools, so it can only think, use the board and send messages."


def _specified(entries: Sequence[tuple[str, str | None]], tools: Sequence[str]) -> Iterator[Rule]:
    """`Bash(git diff:*)` allows that and no more, unless a bare `Bash` stands beside it."""
    free = {
        tool
        for name, use in entries
        if use is None and not is_everything(name)
        for tool in meant_by(name, tools)
    }
    allowed: dict[str, dict[str, Action]] = {}
    for name, use in entries:
        for tool in [it for it in meant_by(name, tools) if use is not None and it not in free]:
            patterns = allowed.setdefault(tool, {"*": "deny"})
            patterns.update(dict.fromkeys(_patterns(tool, use or ""), "allow"))
    return (Rule(tool=tool, patterns=patterns) for tool, patterns in allowed.items())


def _patterns(tool: str, use: str) -> list[str]:
    """Claude Code's forms: `git diff:*`, `/docs/**` from the project, `//tmp/**`, `domain:example.org`."""
    if tool == "bash":
        return [f"{use[:-2]} *" if use.endswith(":*") else use]
    if use.startswith("domain:"):
        return [f"https://{use.removeprefix('domain:')}{rest}" for rest in ("", "/*")]
    return [it.strip().removeprefix("./").removeprefix("/") for it in use.split(",")]


def _permitted(written: Sequence[Rule], tools: Sequence[str]) -> Iterator[Rule]:
    """A tool's own patterns go over those given for a group of tools, and these over those for all."""
    names = [it.tool.casefold() for it in written]
    ordered = sorted(written, key=lambda it: (it.tool != "*", "*" not in it.tool))
    # OpenCode's `edit` covers every change to a file.
    also = {"edit": [] if "write" in names else ["write"]}
    covered = [(it, [*covered_by(it.tool, tools), *also.get(it.tool.casefold(), ())]) for it in ordered]
    for tool in tools:
        general = [it for it, reach in covered if tool in reach and "*" in it.tool]
        # Two keys may mean one tool, as `task` and `allowedAgents` do. Each of them holds.
        own = [it for it, reach in covered if tool in reach and "*" not in it.tool]
        base = {pattern: action for it in general for pattern, action in it.patterns.items()}
        for patterns in [base | it.patterns for it in own] or [base]:
            if set(patterns.values()) - {"allow"}:
                yield Rule(tool=tool, patterns=patterns)
    yield from (it for it in written if it.tool == OUTSIDE)
    # What `*` refuses includes paths outside the folder, in OpenCode.
    if OUTSIDE not in names:
        yield from (
            Rule(tool=OUTSIDE, patterns=it.patterns)
            for it in written
            if it.tool == "*" and "allow" not in it.patterns.values()
        )
