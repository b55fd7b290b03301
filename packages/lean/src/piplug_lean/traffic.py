"""One agent's context as lean sees it: each call with its result, and when the model last needed it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from piplug.context import ContextEntry
from piplug.messages import (
    AssistantMessage,
    BashMessage,
    CallPart,
    CustomMessage,
    ImagePart,
    Message,
    SummaryMessage,
    TextPart,
    ThinkingPart,
    ToolResultMessage,
    UserMessage,
)
from piplug.paths import resolve_path
from piplug_lean import gaps
from piplug_lean.keeping import Keeping, command_of, path_of, words_of
from piplug_lean.prompts import MARK
from piplug_lean.thinking import call_is_signed, is_bound

_FRAME = 40
"""What a provider adds around a message or a call, in characters."""
_IMAGE = 4_800
_WORTH_A_GAP = 30
_VIEWERS = frozenset(["cat", "sed", "head", "tail", "nl", "grep", "rg"])
_TELLING_LINE = 12
"""A shorter line, such as a closing brace, says nothing about which part of a file was shown."""


def arguments_size(arguments: object) -> int:
    return len(json.dumps(arguments, ensure_ascii=False, separators=(",", ":")))


def part_size(part: TextPart | ImagePart | ThinkingPart | CallPart) -> int:
    if isinstance(part, CallPart):
        return _FRAME + arguments_size(part.arguments)
    if isinstance(part, ImagePart):
        return _IMAGE
    return len(part.text if isinstance(part, TextPart) else part.thinking)


def is_sent(message: Message) -> bool:
    return not (isinstance(message, AssistantMessage) and message.stop_reason in ("error", "aborted"))


def size_of(message: Message) -> int:
    """In characters, with an image counted as Pi counts it."""
    if isinstance(message, SummaryMessage):
        return _FRAME + len(message.summary)
    if isinstance(message, BashMessage):
        return _FRAME + len(message.command) + len(message.output)
    if isinstance(message, UserMessage | AssistantMessage | ToolResultMessage | CustomMessage) and is_sent(
        message
    ):
        content = message.content
        return _FRAME + (len(content) if isinstance(content, str) else sum(map(part_size, content)))
    return 0


@dataclass(eq=False)
class Exchange:
    """A call and its result."""

    id: str
    call: CallPart
    call_at: int
    result_at: int
    """Places in `Traffic.entries`."""
    turn: int
    """How many replies there had been, with its own."""
    file: str | None = None
    """The file whose text it shows."""
    superseded: int | None = None
    """The turn since which later calls say all of it that is still true."""
    used: int = 0
    """The last turn that showed its text, or edited a line of it."""
    lines: int = 0
    """How many of its file's lines no later call has shown again or removed."""
    result_saving: int = 0
    call_saving: int = 0
    old_text_saving: int = 0
    """The characters that each short form would save."""


class Traffic:
    """It grows with the context. After an edit, make a new one."""

    def __init__(self, cwd: Path, keeping: Keeping, entries: Iterable[ContextEntry] = ()) -> None:
        self.entries: list[ContextEntry] = []
        self.starts = [0]
        """Where each entry starts, in characters, and then where the last one ends."""
        self.removable: list[Exchange] = []
        self.last_used: dict[str, int] = {}
        """For each file, the last turn that read or changed it."""
        self.turn = 0
        self.inherited_turns = 0
        self.own_size = 0
        self.resent = 0
        """The characters that this agent's requests have repeated, as far as its context still shows."""
        self.last_reply_at: int | None = None
        self.last_bound_at = -1
        """The last reply with thinking that is bound to what precedes it."""
        self.with_images: list[int] = []
        self.has_cached = False
        self.cwd = cwd
        self.keeping = keeping
        self._calls: dict[str, CallPart] = {}
        self._by_file: defaultdict[str, list[Exchange]] = defaultdict(list)
        self._shown_by: defaultdict[str, dict[int, Exchange]] = defaultdict(dict)
        self._latest: dict[int, Exchange] = {}
        self.extend(entries)

    @property
    def size(self) -> int:
        return self.starts[-1]

    @property
    def unsent_from(self) -> int:
        """The first entry that no request has held yet, so that no cache has it."""
        return self.last_reply_at or 0

    @property
    def is_between_runs(self) -> bool:
        for entry in reversed(self.entries):
            message = entry.message
            if isinstance(message, ToolResultMessage):
                return False
            if isinstance(message, AssistantMessage):
                return message.stop_reason != "error" or entry is not self.entries[-1]
        return True

    def call_for(self, result: ToolResultMessage) -> CallPart | None:
        """For a result of the last reply."""
        return self._calls.get(result.tool_call_id)

    def extend(self, entries: Iterable[ContextEntry]) -> None:
        for entry in entries:
            at, message = len(self.entries), entry.message
            self.entries.append(entry)
            self.starts.append(self.size + size_of(message))
            self.own_size += 0 if entry.inherited else self.size - self.starts[at]
            if entry.image_sizes:
                self.with_images.append(at)
            if isinstance(message, AssistantMessage) and is_sent(message):
                self.turn += 1
                self.inherited_turns += entry.inherited
                self.resent += 0 if entry.inherited else self.starts[at]
                self.last_reply_at = at
                self.last_bound_at = at if is_bound(message) else self.last_bound_at
                self.has_cached |= message.usage.cache_read > 0
                self._calls = {call.id: call for call in message.calls}
            elif isinstance(message, ToolResultMessage) and (call := self.call_for(message)):
                self._add(
                    Exchange(entry.id[: gaps.ID_LENGTH], call, self.unsent_from, at, self.turn), message
                )

    def _add(self, exchange: Exchange, result: ToolResultMessage) -> None:
        call, exchange.used = exchange.call, self.turn
        if path := path_of(call):
            self._follow_file(exchange, self._resolved(path), result)
        else:
            self._follow_other(exchange)
        if self.keeping.call(call):
            return

        def saving(before: int, after: int) -> int:
            return before - after if before - after >= _WORTH_A_GAP else 0

        exchange.result_saving = saving(size_of(result) - _FRAME, len(gaps.result_gap(call, exchange.id)))
        reply = self.entries[exchange.call_at].message
        if isinstance(reply, AssistantMessage) and not call_is_signed(reply, call):
            size = arguments_size(call.arguments)
            exchange.call_saving = saving(size, arguments_size(gaps.without_text(call, exchange.id)))
            if path and call.name == "edit":
                exchange.old_text_saving = saving(
                    size, arguments_size(gaps.without_old_text(call, exchange.id))
                )
        if exchange.result_saving or exchange.call_saving:
            self.removable.append(exchange)

    def _resolved(self, path: str) -> str:
        try:
            return str(resolve_path(path, self.cwd))
        except ValueError:  # no file can have this name, and the call has failed
            return path

    def _follow_other(self, exchange: Exchange) -> None:
        """The same call again supersedes the earlier one. A command that shows a file uses it."""
        call = exchange.call
        key = hash((call.name, json.dumps(call.arguments, sort_keys=True)))
        if earlier := self._latest.get(key):
            earlier.superseded = self.turn
        self._latest[key] = exchange
        words = words_of(command_of(call) or "")
        if _VIEWERS.intersection(words):
            for word in words:
                if "." in word and word[0] != "-":
                    exchange.file = self._resolved(word)
                    self.last_used[exchange.file] = self.turn

    def _follow_file(self, exchange: Exchange, file: str, result: ToolResultMessage) -> None:
        call = exchange.call
        exchange.file = file
        self.last_used[file] = self.turn
        if result.is_error:
            exchange.superseded = self.turn
            return
        if call.name == "edit":
            edits = gaps.replacements_of(call)
            removed = "\n".join(str(it.get("oldText", "")) for it in edits)
            shown = "\n".join(str(it.get("newText", "")) for it in edits)
        else:
            removed, shown = (
                "",
                result.text if call.name == "read" else str(call.arguments.get("content", "")),
            )
        if shown.startswith(MARK):
            return
        if call.name == "write" or (call.name == "read" and _is_whole(call, shown)):
            for earlier in self._by_file.pop(file, []):
                earlier.superseded = earlier.superseded or self.turn
            self._shown_by.pop(file, None)
        self._by_file[file].append(exchange)
        shown_by, lines = self._shown_by[file], _telling_lines(shown)
        for line in lines | _telling_lines(removed):
            if earlier_one := shown_by.pop(line, None):
                earlier_one.lines -= 1
                earlier_one.used = self.turn if removed else earlier_one.used
                if not earlier_one.lines:
                    earlier_one.superseded = self.turn
        shown_by.update(dict.fromkeys(lines, exchange))
        exchange.lines = len(lines)


def _is_whole(read: CallPart, text: str) -> bool:
    """Pi ends a part of a file with a note that says how to go on."""
    return read.arguments.get("offset") in (None, 0, 1) and "offset=" not in text[-200:]


def _telling_lines(text: str) -> set[int]:
    return {hash(line) for line in map(str.strip, text.split("\n")) if len(line) >= _TELLING_LINE}
