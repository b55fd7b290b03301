"""The settings. They bound a history that all projects share, so no project may set them."""

from typing import Annotated

from pydantic import BaseModel, Field

from piplug import GlobalOnly


class Limits(BaseModel):
    max_megabytes: Annotated[float, GlobalOnly] = Field(
        200, ge=1, le=1e6, description="For all projects together. The oldest turns go first."
    )
    max_file_megabytes: Annotated[float, GlobalOnly] = Field(
        10, gt=0, le=500, description="A larger file is not copied, and cannot be restored."
    )
    days: Annotated[float, GlobalOnly] = Field(30, gt=0, description="How long a turn is kept.")
    max_files: Annotated[int, GlobalOnly] = Field(
        200_000, ge=0, description="In a project with more files, only edit and write are covered."
    )
    max_snapshot_megabytes: Annotated[float, GlobalOnly] = Field(
        2_000,
        ge=1,
        le=1e6,
        description="For the snapshots of all projects together. In a larger project, only edit and write "
        "are covered.",
    )

    @property
    def snapshot_bytes(self) -> int:
        return int(self.max_snapshot_megabytes * 1e6)

    @property
    def total_bytes(self) -> int:
        return int(self.max_megabytes * 1e6)

    @property
    def file_bytes(self) -> int:
        return int(self.max_file_megabytes * 1e6)
