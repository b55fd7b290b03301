"""Reading Pi's session files, in versions 1 to 3 of their format. What makes no sense is passed over."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pydantic_core import from_json

Entry = dict[str, Any]
LONGEST_LINE = 64 << 20
LONGEST_TEXT = 256 << 10
CONVERSATION = ("user", "assistant", "summary", "name")
_TOKENS = ("input", "output", "cacheRead", "cacheWrite")
_NUMBER = (int, float)
_PLAIN_ARGUMENTS = {"", "path", "command", "content", "oldText", "newText"}
_OWN_TOOL = "session_search"  # its results repeat other sessions, perhaps of other projects


class Passage(NamedTuple):
    role: str
    """One of `CONVERSATION`, or `call`, `result`, `shell` or `note`."""
    text: str
    turn: int = 0
    """How many messages the user had sent by then."""
    abandoned: bool = False
    """On a branch that the user left."""


class Spending(NamedTuple):
    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int
    cost: float


def read_entries(file: BinaryIO, end: int) -> Iterator[tuple[Entry, int]]:
    """Each with the position after it, up to `end`. It stops before a line that is still being written."""
    position = file.tell()
    while position < end and (line := file.readline(LONGEST_LINE)):
        try:
            entry = from_json(line, cache_strings="keys")
        except ValueError:
            entry = _mended(line)
        if isinstance(entry, dict):
            yield entry, position + len(line)
        elif not line.endswith(b"\n") and len(line) < LONGEST_LINE:
            file.seek(position)
            return
        position += len(line)


def _mended(line: bytes) -> object:
    """For a line with a BOM, or with half of a surrogate pair, which JSON can hold and UTF-8 cannot."""
    try:
        value = json.loads(line.decode("utf-8-sig", "replace"))
        return from_json(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def read_header(file: BinaryIO) -> Entry | None:
    """None if this is no session."""
    first, _ = next(read_entries(file, 1 << 16), (Entry(), 0))
    return first if first.get("type") == "session" and isinstance(first.get("id"), str) else None


def read_passages(path: str, start: int = 0, end: int = 1 << 62, turn: int = 0) -> list[Passage]:
    """In the order of the file. `turn` is the one before `start`. Only a whole file shows its branches."""
    found: list[tuple[str, Passage]] = []
    parents: dict[str, str] = {}
    with Path(path).open("rb") as file:
        file.seek(start)
        for entry, _ in read_entries(file, end):
            if "parentId" in entry:
                parents[text_at(entry, "id")] = text_at(entry, "parentId")
            for role, text in texts_of(entry):
                turn += role == "user"
                found.append((text_at(entry, "id"), Passage(role, text, turn)))
    leaf = next(reversed(parents), "")
    while leaf in parents:
        leaf = parents.pop(leaf)
    return [it._replace(abandoned=True) if not start and id in parents else it for id, it in found]


def texts_of(entry: Entry) -> list[tuple[str, str]]:
    """Each role and text in it. Thinking, images, hidden messages and `!!` commands are left out."""
    message = _message(entry)
    match message.get("role") or entry.get("type"):
        case "assistant":
            return _content("assistant", message)
        case "toolResult" if message.get("toolName") != _OWN_TOOL:
            return _content("result", message)
        case "user":
            return _content("user", message) or [("user", "(an image)")]
        case "bashExecution" if not message.get("excludeFromContext"):
            return _text("shell", f"{text_at(message, 'command')}\n{text_at(message, 'output')}")
        case "custom" | "hookMessage" | "custom_message" if (message or entry).get("display"):
            return _content("note", message or entry)
        case "compaction" | "branch_summary":
            return _text("summary", text_at(entry, "summary"))
        case "session_info":
            return _text("name", text_at(entry, "name"))
    return []


def spending_of(entry: Entry, last_model: str) -> Spending | None:
    """What Pi adds to the session's totals for it. A summary names no model, so it gets `last_model`."""
    source = _message(entry) or entry
    if not isinstance(usage := source.get("usage"), dict):
        return None
    cost = usage.get("cost")
    given = [*map(usage.get, _TOKENS), cost.get("total") if isinstance(cost, dict) else cost]
    amounts = [it if isinstance(it, _NUMBER) and 0 < it < 1e12 else 0 for it in given]
    if not any(amounts):
        return None
    model = f"{text_at(source, 'provider')}/{text_at(source, 'model')}".strip("/")
    model = model or ("(tools)" if source.get("role") == "toolResult" else last_model or "(unknown)")
    return Spending._make([model, *amounts])


def time_of(entry: Entry) -> float | None:
    try:
        seconds = datetime.fromisoformat(entry["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 < seconds < 1e10 else None


def text_at(entry: Entry, key: str) -> str:
    value = entry.get(key)
    return value if isinstance(value, str) else ""


def _message(entry: Entry) -> Entry:
    message = entry.get("message")
    return message if isinstance(message, dict) else {}


def _text(role: str, text: str) -> list[tuple[str, str]]:
    return [(role, text[:LONGEST_TEXT])] if text and not text.isspace() else []


def _content(role: str, message: Entry) -> list[tuple[str, str]]:
    """Its text, then its tool calls."""
    content = message.get("content")
    if not isinstance(content, list):
        return _text(role, text_at(message, "content"))
    texts, calls = [], []
    for part in content:
        kind = isinstance(part, dict) and part.get("type")
        if kind == "text":
            texts.append(text_at(part, "text"))
        elif kind == "toolCall" and (name := text_at(part, "name")) != _OWN_TOOL:
            calls += _text("call", f"{name} " + "\n".join(_arguments(part.get("arguments"), "", [])))
    return _text(role, "\n".join(texts)) + calls


def _arguments(value: object, name: str, found: list[str]) -> list[str]:
    # Other names stay with their values, since `password: …` is how a secret is recognised.
    if isinstance(value, str):
        found.append(value if name in _PLAIN_ARGUMENTS else f"{name}: {value}")
    elif isinstance(value, dict):
        for key, item in value.items():
            _arguments(item, key, found)
    elif isinstance(value, list):
        for item in value:
            _arguments(item, name, found)
    return found
