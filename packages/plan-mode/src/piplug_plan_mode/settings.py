"""The `plan-mode` section of the settings."""

from typing import Annotated

from piplug import Env, ModelSettings


class PlanSettings(ModelSettings):
    model: Annotated[str | None, Env("PI_PLAN_MODE_MODEL", fallback=True)] = None
