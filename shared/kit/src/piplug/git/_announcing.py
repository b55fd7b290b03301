"""Telling other plugins about a change to files that no tool call makes."""

import uuid
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import BaseModel

from piplug._plugin.topics import Topic
from piplug._session.session import Session


class FileChange(BaseModel):
    """What `changing_files` announces, as `piplug.changing_files` and then as `piplug.changed_files`."""

    id: str
    """The same in both announcements."""
    title: str
    paths: list[Path]
    """Empty if any file of the project may change."""
    by_model: bool
    """Whether it is made in a tool or for a child agent, and not by a command of the user's."""


@asynccontextmanager
async def changing_files(pi: Session, title: str, paths: Iterable[Path] = ()) -> AsyncIterator[None]:
    """Put this around code that changes the project's files, so that `/undo` can take the change back.

    In a tool, the change is part of the model's turn. Elsewhere it is a step of its own, named `title`.
    Give `paths` if you know them: nothing else is then counted, and ignored files among them are.
    """
    places, by_model = [pi.cwd / path for path in paths], pi.tool_call_id is not None or pi.is_child
    change = FileChange(id=uuid.uuid4().hex, title=title, paths=places, by_model=by_model)
    await Topic[FileChange]("piplug.changing_files").announce(pi, change)
    try:
        yield
    finally:
        await Topic[FileChange]("piplug.changed_files").announce(pi, change)
