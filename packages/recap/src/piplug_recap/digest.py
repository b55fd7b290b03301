"""The session in a bounded number of characters, and what is kept of its answer."""

import re
from collections.abc import Iterable, Iterator, Sequence

from piplug import one_line
from piplug.messages import (
    AssistantMessage,
    BashMessage,
    CallPart,
    Message,
    SummaryMessage,
    ToolResultMessage,
    UserMessage,
)

MAX_RECAP = 240

_WRITERS = ("edit", "write")
_SHELLS = ("bash", "powershell")
# Only a pair around words: `**kwargs`, `2**8` and `src/**/*.py` mean their stars.
_BOLD = re.compile(r"(?<![A-Za-z0-9/*])\*\*(?![\s/*])([^*]+)(?<![\s/(`])\*\*(?![A-Za-z0-9/*])")


def digest(goal: str, previous: str, messages: Sequence[Message]) -> str:
    """Every section has its own allowance, and they add up to less than 6,500 characters."""
    requests = [it.text for it in messages if isinstance(it, UserMessage)]
    summaries = [it.summary for it in messages if isinstance(it, SummaryMessage)]
    replies = [it for it in messages if isinstance(it, AssistantMessage)]
    outcomes = list(_outcomes(messages))
    changed = [
        str(call.arguments.get("path")) for call, it in outcomes if call.name in _WRITERS and not it.is_error
    ]
    sections = {
        "Opening request": _latest([goal], 900, 900),
        "Previous recap (the rest happened after it)": _latest([previous], 300, 300),
        "Summary of earlier work": _latest(summaries[-1:], 800, 800),
        "Requests, oldest first": _latest([text for text in requests if text != goal], 400, 1_700),
        "Files changed": _latest(changed, 100, 600),
        "Commands that failed": _latest(_failures(messages), 260, 800),
        "The agent's last words": _latest([it.text for it in replies if it.text.strip()][-1:], 900, 900),
        "The last run did not finish": _latest(map(_trouble, replies[-1:]), 150, 150),
    }
    return "\n\n".join(f"{title}:\n{body}" for title, body in sections.items() if body)


def tidy(reply: str) -> str:
    text = one_line(re.sub(r"(?s)^\s*<think>.*?</think>", "", reply))
    text = _BOLD.sub(r"\1", text)
    text = re.sub(r"(?i)^[#✦ ]*recap ?[:：] ?", "", text)
    return text if len(text) <= MAX_RECAP else f"{text[: MAX_RECAP - 1].rstrip()}…"


def _outcomes(messages: Sequence[Message]) -> Iterator[tuple[CallPart, ToolResultMessage]]:
    calls: dict[str, CallPart] = {}
    for message in messages:
        if isinstance(message, AssistantMessage):
            calls.update({call.id: call for call in message.calls})
        elif isinstance(message, ToolResultMessage) and message.tool_call_id in calls:
            yield calls[message.tool_call_id], message


def _failures(messages: Sequence[Message]) -> list[str]:
    """With whether each has passed since, or the recap would report a fault that is mended."""
    by_user = [(it.command, bool(it.exit_code), it.output) for it in messages if isinstance(it, BashMessage)]
    by_agent = [
        (str(call.arguments.get("command")), result.is_error, result.text)
        for call, result in _outcomes(messages)
        if call.name in _SHELLS
    ]
    failures: dict[str, str] = {}
    for command, failed, output in by_user + by_agent:
        if failed or command in failures:
            failures.pop(command, None)
            failures[command] = one_line(output)[-140:] if failed else "it passed later"
    return [f"{_clip(command, 110)} -> {outcome}" for command, outcome in failures.items()]


def _trouble(reply: AssistantMessage) -> str:
    reasons = {"aborted": "The user stopped it.", "length": "It hit the output limit."}
    return reasons.get(reply.stop_reason) or reply.error_message or ""


def _latest(items: Iterable[str], each: int, total: int) -> str:
    """A list of as many of the last distinct items as fit."""
    lines: list[str] = []
    for item in filter(None, dict.fromkeys(_clip(item, each) for item in reversed(list(items)))):
        total -= _size(item) + 4
        if lines and total < 0:
            lines.append("- (earlier ones are left out)")
            break
        lines.append(f"- {item}")
    return "\n".join(reversed(lines))


def _clip(text: str, limit: int) -> str:
    text = one_line(text)
    half = limit // 2
    while _size(text) > limit:
        text, half = f"{text[:half]}…{text[-half:]}", half * 9 // 10
    return text


def _size(text: str) -> int:
    """As the request spells it, where quotes and backslashes count double."""
    return len(text) + text.count('"') + text.count("\\")
