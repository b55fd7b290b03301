"""The records that undo stores in the session, keeps in Pi's memory, and hears from other plugins."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

LEFT_OUT = "you left it out"
JOBS = "What a background job changed while the model was not waiting for it may not be covered."
_NAMES_LISTED = 30


class Report(BaseModel):
    """What an undo or a redo did."""

    version: Literal[1] = 1
    action: Literal["undo", "redo"]
    prompt: str
    restored: list[str]
    left: dict[str, str]
    """Files that were not restored, with the reason."""
    shell: bool
    """Whether a turn ran commands whose changes are not known."""
    turns: int = 1
    """How many turns, from `prompt` on."""
    git: bool = False
    """Whether a turn made commits, moved branches or staged files."""
    jobs: bool = False
    """Whether a turn left a background job running."""

    @property
    def failed(self) -> bool:
        return any(reason != LEFT_OUT for reason in self.left.values())

    @property
    def lines(self) -> list[str]:
        done = "Undone" if self.action == "undo" else "Redone"
        left = [
            f"Left as it is: {name}." if reason == LEFT_OUT else f"Not restored: {name}, because {reason}."
            for name, reason in self.left.items()
        ]
        return [
            f"{done}: {listed(self.restored)}." if self.restored else "No file was changed.",
            *left[:_NAMES_LISTED],
            *([f"Nor were {len(left) - _NAMES_LISTED:,} more files."] if left[_NAMES_LISTED:] else []),
            *(["What its shell commands changed is left as it is."] if self.shell else []),
            *(["Commits, branches and what is staged are left as they are."] if self.git else []),
            *([JOBS] if self.jobs else []),
        ]


class Rewound(BaseModel):
    """Where /rewind took the conversation, and what became of the files."""

    version: Literal[1] = 1
    prompt: str
    files: Report | None = None


class HeldSecrets(BaseModel):
    """The copies of files that look secret, in Base64."""

    key: str = ""
    copies: dict[str, str] = Field(default_factory=dict)


class Job(BaseModel):
    """A job of piplug-jobs that goes on outside any tool call."""

    name: str


class Announced(BaseModel):
    """A change that a plugin makes inside `piplug.git.changing_files`."""

    id: str
    title: str
    paths: list[Path]
    by_model: bool


def listed(names: list[str], most: int = _NAMES_LISTED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
