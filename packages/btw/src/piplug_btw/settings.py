"""The `btw` section of the settings."""

from typing import Annotated

from pydantic import Field

from piplug import Env, GlobalOnly, ModelSettings


class BtwSettings(ModelSettings):
    model: Annotated[str | None, Env("BTW_MODEL")] = None
    launch: Annotated[str | None, Env("PI_BTW_LAUNCH"), GlobalOnly] = Field(
        None, description="The shell command that `--window` runs, with `{cmd}` in it."
    )
    pi: Annotated[str | None, Env("PI_BTW_PI"), GlobalOnly] = Field(
        None, description="The Pi executable for `--window`."
    )
