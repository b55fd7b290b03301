"""The files in `plans/`."""

import itertools
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from piplug import PluginError, create_file
from piplug_plan_mode.document import MAX_CHARACTERS, Document, slug_of

_MAX_BYTES = 4 * MAX_CHARACTERS + 100


def read(path: Path) -> Document | None:
    try:
        if not path.is_file():
            return None
        if path.stat().st_size > _MAX_BYTES:
            raise PluginError(f"It is over the limit of {MAX_CHARACTERS:,} characters.")
        return Document.decode(path.read_bytes())
    except OSError as error:
        raise PluginError(f"{error.strerror}.") from error


def write(folder: Path, name: str | None, document: Document) -> str:
    """Replace the file called `name`, or make a new one. Returns its name."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not name:
            return _create(folder, slug_of(document.text), document.encode())
        descriptor, draft = tempfile.mkstemp(dir=folder, prefix=".")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(document.encode())
            Path(draft).replace(folder / name)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise PluginError(f"The plan cannot be saved in {folder}: {error.strerror}.") from error
    return name


def _create(folder: Path, slug: str, data: bytes) -> str:
    numbers, name = itertools.count(2), f"{slug}.md"
    while True:
        with suppress(FileExistsError):
            create_file(folder / name, data, 0o600)
            return name
        name = f"{slug}-{next(numbers)}.md"
