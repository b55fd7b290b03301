"""A memory, and the Markdown file that holds it."""

import json
import re
from dataclasses import dataclass, field
from itertools import takewhile
from textwrap import dedent
from typing import Literal, cast

from piplug import PluginError, front_matter, one_line, plain

Scope = Literal["user", "project", "shared"]
Source = Literal["user", "learned", "model", "imported"]
TriggerKind = Literal["path", "command", "skill"]
Trigger = tuple[TriggerKind, str]

SOURCES: tuple[Source, ...] = ("model", "imported", "learned", "user")
"""From the least authority to the most."""
TRIGGER_KINDS: tuple[TriggerKind, ...] = ("path", "command", "skill")
MAX_TEXT = 2_000
MAX_PATTERN = 200

_ITEM = re.compile(r"(?:\{[^}]*\}|[^,])+")
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KIND_BY_KEY = {key: kind for kind in TRIGGER_KINDS for key in (kind, f"{kind}s")}
_OWN_KEYS = {"source", "pinned", "branch", *_KIND_BY_KEY}


@dataclass(frozen=True)
class Memory:
    text: str
    scope: Scope = "project"
    source: Source = "user"
    triggers: tuple[Trigger, ...] = ()
    pinned: bool = False
    branch: str = ""
    """The git branch that it was noted on, unless that was the main one."""
    other_fields: tuple[str, ...] = ()
    """Fields of the header that mean nothing here, and are kept."""
    file: str = ""
    """Its name in its scope's folder. Empty until it is saved."""
    id: str = field(default="", compare=False)
    time: float = field(default=0, compare=False)

    @property
    def is_note(self) -> bool:
        """Whether a model wrote it, so that it does not speak for the user."""
        return self.source in ("model", "imported")

    @property
    def gist(self) -> tuple[str, frozenset[Trigger]]:
        """Equal for two memories that say the same thing at the same times."""
        return one_line(self.text).casefold().rstrip(".!"), frozenset(self.triggers)


@dataclass(frozen=True)
class Change:
    """`new` takes the place of all of `old`. Either may be missing."""

    old: tuple[Memory, ...] = ()
    new: Memory | None = None


def checked_text(text: str, limit: int = MAX_TEXT) -> str:
    text = plain(text).strip()
    if not text:
        raise PluginError("A memory needs a text.")
    if len(text) > limit:
        raise PluginError(
            f"That is {len(text):,} characters, and a memory holds {limit:,}. Keep to one fact."
        )
    return text


def read_trigger(written: str) -> Trigger:
    """From `path:src/**`, `command:git push` or `skill:pdf`."""
    found = re.fullmatch(r"(?i)(path|command|skill)s?(?: ?: ?| )(.+)", one_line(written))
    if not found or len(found[2]) > MAX_PATTERN:
        raise PluginError(
            f"Write a trigger as path:<glob>, command:<words> or skill:<name>, in {MAX_PATTERN} characters."
        )
    return cast(TriggerKind, found[1].lower()), found[2]


def split_header(content: str) -> tuple[list[front_matter.Entry], str]:
    try:
        entries, text = front_matter.split(content)
    except ValueError as error:
        raise PluginError(str(error)) from None
    return entries or [], text


def parse(content: str, scope: Scope) -> Memory:
    entries, text = split_header(content)
    fields = {it.key.lower(): str(it.value) for it in entries if it.value}
    source, pinned = fields.get("source", "user").lower(), fields.get("pinned", "false").lower()
    if source not in SOURCES:
        raise PluginError(f'its source is "{source}"; write user, learned, model or imported')
    if pinned not in _SWITCH:
        raise PluginError(f'pinned is "{pinned}"; write true or false')
    triggers = tuple(
        (kind, pattern)
        for it in entries
        if (kind := _KIND_BY_KEY.get(it.key.lower()))
        for pattern in _patterns(it, kind)
    )
    others = tuple(_as_written(it, content) for it in entries if it.key.lower() not in _OWN_KEYS)
    return Memory(plain(text), scope, source, triggers, _SWITCH[pinned], fields.get("branch", ""), others)


def _patterns(entry: front_matter.Entry, kind: TriggerKind) -> list[str]:
    value = entry.value
    # `{src,lib}/*.py` is no YAML, but it can mean only one thing.
    if isinstance(value, str) and not (entry.fault and ("\n" in value or not value.startswith("{"))):
        value = [value] if kind == "command" else _ITEM.findall(value)
    if not (isinstance(value, list) and all(isinstance(it, str) for it in value)):
        raise PluginError(f"line {entry.line}: {entry.key} takes a pattern or a list of them, best in quotes")
    return [it.strip() for it in value if it.strip()]


def _as_written(entry: front_matter.Entry, content: str) -> str:
    first, *rest = content.split("\n")[entry.line - 1 :]
    indent = first[: len(first) - len(first.lstrip())]
    below = takewhile(lambda line: re.match(rf"{indent}(?:\s|- |#)|\s*$", line), rest)
    return dedent("\n".join([first, *below])).rstrip()


def render(memory: Memory) -> str:
    header = [f"source: {memory.source}"]
    for kind in TRIGGER_KINDS:
        patterns = [pattern for its_kind, pattern in memory.triggers if its_kind == kind]
        quoted = [json.dumps(it, ensure_ascii=False) for it in patterns]
        header += [f"{kind}s:", *(f"  - {it}" for it in quoted)] if quoted else []
    header += ["pinned: true"] * memory.pinned + [f"branch: {memory.branch}"] * bool(memory.branch)
    return "\n".join(["---", *header, *memory.other_fields, "---", memory.text, ""])
