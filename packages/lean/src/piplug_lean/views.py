"""What fills the context, as bars, and the row of a recall."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from piplug import ToolInfo
from piplug.messages import AssistantMessage, CallPart, ImagePart, ThinkingPart, ToolResultMessage
from piplug.views import Row, Styled, ToolRun
from piplug_lean.prices import CHARACTERS_PER_TOKEN
from piplug_lean.savings import Savings
from piplug_lean.traffic import Traffic, arguments_size, is_sent, part_size, size_of

_BAR, _LABEL = 24, 24
_EIGHTHS = " ▏▎▍▌▋▊▉"
_BY_TOOL = {"read": "Files read", "edit": "Edits and writes", "write": "Edits and writes", "bash": "Commands"}
_BY_ROLE = {"user": "Your messages", "assistant": "Replies", "custom": "Plugins' messages"}
_BY_ROLE |= {"bashExecution": "Commands", "compactionSummary": "Summaries", "branchSummary": "Summaries"}


class Report(BaseModel):
    version: Literal[1] = 1
    on: bool
    window: int
    tokens: dict[str, int]
    """By kind of content."""
    savings: Savings


def tokens_by_kind(traffic: Traffic, system_prompt: str, tools: Iterable[ToolInfo]) -> dict[str, int]:
    offered = sum(arguments_size([it.name, it.description, it.parameters]) for it in tools if it.active)
    sizes = Counter({"System prompt": len(system_prompt), "Tool definitions": offered})
    for entry in traffic.entries:
        message = entry.message
        if not is_sent(message):
            continue
        kind = _BY_ROLE.get(message.role, "Other")
        if isinstance(message, ToolResultMessage):
            kind = _BY_TOOL.get(message.tool_name, "Other tools")
        sizes[kind] += size_of(message)
        content = message.content if isinstance(message, AssistantMessage) or entry.image_sizes else []  # type: ignore[union-attr]
        for part in content:
            if isinstance(part, CallPart | ImagePart | ThinkingPart):
                own = "Images" if isinstance(part, ImagePart) else "Thinking"
                sizes[_BY_TOOL.get(part.name, "Other tools") if isinstance(part, CallPart) else own] += (
                    part_size(part)
                )
                sizes[kind] -= part_size(part)
    return {
        kind: size // CHARACTERS_PER_TOKEN
        for kind, size in sizes.most_common()
        if size >= CHARACTERS_PER_TOKEN
    }


def _count(tokens: int) -> str:
    if tokens >= 1_000_000:
        return f"{tokens / 1e6:.1f}M"
    return f"{tokens / 1000:.1f}k" if tokens >= 1_000 else str(tokens)


def _bar(label: str, tokens: int, largest: int, style: str) -> Styled:
    whole, eighths = divmod(round(8 * _BAR * tokens / largest) or 1, 8)
    filled = "█" * whole + _EIGHTHS[eighths].strip()
    bar = (filled, style), (" " * (_BAR - len(filled)), "dim")
    return Styled((label.ljust(_LABEL - 4), "text"), *bar, (f" {_count(tokens):>7}", "muted"), wrap=False)


def _saved(report: Report) -> str:
    savings = report.savings
    if not savings.batches:
        return "Nothing has been left out yet." if report.on else "/lean on turns it on."
    text = f"Saved so far: about {_count(savings.tokens_not_sent)} tokens of input"
    if savings.dollars >= 0.005:
        return f"{text}, or ${savings.dollars:.2f} after cache misses."
    if savings.dollars <= -0.005:
        return f"{text}. Cache misses have cost ${-savings.dollars:.2f} more than that so far."
    return f"{text}."


def draw_report(report: Report) -> Row:
    total, out = sum(report.tokens.values()), report.savings.tokens_out
    largest = max(1, out, *report.tokens.values())
    body = [_bar(kind, tokens, largest, "accent") for kind, tokens in report.tokens.items()]
    if out > 0:
        body.append(_bar("Left out", out, largest, "success"))
    body.append(Styled((_saved(report), "muted")))
    window = f" of {_count(report.window)}" if report.window else ""
    subject = f"{'on' if report.on else 'off'} · about {_count(total)}{window} tokens in the context"
    return Row(subject, body=body, preview=len(body) + 2, label="lean")


def draw_recall(run: ToolRun) -> Row:
    subject = str(run.input.get("id") or run.input.get("search") or "")
    if run.status != "success":
        return Row(subject)
    return Row(subject, f"{len(run.text):,} characters", body=run.text)
