"""The settings."""

from typing import Annotated

from pydantic import Field

from piplug import Env, ModelSettings


class VisionSettings(ModelSettings):
    enabled: bool = Field(True, description="Whether images are described for a text-only model.")
    provider: Annotated[str | None, Env("PI_VISION_PROVIDER", fallback=True)] = None
    model: Annotated[str | None, Env("PI_VISION_MODEL", fallback=True)] = None
