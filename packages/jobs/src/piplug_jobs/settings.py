"""The `jobs` section of the settings."""

from pydantic import BaseModel, Field


class JobSettings(BaseModel):
    ready_seconds: float = Field(30, gt=0, le=3600, description="How long `start` waits for a `ready` line.")
    output_characters: int = Field(
        4000, ge=500, le=40_000, description="The most output that the model gets at one time."
    )
    log_megabytes: int = Field(4, ge=1, le=32, description="The most that one job's log takes on disk.")
