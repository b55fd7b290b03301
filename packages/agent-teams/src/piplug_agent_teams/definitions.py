"""A role's definition: its prompt, its model, and what a worker in that role may do."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from piplug import PluginError, ThinkingLevel

RESERVED = ("leader", "user")
READERS = ["read", "grep", "find", "ls"]
BUILT_IN_SOURCE = "built in"

Action = Literal["allow", "ask", "deny"]
Context = Literal["skills", "project-instructions", "user-instructions"]


def one_word(name: str) -> str:
    """Models write `Docs Scout`, which `@name` could not reach."""
    return "-".join(name.strip().removeprefix("@").split())


def checked_name(name: str) -> str:
    """A worker's name."""
    name = one_word(name)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9._-]{0,63}", name):
        raise PluginError(f'"{name[:80]}" is no name: use a letter, then up to 63 letters, digits, . _ or -.')
    if name.casefold() in RESERVED:
        raise PluginError(f"The name {name} is reserved. Choose another.")
    return name


def role_name(written: str) -> str:
    """Other tools take any text for a name, as in `Code Reviewer`. Here it is one word."""
    return re.sub(r"[^\w./-]+", "-", written).strip("-./")[:128]


def listed(value: object) -> object:
    """Names with commas or spaces between them. `Bash(git diff:*)` is one name."""
    if not isinstance(value, str):
        return value
    return re.findall(r"[^\s,;(\[\]\"']+(?: ?\([^)]*\)?)?", value)


class Rule(BaseModel):
    """What a worker may do with one tool, by patterns for the command, path or role that a call names."""

    model_config = ConfigDict(frozen=True)

    tool: str
    patterns: dict[str, Action]


class _Keys(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)

    description: str | None = None
    prompt: str | None = None
    tools: Annotated[list[str] | None, BeforeValidator(listed)] = None
    model: str | None = None
    verify: str | None = None
    check: str | None = None
    worktree: bool | None = None
    read_only: bool | None = None


class Inline(_Keys):
    # Refused, since a misspelt `readOnly` would otherwise give a worker that can write.
    model_config = ConfigDict(extra="forbid")

    # False, not None, so that a definition which a model only filled in counts as not given.
    worktree: bool = False
    read_only: bool = False
    persist: bool = False
    persist_scope: Literal["project", "project-local"] | None = None


class Definition(_Keys):
    """`tools`, `model` and `rules` are as their author wrote them, until `role_for` puts Pi's names there."""

    name: str
    source: str = ""
    aliases: tuple[str, ...] = ()
    thinking: ThinkingLevel | None = None
    max_turns: Annotated[int, Field(ge=1)] | None = None
    max_seconds: float | None = None
    command_seconds: float | None = None
    max_depth: int | None = None
    fork: bool | None = None
    """True makes a fork the default, and False forbids one."""
    without: tuple[Context, ...] = ()
    disallowed_tools: tuple[str, ...] = ()
    extension_tools: Literal["all", "named", "none"] = "all"
    rules: tuple[Rule, ...] = ()
    advertised: bool = True
    unusable: str = ""
    """Why no worker can take this role."""
    notes: tuple[str, ...] = ()
    """Where a worker differs from what the file asks for."""


BUILT_IN = (
    Definition(
        name="scout",
        description="Finds things out, and changes nothing",
        prompt="You are a scout. Find out what was asked, and report the facts with their paths and line "
        "numbers. Say what you could not confirm.",
        tools=[*READERS, "bash"],
        read_only=True,
        source=BUILT_IN_SOURCE,
    ),
    Definition(
        name="researcher",
        description="Answers a question about a library or a repository, with sources",
        prompt="You are a researcher. Answer the question from the library's or repository's own source, "
        "tests and docs, and not from memory. First find which version the project uses, and read the "
        "installed copy if there is one, as in node_modules, site-packages or vendor. Use the web tools, if "
        "you have any, for what is not on this machine. Give the answer first, then the version and the "
        "evidence: paths with line numbers, or addresses. Say what you inferred or could not confirm.",
        tools=[*READERS, "bash", "WebSearch", "WebFetch"],
        read_only=True,
        source=BUILT_IN_SOURCE,
    ),
    Definition(
        name="worker",
        description="Makes a change and tests it",
        prompt="Make the change that was asked for, and no other. Test it. Report what you changed and what "
        "you ran.",
        source=BUILT_IN_SOURCE,
    ),
    Definition(
        name="reviewer",
        description="Judges a change, and fixes nothing",
        prompt="You are a reviewer. Judge exactly the candidate that you are given, from its files and not "
        "from what others say of it. Fix nothing. Name the candidate, then list each fault with its place "
        "and whether it blocks delivery.",
        tools=[*READERS, "bash"],
        read_only=True,
        source=BUILT_IN_SOURCE,
    ),
)
