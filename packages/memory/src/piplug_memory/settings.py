"""The settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from piplug import AnyCase


class MemorySettings(BaseModel):
    learn: Annotated[Literal["apply", "propose", "off"], AnyCase] = Field(
        "apply", description="What to do with a lesson from your corrections: save it, offer it, or not look."
    )
