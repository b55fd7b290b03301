"""The `read-only` section of the settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from piplug._settings.layers import GlobalOnly, Settings

MechanismName = Literal["bubblewrap", "landlock", "seatbelt", "allowlist"]


class Options(BaseModel, frozen=True):
    network: Annotated[bool, GlobalOnly] = Field(False, description="Let commands use TCP and UDP.")
    sockets: Annotated[bool, GlobalOnly] = Field(False, description="Let commands use Unix sockets.")
    tools: Annotated[tuple[str, ...], GlobalOnly] = Field(
        (), description="More tools that only read. `*` stands for any text."
    )
    mechanism: Annotated[MechanismName | Literal["auto"], GlobalOnly] = Field(
        "auto", description="What keeps the shell read-only."
    )


SETTINGS = Settings("read-only", Options)
