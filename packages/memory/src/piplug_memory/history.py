"""What is kept beside the memories: the steps that `/memory undo` takes back, and proposals."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from piplug import replace_file
from piplug_memory.memories import Change, Scope

KEPT = 100
UNDO_DAYS = 7
M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class FileEdit:
    """A file's content before and after. None means that there was no file."""

    scope: Scope
    file: str
    before: str | None
    after: str | None

    def without_secrets(self) -> "FileEdit":
        """Deleting a file in which the user had written a secret must not leave a copy."""
        from piplug.likely_secrets import mask_secrets

        return replace(self, before=self.before and mask_secrets(self.before))


class Batch(BaseModel, defer_build=True):
    version: Literal[1] = 1
    session: str
    edits: list[FileEdit]


class Proposal(BaseModel, defer_build=True):
    version: Literal[1] = 1
    change: Change
    quote: str
    """The user's words that it came from."""


@dataclass(frozen=True)
class Log(Generic[M]):
    """The latest records, each in a file of its own, so that two Pis never write the same one."""

    folder: Path
    model: type[M]

    def add(self, record: M) -> None:
        replace_file(self.folder / f"{time.time_ns()}-{os.urandom(3).hex()}.json", record.model_dump_json())
        for path in sorted(self.folder.glob("*.json"))[:-KEPT]:
            path.unlink(missing_ok=True)

    def read(self) -> list[tuple[Path, M]]:
        """The oldest first. One that is damaged, or of a later release, is passed over."""
        records = []
        for path in sorted(self.folder.glob("*.json")):
            with suppress(OSError, ValidationError):
                records.append((path, self.model.model_validate_json(path.read_bytes())))
        return records
