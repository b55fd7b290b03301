"""Which of Pi's tools a name in a definition means."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from piplug_agent_teams.definitions import READERS

MCP = "mcp__"
SHELLS = ("bash", "powershell")
PI_TOOLS = (*READERS, *SHELLS, "edit", "write")
TEAM_TOOLS = ("work", "agent_event")

_MCP_NAMED = 8
# Other programs' names for the same job, in lower case and without separators.
_SAME_JOB = {
    ("read",): "readfile view",
    ("grep",): "search searchfiles",
    ("find",): "glob",
    ("ls",): "list listdirectory",
    ("bash",): "shell terminal execute",
    ("edit",): "multiedit patch applypatch",
    ("write",): "writefile",
    ("agent",): "task subagent getsubagentresult",
    ("work",): "taskcreate tasklist taskget taskupdate todowrite todoread",
    ("agent_event",): "sendmessage askuserquestion question contactsupervisor intercom steersubagent",
    ("kagi_search", "web_search", "websearch"): "websearch",
    ("kagi_extract", "fetch_content", "web_fetch", "webfetch"): "webfetch fetch fetchcontent",
}
_FOREIGN = {name: tools for tools, names in _SAME_JOB.items() for name in names.split()}


def in_short(tools: Sequence[str]) -> str:
    """MCP servers may have hundreds."""
    own = [it for it in tools if not it.startswith(MCP)]
    return ", ".join(
        tools if len(tools) - len(own) <= _MCP_NAMED else [*own, f"{len(tools) - len(own)} MCP tools"]
    )


def split_entry(entry: str) -> tuple[str, str | None]:
    """`Bash(git diff:*)` names a tool, and what it may be used for."""
    name, bracket, rest = entry.partition("(")
    return name.strip(), rest.removesuffix(")").strip() if bracket else None


def is_everything(name: str) -> bool:
    return name.casefold() in ("*", "all", "inherit", "true")


def is_nothing(name: str) -> bool:
    return name.casefold() in ("none", "false")


def meant_by(name: str, tools: Sequence[str]) -> list[str]:
    """Those of `tools` that have this name, match it as a pattern, or do the job that it stands for."""
    wanted = "*" if is_everything(name) else name.casefold()
    if wanted.startswith("ext:"):
        wanted = wanted.partition("/")[2] or wanted
    if wanted.startswith("mcp:"):
        wanted = f"mcp__{wanted[4:].replace('/', '__')}"
    patterns = [wanted]
    if wanted.startswith(MCP):
        wanted = re.sub(r"[^\w*]", "_", wanted)  # as Pi does to servers and their tools
        patterns = [wanted, f"{wanted}__*"]
    elif server := re.fullmatch(r"([\w-]+?)_+([\w*-]+)", wanted):  # OpenCode's `server_tool`
        patterns.append(f"mcp__{server[1]}__{server[2]}".replace("-", "_"))
    same_job = _FOREIGN.get(re.sub(r"[-_]", "", wanted), ())
    return [it for it in tools if it in same_job or any(fnmatchcase(it.casefold(), p) for p in patterns)]


def covered_by(name: str, tools: Sequence[str]) -> list[str]:
    """For a name that limits: a limit on one shell holds for the other."""
    found = meant_by(name, [*tools, *SHELLS])
    return [it for it in tools if it in found or (it in SHELLS and "bash" in found)]
