"""What the session keeps of side questions."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from piplug.messages import ImagePart


def _new_id() -> str:
    return uuid.uuid4().hex[:12]


class Use(BaseModel):
    tool: str
    subject: str
    status: Literal["running", "done", "failed"] = "running"


class Turn(BaseModel):
    """A question and its answer. It is stored once it is no longer running."""

    version: int = 1
    id: str = Field(default_factory=_new_id)
    thread: str
    question: str
    images: list[ImagePart] = Field(default_factory=list)
    steps: list[str | Use] = Field(default_factory=list)
    status: Literal["running", "completed", "length", "cancelled", "error"] = "running"
    error: str | None = None
    model: str = ""
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0

    @property
    def answer(self) -> str:
        """What the model said last, without its remarks between tool calls."""
        return next((step for step in reversed(self.steps) if isinstance(step, str) and step.strip()), "")


class Cleared(BaseModel):
    version: int = 1
    threads: list[str]


class Handed(BaseModel):
    version: int = 1
    kind: Literal["answer", "summary"]
    question: str
    text: str
    note: str = ""


@dataclass
class Thread:
    id: str = field(default_factory=_new_id)
    turns: list[Turn] = field(default_factory=list)

    @property
    def running(self) -> bool:
        return any(turn.status == "running" for turn in self.turns)

    @property
    def answered(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.answer and turn.status != "running"]


def gather(turns: Iterable[Turn], cleared: Iterable[Cleared]) -> list[Thread]:
    """The thread that was used last comes first. Of two turns with one id, the later counts."""
    gone = {thread for record in cleared for thread in record.threads}
    threads: dict[str, Thread] = {}
    for turn in {turn.id: turn for turn in turns if turn.thread not in gone}.values():
        thread = threads.pop(turn.thread, Thread(turn.thread))
        threads[thread.id] = thread
        thread.turns.append(turn)
    return list(reversed(threads.values()))
