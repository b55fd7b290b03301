"""The `lean` section of the settings."""

from pydantic import BaseModel, Field


class LeanSettings(BaseModel):
    enabled: bool = Field(True, description="Whether a session starts with lean on.")
    keep_replies: int = Field(
        10, ge=1, description="For how many replies a tool's result stays, unless a later one replaces it."
    )
    keep_tools: list[str] = Field([], description="More tools whose calls always stay. `*` matches anything.")
    keep_files: list[str] = Field([], description="More files whose text always stays, such as `docs/*.md`.")
    output_characters: int = Field(
        12_000, ge=1_000, description="How much of a failed command's output the model gets."
    )
    user_characters: int = Field(
        20_000, ge=0, description="How much of your own words the model gets again after a compaction."
    )
    image_megabytes: float = Field(
        16, gt=0, description="The size of a request with images, for a model whose limit Pi does not know."
    )
