"""What lean stores in a session, and what it adds up to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from piplug import TreeEntry

BATCH, SWITCH = "lean.batch", "lean.switch"


class Switch(BaseModel):
    """`/lean on` or `/lean off`."""

    version: Literal[1] = 1
    on: bool


class BatchRecord(BaseModel):
    """Edits that were made together. Without a model's prices, the dollars are zero."""

    version: Literal[1] = 1
    tokens: int
    """How many left the context."""
    dollars_once: float = 0
    """What the broken cache cost. It is negative for text that was never sent."""
    dollars_per_request: float = 0


@dataclass
class Savings:
    batches: int = 0
    tokens_out: int = 0
    """Of the context as it is now."""
    tokens_not_sent: int = 0
    dollars: float = 0


def add_up(branch: Iterable[TreeEntry]) -> Savings:
    """From a branch's replies, compactions and lean's own entries."""
    total, per_request = Savings(), 0.0
    for entry in branch:
        if entry.custom_type == BATCH:
            batch = BatchRecord.model_validate(entry.data)
            total.batches += 1
            total.tokens_out += batch.tokens
            total.dollars -= batch.dollars_once
            per_request += batch.dollars_per_request
        elif entry.role == "assistant":
            total.tokens_not_sent += total.tokens_out
            total.dollars += per_request
        elif entry.type == "compaction" or not Switch.model_validate(entry.data).on:
            total.tokens_out, per_request = 0, 0
    return total
