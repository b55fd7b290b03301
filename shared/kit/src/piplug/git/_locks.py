"""Locks that all Pis on a repository share. The operating system lets go of one when its process ends."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from piplug._base.errors import PluginError
from piplug.git._running import run_git

SECONDS_FOR_GIT = 300
_POLL = 0.01


class WorktreeBusyError(PluginError):
    """Another process, or another task of this one, holds the worktree."""


@asynccontextmanager
async def locked(repository: Path, name: str, seconds: float) -> AsyncIterator[Path]:
    from filelock import FileLock, Timeout

    common = repository / (await run_git(repository, "rev-parse", "--git-common-dir")).text
    lock, deadline = FileLock(common / "piplug" / f"{name}.lock"), time.monotonic() + seconds
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if time.monotonic() >= deadline:
                raise WorktreeBusyError(f"Another Pi is using {name}. Try again when it is done.") from None
            await asyncio.sleep(_POLL)
    try:
        yield Path(lock.lock_file)
    finally:
        lock.release()
