"""A memory, and the Markdown file that holds it."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, cast

from piplug import PluginError, one_line, plain

Scope = Literal["user", "project", "shared"]
Source = Literal["user", "learned", "model", "imported"]
TriggerKind = Literal["path", "command", "skill"]
Trigger = tuple[TriggerKind, str]

SOURCES: tuple[Source, ...] = ("model", "imported", "learned", "user")
"""From the least authority to the most."""
TRIGGER_KINDS: tuple[TriggerKind, ...] = ("path", "command", "skill")
MAX_TEXT = 2_000
MAX_PATTERN = 200

_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"""["']?([\w-]+)["']?\s*:(.*)""")
_QUOTED = r"""(?:"(?:\\.|[^"\\])*"|'[^']*')"""
_ITEM = re.compile(rf"\s*({_QUOTED}|(?:\{{[^}}]*\}}|[^,])+)")
_BEFORE_COMMENT = re.compile(rf"^(?:{_QUOTED}|(?<=\S)#|[^#])*")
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
    """Lines of the header that mean nothing here, and are kept."""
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


def split_header(content: str) -> tuple[dict[str, list[str]], str]:
    """The lines of each field of the header, by its key in lower case, and the text below.

    It looks like YAML. A YAML parser would refuse the patterns that people write, such as `*.sql`.
    """
    content = "\n".join(content.removeprefix("\ufeff").splitlines())
    if not (header := _HEADER.match(content)):
        if re.match(r"\s*---[ \t]*\n\s*\w+ *:", content):
            raise PluginError("its header has no closing --- line")
        return {}, content.strip()
    fields: dict[str, list[str]] = {}
    key, depth = "", None
    for line in filter(str.strip, header[1].splitlines()):
        indent = len(line) - len(line.lstrip())
        if (found := _FIELD.match(line.strip())) and (depth is None or indent <= depth):
            key, depth = found[1].lower(), indent
        fields.setdefault(key, []).append(line.rstrip())
    return fields, content[header.end() :].strip()


def values(lines: list[str], *, commas: bool = False) -> list[str]:
    """A field's values: on its own line, in brackets, or as a list below it."""
    found: list[str] = []
    for line in map(str.strip, lines):
        keyed = None if line.startswith("- ") else _FIELD.match(line)
        value = _BEFORE_COMMENT.findall(keyed[2] if keyed else line.removeprefix("- "))[0].strip()
        bracketed = value.startswith("[") and value.endswith("]")
        found += _ITEM.findall(value[1:-1] if bracketed else value) if bracketed or commas else [value]
    return [bare for it in found if (bare := _unquoted(it.strip()))]


def _unquoted(value: str) -> str:
    if value.startswith('"'):
        with suppress(ValueError):  # as in "src\db", where the backslash is meant
            return str(json.loads(value))
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value)


def parse(content: str, scope: Scope) -> Memory:
    fields, text = split_header(content)

    def one(key: str, default: str) -> str:
        return next(reversed(values(fields[key])), default) if key in fields else default

    source, pinned = one("source", "user").lower(), one("pinned", "false").lower()
    if source not in SOURCES:
        raise PluginError(f'its source is "{source}"; write user, learned, model or imported')
    if pinned not in _SWITCH:
        raise PluginError(f'pinned is "{pinned}"; write true or false')
    triggers = tuple(
        (kind, pattern)
        for key, lines in fields.items()
        if (kind := _KIND_BY_KEY.get(key))
        for pattern in values(lines, commas=kind != "command")
    )
    others = tuple(line for key, lines in fields.items() if key not in _OWN_KEYS for line in lines)
    return Memory(plain(text), scope, source, triggers, _SWITCH[pinned], one("branch", ""), others)


def render(memory: Memory) -> str:
    header = [f"source: {memory.source}"]
    for kind in TRIGGER_KINDS:
        patterns = [pattern for its_kind, pattern in memory.triggers if its_kind == kind]
        quoted = [json.dumps(it, ensure_ascii=False) for it in patterns]
        header += [f"{kind}s:", *(f"  - {it}" for it in quoted)] if quoted else []
    header += ["pinned: true"] * memory.pinned + [f"branch: {memory.branch}"] * bool(memory.branch)
    return "\n".join(["---", *header, *memory.other_fields, "---", memory.text, ""])
