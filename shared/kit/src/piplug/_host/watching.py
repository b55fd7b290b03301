"""`piplug run --watch`: Pi reloads when the source of a plugin changes."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from piplug._base.errors import PiError
from piplug._host.catalog import Catalog
from piplug._host.discovery import extension_folders
from piplug._host.files import candidates, top_files
from piplug._session.session import Session

_INTERVAL = 0.25


def _sources(catalog: Catalog) -> Iterator[Path]:
    """Only Python files: an editor's swap file changes its folder, and a plugin may write its own data."""
    for path in list(catalog.setup._inputs.files):
        if path.name == "__init__.py":
            yield from path.parent.glob("[!.]*.py")  # some are imported only when they are needed
        elif path.suffix.lower() == ".py":
            yield path
    for folder in extension_folders(catalog.setup).values():
        for path in candidates(folder):
            yield from (file for file in top_files(path) if not file.name.startswith("."))


def _stamps(catalog: Catalog) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for file in set(_sources(catalog)):
        with suppress(OSError):
            status = file.stat()
            stamps[file] = status.st_mtime_ns, status.st_size
    return stamps


async def reload_on_change(pi: Session, catalog: Catalog) -> None:
    """Waits until the files have stopped changing and the model has stopped working."""
    before = await asyncio.to_thread(_stamps, catalog)
    changed = any(catalog.read_at < saved <= time.time_ns() for saved, _ in before.values())
    while True:
        await asyncio.sleep(_INTERVAL)
        now = await asyncio.to_thread(_stamps, catalog)
        if now != before:
            before, changed = now, True
        elif changed and not pi.background.busy and await pi.is_idle():
            with suppress(PiError):
                await pi.reload()
            changed = not await pi.is_idle()  # a run came between; otherwise the user said no
