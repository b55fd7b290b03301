"""The `watchdog` section of the settings."""

from pydantic import BaseModel, Field


class WatchdogSettings(BaseModel):
    loops: bool = Field(True, description="Whether to correct and stop a model that repeats itself.")
    max_wait_hours: float = Field(
        24, ge=0, description="The longest wait for a provider's quota to come back. 0 never waits."
    )
