"""Picking up a run that did not finish."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from piplug import Session
from piplug.messages import AssistantMessage, Entry, ToolResultMessage, UserMessage

WORDS = ("continue", "继续", "繼續")
_BARE = re.compile(rf"\s*({'|'.join(WORDS)})[\s.!…。！]*", re.IGNORECASE)
_FIRST_LOOK = 4


class Action(Enum):
    RETRY = auto()
    """Ask again with nothing added."""
    PROMPT = auto()
    """The context ends with the model's own words, and providers want a user message after those."""


def is_bare_continue(text: str) -> bool:
    return _BARE.fullmatch(text) is not None


def diagnose(context: Sequence[Entry]) -> tuple[Action | None, list[Entry]]:
    """How to go on, if the last run is unfinished, and the broken replies to drop first."""
    broken: list[Entry] = []
    asked = False
    for entry in reversed(context):
        match entry.message:
            case AssistantMessage(stop_reason="aborted" | "error"):
                broken.append(entry)
            case UserMessage() | ToolResultMessage() | AssistantMessage(stop_reason="toolUse"):
                return Action.RETRY, broken
            case AssistantMessage() if asked:
                return Action.RETRY, broken
            case AssistantMessage(stop_reason=reason):
                return Action.PROMPT if broken or reason == "length" else None, broken
            case _:
                # A summary or an extension's message counts only if a broken reply was answering it.
                asked |= bool(broken) and not getattr(entry.message, "exclude_from_context", False)
    return (Action.RETRY if asked else Action.PROMPT) if broken else None, broken


async def try_resume(pi: Session) -> Action | None:
    """Restart the run if that needs no message. After PROMPT, the caller sends one."""
    if not await pi.is_idle():
        return None
    way, broken = diagnose(await _last_exchange(pi))
    if broken:
        await pi.forget(broken)
    if way is Action.RETRY:
        await pi.resume()
    return way


async def _last_exchange(pi: Session) -> list[Entry]:
    """Enough of the context's end for `diagnose`, so that a long session is not fetched whole."""
    count = _FIRST_LOOK
    while True:
        tail = await pi.context(last=count)
        if len(tail) < count or any(_is_sound(entry) for entry in tail):
            return tail
        count *= 4


def _is_sound(entry: Entry) -> bool:
    message = entry.message
    if isinstance(message, AssistantMessage):
        return message.stop_reason not in ("aborted", "error")
    return isinstance(message, UserMessage | ToolResultMessage)
