"""An agent definition, and its form as Markdown with front matter."""

import codecs
import re
from difflib import get_close_matches
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from piplug import PluginError, ThinkingLevel

MAX_BYTES = 100_000
MAX_FRONT_MATTER = 8_000
RESERVED = ("leader", "user")
_FENCED = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9._-]{0,63}", name):
        raise PluginError(f'"{name[:80]}" is no name: use a letter, then up to 63 letters, digits, . _ or -.')
    if name.casefold() in RESERVED:
        raise PluginError(f"The name {name} is reserved. Choose another.")
    return name


def _listed(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class _Keys(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)

    description: str | None = None
    prompt: str | None = None
    tools: Annotated[list[str] | None, BeforeValidator(_listed)] = None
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
    name: str
    thinking: ThinkingLevel | None = None
    max_turns: Annotated[int, Field(ge=1)] | None = None
    source: str = ""
    inherits_tools: bool = False


_FRONT_MATTER = {
    name.replace("_", ""): name
    for name in Definition.model_fields
    if name not in ("prompt", "source", "inherits_tools")
}


def parse(data: bytes, name: str, source: str) -> Definition:
    """`name` counts unless the front matter gives one. A fault is a `PluginError` that names `source`."""
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = re.sub(r"\r\n?", "\n", data.decode("utf-16" if wide else "utf-8-sig"))
        fenced = _FENCED.match(text)
        if not fenced and text.lstrip().startswith("---"):
            raise ValueError("the front matter has no closing ---")
        keys = _front_matter(fenced[1], text.count("\n", 0, fenced.start(1))) if fenced else {}
        body = text[fenced.end() if fenced else 0 :].strip()
        definition = Definition.model_validate({"name": name, **keys, "prompt": body, "source": source})
        checked_name(definition.name)
        return definition
    except UnicodeDecodeError:
        raise PluginError(f"{source} is not Unicode text. Save it as UTF-8.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise PluginError(f"{source}: {fault['loc'][0]}: {fault['msg']}.") from None
    except (ValueError, PluginError) as error:
        raise PluginError(f"{source}: {str(error).rstrip('.')}.") from None


def _front_matter(text: str, lines_before: int) -> dict[str, object]:
    import yaml

    if len(text) > MAX_FRONT_MATTER:
        raise ValueError(f"the front matter is over the limit of {MAX_FRONT_MATTER:,} characters")
    try:
        # Every scalar stays text, so `check: true` is a command and `thinking: off` a level.
        loader = yaml.BaseLoader(text.replace("\N{NO-BREAK SPACE}", " "))
        document = loader.get_single_node()
        if not isinstance(document, yaml.MappingNode | None):
            raise ValueError("the front matter must hold lines such as `tools: read, grep`")
        pairs = loader.construct_pairs(document, deep=True) if document else []
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {lines_before + mark.line + 1}" if mark else "the front matter"
        cause = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deeply")
        raise ValueError(f"{place} is not valid YAML ({cause}). A value with a colon needs quotes") from None
    keys: dict[str, object] = {}
    for key, value in pairs:
        spelling = re.sub(r"[-_ ]", "", key).casefold() if isinstance(key, str) else ""
        if name := _FRONT_MATTER.get(spelling):
            if name in keys:
                raise ValueError(f"{key} is given twice")
            if value not in ("", "~", "null"):
                keys[name] = value
        # Other keys may be another program's.
        elif near := get_close_matches(spelling, _FRONT_MATTER, 1, 0.85):
            raise ValueError(f'"{key}" is not a key; "{to_camel(_FRONT_MATTER[near[0]])}" is')
    return keys


def render(definition: Definition) -> str:
    import yaml

    keys = definition.model_dump(by_alias=True, exclude_none=True, include=set(_FRONT_MATTER.values()))
    return f"---\n{yaml.safe_dump(keys, sort_keys=False)}---\n\n{definition.prompt or ''}\n"


READERS = ["read", "grep", "find", "ls"]
BUILT_IN = (
    Definition(
        name="scout",
        description="Finds things out, and changes nothing",
        prompt="You are a scout. Find out what was asked, and report the facts with their paths and line "
        "numbers. Say what you could not confirm.",
        tools=[*READERS, "bash"],
        read_only=True,
        source="built in",
    ),
    Definition(
        name="worker",
        description="Makes a change and tests it",
        prompt="Make the change that was asked for, and no other. Test it. Report what you changed and what "
        "you ran.",
        inherits_tools=True,
        source="built in",
    ),
    Definition(
        name="reviewer",
        description="Judges a change, and fixes nothing",
        prompt="You are a reviewer. Judge exactly the candidate that you are given, from its files and not "
        "from what others say of it. Fix nothing. Name the candidate, then list each fault with its place "
        "and whether it blocks delivery.",
        tools=[*READERS, "bash"],
        read_only=True,
        source="built in",
    ),
)
