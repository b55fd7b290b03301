"""What a session has used so far."""

from piplug._base.data import Data
from piplug.messages import Usage


class LastReply(Data):
    usage: Usage
    duration_ms: float | None = None
    """From sending the request to the reply's end. Replies that an older Pi stored have none."""


class Totals(Data):
    """Tokens and dollars are those of every branch, with summaries, `ask` and child agents."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float = 0
    context_tokens: int | None = None
    """None between a compaction and the next reply."""
    context_window: int = 0
    last_reply: LastReply | None = None
    """The latest on this branch that neither failed nor was aborted."""
