"""The settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from piplug import AnyCase, GlobalOnly


class SessionsSettings(BaseModel):
    other_projects: Annotated[Literal["ask", "allow", "deny"], AnyCase, GlobalOnly] = Field(
        "ask", description="Whether the model may look at the sessions of other projects."
    )
