"""The `worktree` section of the settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from piplug import AnyCase


class WorktreeSettings(BaseModel):
    start: Annotated[Literal["ask", "head", "uncommitted"], AnyCase] = Field(
        "ask",
        description="What a new worktree starts from if you have uncommitted work. "
        "Outside the terminal, `ask` means `head`.",
    )
