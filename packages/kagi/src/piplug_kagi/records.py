"""What is stored in the session. Later releases must keep reading these."""

from typing import Literal

from pydantic import BaseModel, JsonValue

Arguments = dict[str, JsonValue]
Status = Literal["success", "error", "cancelled"]
Outgoing = tuple[str, Arguments]
"""A tool, and what it would send."""


class Outcome(BaseModel):
    """The `details` of a tool result. No page text: another extension's redaction would miss it here."""

    version: int = 1
    count: int | None = None
    """Results or pages. None if there was no reply to count."""
    failed: int = 0
    cached: bool = False
    trace: str = ""


class Call(BaseModel):
    """A call that a script made."""

    version: int = 1
    tool: str
    input: Arguments
    output: str
    status: Status
    seconds: float
    outcome: Outcome
