"""How an attempt ends, and what it leaves in its worktree."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from piplug import PluginError
from piplug.git import ChangedFile

Status = Literal[
    "completed",
    "failed",
    "parked",
    "released",
    "stopped",
    "superseded",
    "interrupted",
    "elsewhere",
    "aborted",
    "no result",
    "turn limit",
    "cost limit",
    "time limit",
    "output limit",
    "request limit",
]
"""`parked`: it did not pass its check or review. `elsewhere`: another session has the attempt."""


@dataclass(frozen=True)
class Ending:
    status: Status
    reason: str = ""


class Ended(Exception):
    """An attempt is over without success."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.ending = Ending(status, reason)


class Changes(BaseModel, frozen=True):
    """What is on an item's branch. `unsaved` ones are still in its folder, uncommitted."""

    state: Literal["unapplied", "unsaved", "none", "applied", "discarded"]
    branch: str
    base: str = ""
    files: tuple[ChangedFile, ...] = ()
    """The first few of `count`."""
    count: int = 0
    conflicts: tuple[str, ...] = ()
    """The files that kept the last apply from happening."""
    folder: str = ""
    """Set if the folder is still there."""
    why_kept: str = ""

    @property
    def waiting(self) -> bool:
        """Whether there is something to apply or discard."""
        return self.state in ("unapplied", "unsaved")


class Refused(PluginError):
    """The first line is for anyone. The second tells a model which call would work."""

    def __init__(self, cause: str, instead: str) -> None:
        super().__init__(f"{cause}\n{instead}")
        self.cause = cause
