"""The `statusline` section of the settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from piplug import AnyCase

Segment = Annotated[
    Literal[
        "session", "folder", "branch", "model", "context", "cost", "tokens", "cache", "speed", "statuses"
    ],
    AnyCase,
]


class StatuslineSettings(BaseModel):
    enabled: bool = Field(True, description="Whether the line takes the place of Pi's footer.")
    segments: list[Segment] = Field(
        ["session", "branch", "model", "context", "cost", "cache", "speed", "statuses"],
        min_length=1,
        max_length=20,
        description="What it shows, from left to right.",
    )
    priority: dict[Segment, int] = Field({}, description="On a narrow screen, the lowest goes first.")
    name_tool: bool = Field(False, description="Whether the model gets a tool to title the session.")
