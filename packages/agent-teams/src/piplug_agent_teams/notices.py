"""What the leader is told. The model's text and the user's row are both made from these fields."""

import re
from typing import Literal

from pydantic import BaseModel, Field, model_validator

from piplug_agent_teams.endings import Changes, Status
from piplug_agent_teams.mail import new_id

_OLD_ADVICE = re.compile(
    r"^(?:The work is \S+ )?(?:To retry from its transcript|It stays with this worker until).*\n?",
    re.MULTILINE,
)


class Notice(BaseModel, frozen=True):
    """A report, a message from a worker, or word that the user has applied or discarded changes."""

    id: str = Field(default_factory=new_id)
    worker: str
    status: Status | Literal["message", "question", "applied", "discarded"]
    work: str | None = None
    subject: str = ""
    reason: str = ""
    """Why it ended so, or what it passed."""
    result: str = ""
    """The worker's own words."""
    changes: Changes | None = None
    user_said: str = ""
    """What the user wrote to the worker meanwhile."""
    advice: str = ""
    """For the model alone."""
    seconds: float | None = None
    quiet: bool = False
    """It joins the conversation, and starts no run."""
    batch: str | None = None
    """The mark of the message that it was sent in."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, stored: object) -> object:
        """Version 2 of the entries, and 1 of the message, stored a notice as the model read it."""
        if not (isinstance(stored, dict) and "text" in stored):
            return stored
        head, _, rest = stored["text"].partition("\n")
        reason = "" if stored["status"] in ("message", "question") else head.partition(". ")[2]
        advice = "".join(_OLD_ADVICE.findall(rest)) if reason else ""
        reason = reason.replace("It failed its gate twice.", "It did not pass, twice.")
        result = _OLD_ADVICE.sub("", rest) if advice else rest
        return {**stored, "reason": reason, "result": result.strip(), "advice": advice.strip()}


class Reports(BaseModel):
    version: int = 2
    notices: list[Notice]
