"""Finding stored messages for the model, and refusing a call that copies a placeholder."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from piplug import PluginError, one_line
from piplug.messages import (
    AssistantMessage,
    BashMessage,
    CallPart,
    CustomMessage,
    Entry,
    ImagePart,
    SummaryMessage,
    ToolResultMessage,
    UserMessage,
)
from piplug.paths import resolve_path
from piplug_lean import gaps, outputs, prompts

TOOL = "recall"
_PAGE_BYTES, _PAGE_LINES = 49_500, 1_990
"""Just under what the kit lets a result hold."""
_HITS, _LINES_PER_HIT, _LINE = 15, 3, 160
_NEARBY, _MATCHES_SIZE = 5, 4_000
"""The lines on each side of a match within one text, and the characters after which no match is added."""
_LONG_LINE = 500
_SAID_IN_FULL = 200
_LARGEST_FILE = 20_000_000
_SPEAKERS = {
    "user": "the user",
    "assistant": "your reply",
    "custom": "a plugin",
    "bashExecution": "a ! command",
}


@dataclass(frozen=True)
class Stored:
    """A message, or a call with its result."""

    id: str
    title: str
    text: str
    images: Sequence[ImagePart] = ()
    call: CallPart | None = None
    failed: bool = False
    role: str = "toolResult"


def texts_in(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a call's arguments, with its place."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from texts_in(item, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from texts_in(item, f"{name}[{index}]")
    else:
        yield name, value if isinstance(value, str) else json.dumps(value)


def stored_in(entries: Sequence[Entry]) -> Iterator[Stored]:
    calls: dict[str, CallPart] = {}
    for entry in entries:
        id, message = entry.id[: gaps.ID_LENGTH], entry.message
        if isinstance(message, SummaryMessage):
            yield Stored(id, "a summary", message.summary, role=message.role)
        elif isinstance(message, BashMessage):
            yield Stored(
                id, _SPEAKERS[message.role], f"{message.command}\n{message.output}", role=message.role
            )
        elif isinstance(message, UserMessage | AssistantMessage | CustomMessage | ToolResultMessage):
            images = [it for it in message.content if isinstance(it, ImagePart)]
            if isinstance(message, AssistantMessage):
                calls = {call.id: call for call in message.calls}
            if not isinstance(message, ToolResultMessage):
                yield Stored(id, _SPEAKERS[message.role], message.text, images, role=message.role)
            elif call := calls.get(message.tool_call_id):
                title = f"{call.name} {gaps.subject(call)}"
                yield Stored(id, title, message.text, images, call, message.is_error)


def _whole(it: Stored) -> str:
    """A result alone is given exactly. Arguments that may have been left out come before it."""
    if it.call is None or gaps.without_text(it.call, it.id) == it.call.arguments:
        return it.text
    arguments = (
        f"--- {name} ---\n{text}" if len(text) > _SAID_IN_FULL or "\n" in text else f"--- {name}: {text}"
        for name, text in texts_in(it.call.arguments)
    )
    return "\n".join([*arguments, "--- result ---", it.text])


def by_id(entries: Sequence[Entry], id: str, offset: int, words: Sequence[str] = ()) -> list[str | ImagePart]:
    """A page of the text or, with words, the parts of a long text that hold them."""
    found = next((it for it in stored_in(entries) if it.id == id), None)
    if found is None:
        raise PluginError(prompts.unknown_id(id))
    text = _whole(found)
    if offset and offset >= len(text):
        raise PluginError(f'The text of "{id}" has only {len(text):,} characters. Use a smaller offset.')
    if words and len(text) > _MATCHES_SIZE:
        return ["\n".join([_matching(id, text, offset, words), *_cut_note(found)])]
    page = "\n".join(text[offset : offset + _PAGE_BYTES].split("\n")[:_PAGE_LINES])
    page = page[: len(page.encode(errors="replace")[:_PAGE_BYTES].decode(errors="ignore"))]
    end = offset + len(page)
    more = f"\n\n{prompts.continues(id, end, len(text))}" if end < len(text) else ""
    if more and not offset:  # Pi's own note is on the last page
        more = "\n\n" + " ".join([more.strip(), *_cut_note(found)])
    return [page + more or "(no text)", *([] if offset else found.images)]


def _cut_note(it: Stored) -> list[str]:
    file = outputs.saved_file(it.text)
    return [prompts.only_the_end(file)] if file else []


def _matching(id: str, text: str, offset: int, words: Sequence[str]) -> str:
    """The lines from `offset` on that hold the words as one phrase or, if none does, in any order."""
    words = [word.lower() for word in words]
    lines, phrase = text[offset:].split("\n"), " ".join(words)
    hits = [at for at, line in enumerate(lines) if all(word in line.lower() for word in words)]
    if not (hits := [at for at in hits if phrase in lines[at].lower()] or hits):
        return prompts.no_line(id)
    starts = list(accumulate((len(line) + 1 for line in lines), initial=offset))
    shown: list[str] = []
    end = size = 0
    for hit in hits:
        if size > _MATCHES_SIZE:
            break
        first = max(end, hit - _NEARBY)
        part = [f"--- offset {starts[first]} ---"] * (first > end or not shown)
        end = hit + _NEARBY + 1
        part += [_clipped(line, words) for line in lines[first:end]]
        shown += part
        size += sum(len(line) + 1 for line in part)
    return "\n".join([*shown, prompts.lines_found(sum(hit < end for hit in hits), len(hits))])


def _clipped(line: str, words: Sequence[str]) -> str:
    start = max(0, line.lower().find(words[0]) - _LONG_LINE // 3) if len(line) > _LONG_LINE else 0
    end = start + _LONG_LINE
    return f"{'…' * bool(start)}{line[start:end]}{'…' * (end < len(line))}"


def _excerpt(line: str, words: Sequence[str]) -> str:
    start = min(at for word in words if (at := line.lower().find(word)) >= 0)
    return one_line(line[max(0, start - _LINE // 3) :][:_LINE])


def by_search(entries: Sequence[Entry], words: Sequence[str]) -> str:
    """The newest first, and before them those that hold the words as one phrase."""
    words = [word.lower() for word in words]
    hits: list[tuple[bool, int, Stored, str]] = []
    for it in stored_in(entries):
        if it.call and it.call.name == TOOL:
            continue
        arguments = [text for _, text in texts_in(it.call.arguments)] if it.call else []
        text = "\n".join([*arguments, it.text])
        lowered = text.lower()
        if all(word in lowered for word in words):
            hits.append((" ".join(words) in lowered, len(hits), it, text))
    if not hits:
        return "Nothing in this conversation holds all of these words. Try fewer."
    lines = []
    for _, _, it, text in sorted(hits, key=lambda hit: hit[:2], reverse=True)[:_HITS]:
        wanted = [*words, " ".join(words)]
        scored = [(sum(word in line.lower() for word in wanted), line) for line in text.split("\n")]
        best = sorted((it for it in scored if it[0]), key=lambda it: -it[0])[:_LINES_PER_HIT]
        lines.append(f"{it.id}: {it.title}, {len(text):,} characters")
        lines += [f"  {_excerpt(line, words)}" for _, line in best]
        lines += [f"  {note}" for note in _cut_note(it)]
    more = f" {len(hits) - _HITS} older matches are not shown." if len(hits) > _HITS else ""
    return "\n".join(
        [*lines, f"Recall an id for its whole text, or with `search` for the lines near a match.{more}"]
    )


def id_in(given: str) -> str:
    """Models also pass the whole placeholder, or `recall 1a2b3c4d`."""
    found = re.search(r"recall\s+([\w-]+)", given)
    return (found[1] if found else given.strip(" \"'`[]#"))[: gaps.ID_LENGTH]


def refusal(arguments: dict[str, object], cwd: Path) -> str | None:
    """Why this call must not run. A placeholder that its file already holds is that file's own text."""
    path = arguments.get("path")
    path = path if isinstance(path, str) else None
    present = ""
    if (
        path
        and (file := resolve_path(path, cwd, existing=True)).is_file()
        and file.stat().st_size < _LARGEST_FILE
    ):
        present = file.read_text(encoding="utf-8", errors="replace")
    for _, text in texts_in(arguments):
        for found in prompts.PLACEHOLDER.finditer(text):
            if found[0] not in present:
                return prompts.refusal(found[0], found["id"], path if present else None)
    return None
