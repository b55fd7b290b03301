"""Keeping a request's images within the provider's limits."""

import re

from piplug.context import RequestLimits
from piplug.messages import (
    AssistantMessage,
    CustomMessage,
    ImagePart,
    TextPart,
    ToolResultMessage,
    UserMessage,
)
from piplug_lean import gaps
from piplug_lean.batches import Content, Edits
from piplug_lean.prompts import placeholder
from piplug_lean.traffic import Traffic, is_sent

_USUAL_COUNT = 100
_ROOM = 0.95
"""The rest is for the system prompt, the tools and the JSON around it all."""
_AFTERWARDS = 2 / 3
"""How much of a limit is in use after images have gone, so that the cache breaks seldom."""
_REFUSED = re.compile(
    r"(?i)\b413\b|(?:request|payload|entity|body)\D{0,30}too.(?:large|big)|too (?:many|much) (?:image|media)"
    r"|(?:at most|maximum|more than|up to)\D{0,30}\d+ image|image.{0,40}(?:exceed|too large)"
)


def _was_refused(traffic: Traffic) -> bool:
    """Whether the last request failed for its images, at a limit that Pi does not know."""
    for entry in reversed(traffic.entries):
        if isinstance(reply := entry.message, AssistantMessage):
            return not is_sent(reply) and bool(_REFUSED.search(reply.error_message or ""))
    return False


def too_many(traffic: Traffic, limits: RequestLimits, usual_bytes: float) -> int:
    """How many of the oldest images have to go."""
    if not traffic.with_images or (limits.model and not limits.model.sees_images):
        return 0
    sizes = [size for at in traffic.with_images for size in traffic.entries[at].image_sizes]
    room = (limits.max_bytes or usual_bytes) * _ROOM - traffic.size
    count = limits.max_images or _USUAL_COUNT
    if _was_refused(traffic):
        room, count = min(room, sum(sizes) / 2), min(count, len(sizes) // 2)
    if sum(sizes) <= room and len(sizes) <= count:
        return 0
    unseen = sum(
        len(traffic.entries[at].image_sizes) for at in traffic.with_images if at >= traffic.unsent_from
    )
    kept = total = 0
    for size in reversed(sizes):
        share = 1 if kept < unseen else _AFTERWARDS
        if kept + 1 > count * share or total + size > room * share:
            break
        kept, total = kept + 1, total + size
    return len(sizes) - kept


def as_notes(traffic: Traffic, count: int) -> Edits:
    """Edits that put a note in the place of each of the oldest `count` images."""
    edits: Edits = {}
    for at in traffic.with_images:
        entry = traffic.entries[at]
        message = entry.message
        if count <= 0 or not isinstance(message, UserMessage | ToolResultMessage | CustomMessage):
            continue
        note = TextPart(text=placeholder("an image", entry.id[: gaps.ID_LENGTH]))
        content: Content = []
        for part in [] if isinstance(message.content, str) else message.content:
            goes = isinstance(part, ImagePart) and count > 0
            content.append(note if goes else part)
            count -= goes
        edits[at] = content
    return edits
