"""The `notify` section of the settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from piplug import GlobalOnly

Method = Literal["auto", "desktop", "terminal", "osc9", "osc99", "osc777", "bell"]


def _folded(value: object) -> object:
    return "".join(value.split()).casefold() if isinstance(value, str) else value


class NotifySettings(BaseModel):
    enabled: bool = Field(True, description="Whether to send notifications.")
    method: Annotated[Method, BeforeValidator(_folded)] = Field("auto", description="How they are sent.")
    command: Annotated[list[str], GlobalOnly] = Field(
        [], description="A program and its arguments, to run instead. The title and the text are added."
    )
    min_seconds: float = Field(0, ge=0, description="A run that is shorter ends in silence.")
    dialog_seconds: float = Field(
        10, ge=0, description="How long a dialog that you may have opened yourself waits for a key."
    )
