"""The `todo` section of the settings."""

from pydantic import BaseModel, Field


class TodoSettings(BaseModel):
    remind: bool = Field(True, description="Remind the model once if it stops with items open.")
    from_plans: bool = Field(True, description="Fill the list from a plan that you approve.")
