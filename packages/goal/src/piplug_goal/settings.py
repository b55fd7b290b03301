"""The `goal` section of the settings."""

from pydantic import BaseModel, Field


class GoalSettings(BaseModel):
    rounds: int = Field(20, ge=1, description="How often a goal is checked before it is paused.")
    minutes: float = Field(
        120, gt=0, allow_inf_nan=False, description="How long the agent may work on a goal."
    )
    cost: float = Field(
        20,
        gt=0,
        allow_inf_nan=False,
        description="How many dollars a goal may cost, with its reviews and workers.",
    )
    idle_rounds: int = Field(3, ge=1, description="How many rounds in a row may make no progress.")
    check_minutes: float = Field(
        10, gt=0, allow_inf_nan=False, description="How long the command of `--until` may take."
    )
