"""Reading a file as it is, and putting it back as it was."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Content:
    """`data` is None where there is no file, or where `problem` says why there is no copy of it."""

    data: bytes | None = None
    mode: int = 0
    problem: str = ""

    @cached_property
    def fingerprint(self) -> str:
        return self.problem if self.data is None else f"{self.mode:o} {hashlib.sha256(self.data).hexdigest()}"


def locate(written: str, cwd: Path, *, existing: bool) -> Path:
    """The file that Pi changes for this argument. For an `existing` one, Pi forgives typography."""
    if written.startswith("file://"):
        written = unquote(urlsplit(written).path)
        written = written.removeprefix("/") if os.name == "nt" else written
    elif written == "~" or written.startswith(("~/", f"~{os.sep}")):
        written = f"{Path.home()}{written[1:]}"
    # Pi takes `..` out before it follows links.
    path = Path(os.path.normpath(cwd / written))
    return Path(os.path.realpath(_respelled(path) if existing else path))


def _respelled(path: Path) -> Path:
    if os.path.lexists(path) or path == path.parent:
        return path
    folder = _respelled(path.parent)
    alike = [it for it in folder.iterdir() if _plain(it.name) == _plain(path.name)] if folder.is_dir() else []
    return min(alike, key=lambda it: (it.name != path.name, it), default=folder / path.name)


def _plain(name: str) -> str:
    return re.sub(r"\s", " ", unicodedata.normalize("NFD", name)).replace("’", "'")


def read(path: Path, limit: int) -> Content:
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            return Content(problem="it is not a regular file")
        if status.st_size > limit:
            return Content(problem=f"it is larger than {limit / 1e6:g} MB")
        return Content(path.read_bytes(), stat.S_IMODE(status.st_mode))
    except (FileNotFoundError, NotADirectoryError):
        return Content()
    except OSError as error:
        return Content(problem=f"it cannot be read ({error.strerror})")


def missing_folders(path: Path) -> int:
    """How many folders a write to `path` has to make."""
    return next((count for count, folder in enumerate(path.parents) if folder.exists()), 0)


def write(path: Path, content: Content) -> None:
    """In place, as Pi writes, so that hard links, the owner and open editors stay with the file."""
    if content.data is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(content.mode | stat.S_IWUSR)
    # Not emptied first: if the disk fills up, the file still has the room to take its old bytes back.
    with path.open("r+b") as file:
        file.write(content.data)
        file.truncate()
    if stat.S_IMODE(path.stat().st_mode) != content.mode:
        path.chmod(content.mode)


def remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
