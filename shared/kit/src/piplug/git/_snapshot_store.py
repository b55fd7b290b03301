"""The private repositories that hold snapshots. Each serves one folder, and one process at a time."""

import asyncio
import hashlib
import itertools
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from piplug.git._running import GitOutput, run_git

if TYPE_CHECKING:
    from filelock import BaseFileLock

# These outrank the folder's own .gitattributes, so that bytes go in and come out unchanged.
_ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding\n"
# For a folder that is no repository, and so may have no .gitignore.
_EXCLUDED = "node_modules/\n.venv/\nvenv/\n__pycache__/\n.tox/\n.*_cache/\n.DS_Store\n.hg/\n.svn/\n.jj/\n"
_BYTES_PER_PACK = 16_000_000
_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_FLUSH": "0",
    # Otherwise glibc gives zlib's memory back to the system after each file, and asks for it again.
    "MALLOC_TOP_PAD_": "4000000",
}
_CONFIG = {
    "core.autocrlf": "false",
    "core.compression": "1",
    "core.fsync": "none",
    "core.precomposeUnicode": "false",
    "core.symlinks": "true",
    "core.fileMode": str(os.name != "nt"),
    "core.protectNTFS": str(os.name == "nt"),
    "index.version": "4",
    "index.skipHash": "true",
}


class PrivateRepository:
    """The first of the folder's repositories in `store` that no one else has open."""

    def __init__(self, folder: Path, store: Path) -> None:
        store.mkdir(0o700, parents=True, exist_ok=True)
        paths = (store / f"{_key(folder)}-{number}" for number in itertools.count())
        self.path, self._lock = next((path, lock) for path in paths if (lock := _claim(path)))
        self._folder = folder
        # Where letter case is ignored, a file whose name changed only in case must not look like a new one.
        twins = [folder.with_name(folder.name.swapcase()), folder / ".GIT"]
        self._config = {**_CONFIG, "core.ignoreCase": str(any(it != folder and it.exists() for it in twins))}

    async def create(self) -> None:
        """Empty, whatever was there."""
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        await run_git(self.path.parent, "init", "--quiet", "--bare", "--template=", self.path)
        (self.path / "info").mkdir()
        (self.path / "info/attributes").write_text(_ATTRIBUTES, encoding="utf-8")
        (self.path / "info/exclude").write_text(_EXCLUDED, encoding="utf-8")

    @property
    def location(self) -> dict[str, str]:
        return {"GIT_DIR": str(self.path), "GIT_WORK_TREE": str(self._folder)}

    async def git(self, *arguments: str, input: bytes | None = None) -> GitOutput:
        """Without the user's configuration."""
        env = self.location | _ENV
        return await run_git(self._folder, *arguments, input=input, config=self._config, env=env)

    async def pack(self, names: Iterable[str]) -> None:
        """Store these files' bytes in a few packs, which is quicker and smaller than a file for each."""
        rest = iter(names)
        blobs = await asyncio.to_thread(self._blobs, rest)
        while blobs:
            storing = self.git("fast-import", "--quiet", "--depth=0", input=blobs)
            _, blobs = await asyncio.gather(storing, asyncio.to_thread(self._blobs, rest))

    def _blobs(self, names: Iterator[str]) -> bytes:
        stream = bytearray()
        for name in names:
            # A file that is missed here, or that changes now, is stored when it goes into the index.
            with suppress(OSError), open(f"{self._folder}/{name}", "rb", 0, opener=_open_no_link) as file:
                data = file.read()
                stream += b"blob\ndata %d\n%b\n" % (len(data), data)
            if len(stream) > _BYTES_PER_PACK:
                break
        return bytes(stream)

    def release(self) -> None:
        self._lock.release()


def _open_no_link(path: str, flags: int) -> int:
    """A link may lead to a secret."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0))


def _key(folder: Path) -> str:
    return hashlib.sha256(bytes(folder)).hexdigest()[:16]


def _claim(path: Path) -> "BaseFileLock | None":
    from filelock import FileLock, Timeout

    lock = FileLock(path.with_suffix(".lock"), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _remove(path: Path) -> bool:
    if lock := _claim(path):
        shutil.rmtree(path, ignore_errors=True)
        lock.release()
    return lock is not None


def _repositories(store: Path, pattern: str) -> Iterator[Path]:
    return (it for it in store.glob(pattern) if it.is_dir())


def size_of(path: Path) -> int:
    total = 0
    for folder, _, names in os.walk(path):
        for name in names:
            with suppress(OSError):
                total += max(Path(folder, name).stat().st_size, 4096)
    return total


def erase_snapshots(folder: Path, store: Path) -> bool:
    """Delete what `store` holds of `folder`. False if an open `Snapshots` kept a part from being deleted."""
    return all([_remove(it) for it in _repositories(store, f"{_key(folder.resolve())}-*")])  # noqa: C419


def trim_snapshots(store: Path, *, max_bytes: int, days: float) -> None:
    """Delete the snapshots of folders not used for `days`, and then the oldest until `max_bytes` are left."""
    total = 0
    with suppress(FileNotFoundError):  # another process is trimming
        for used, path in sorted(
            ((it.stat().st_mtime, it) for it in _repositories(store, "*-*")), reverse=True
        ):
            size = size_of(path)
            if not ((total + size > max_bytes or used < time.time() - days * 86_400) and _remove(path)):
                total += size
