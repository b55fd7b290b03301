"""Reading Pi's session files, in versions 1 to 3 of their format. What makes no sense is passed over."""

import json
import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

Entry = dict[str, Any]
LONGEST_LINE = 64 << 20
LONGEST_TEXT = 256 << 10
CONVERSATION = ("user", "assistant", "summary", "name")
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


def read_entries(file: BinaryIO, end: int) -> Iterator[Entry]:
    """From where the file stands up to `end`. It stops before a last line that is still being written."""
    position = file.tell()
    while position < end and (line := file.readline(LONGEST_LINE)):
        try:
            entry = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            if not line.endswith(b"\n") and len(line) < LONGEST_LINE:
                file.seek(position)
                return
        else:
            if isinstance(entry, dict):
                yield entry
        position += len(line)


def read_header(file: BinaryIO) -> Entry | None:
    """None if this is no session."""
    first = next(read_entries(file, 1 << 16), {})
    return first if first.get("type") == "session" and isinstance(first.get("id"), str) else None


def read_passages(path: str, start: int = 0, end: int = 1 << 62, turn: int = 0) -> list[Passage]:
    """In the order of the file. `turn` is the one before `start`. Only a whole file shows its branches."""
    found: list[tuple[str, Passage]] = []
    parents: dict[str, str] = {}
    with Path(path).open("rb") as file:
        file.seek(start)
        for entry in read_entries(file, end):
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
    found = []
    match entry.get("type"), message.get("role"):
        case "message", "assistant":
            found = [("assistant", _content(message)), *(("call", it) for it in _calls(message))]
        case "message", "toolResult" if message.get("toolName") != _OWN_TOOL:
            found = [("result", _content(message))]
        case "message", "user":
            found = [("user", _content(message) or "(an image)")]
        case "message", "bashExecution" if not message.get("excludeFromContext"):
            found = [("shell", f"{text_at(message, 'command')}\n{text_at(message, 'output')}")]
        case "message", "custom" | "hookMessage" if message.get("display"):
            found = [("note", _content(message))]
        case "custom_message", _ if entry.get("display"):
            found = [("note", _content(entry))]
        case "compaction" | "branch_summary", _:
            found = [("summary", text_at(entry, "summary"))]
        case "session_info", _:
            found = [("name", text_at(entry, "name"))]
    return [(role, text[:LONGEST_TEXT]) for role, text in found if text and not text.isspace()]


def spending_of(entry: Entry, last_model: str) -> Spending | None:
    """What Pi adds to the session's totals for it. A summary names no model, so it gets `last_model`."""
    source = _message(entry) or entry
    if not isinstance(usage := source.get("usage"), dict):
        return None
    model = "/".join(filter(None, [text_at(source, "provider"), text_at(source, "model")]))
    cost = usage.get("cost")
    spent = Spending(
        model or ("(tools)" if source.get("role") == "toolResult" else last_model or "(unknown)"),
        int(_amount(usage.get("input"))),
        int(_amount(usage.get("output"))),
        int(_amount(usage.get("cacheRead"))),
        int(_amount(usage.get("cacheWrite"))),
        _amount(cost.get("total") if isinstance(cost, dict) else cost),
    )
    return spent if any(spent[1:]) else None


def time_of(entry: Entry) -> float | None:
    try:
        seconds = datetime.fromisoformat(entry["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 < seconds < 1e10 else None


def text_at(entry: Entry, key: str) -> str:
    value = entry.get(key)
    return _whole(value) if isinstance(value, str) else ""


def _whole(text: str) -> str:
    """Without halves of surrogate pairs, which JSON can hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _amount(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 1e12 and math.isfinite(value) else 0


def _message(entry: Entry) -> Entry:
    message = entry.get("message")
    return message if isinstance(message, dict) else {}


def _parts(message: Entry, kind: str) -> list[Entry]:
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return [it for it in parts if isinstance(it, dict) and it.get("type") == kind]


def _content(message: Entry) -> str:
    return text_at(message, "content") or "\n".join(text_at(it, "text") for it in _parts(message, "text"))


def _calls(message: Entry) -> Iterator[str]:
    for call in _parts(message, "toolCall"):
        if (name := text_at(call, "name")) != _OWN_TOOL:
            yield _whole(f"{name} " + "\n".join(_arguments(call.get("arguments"))))


def _arguments(value: object, name: str = "", depth: int = 0) -> Iterator[str]:
    # A name stays with its value, since `password: …` is how a secret is recognised.
    if isinstance(value, str):
        yield (
            value if name in ("", "path", "command", "content", "oldText", "newText") else f"{name}: {value}"
        )
    elif isinstance(value, dict | list) and depth < 8:
        for key, item in value.items() if isinstance(value, dict) else ((name, it) for it in value):
            yield from _arguments(item, key, depth + 1)
