"""The project, the home folder and the temporary folders."""

import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Places:
    projects: Sequence[Path]
    """The caller's folder, and then its leader's."""
    home: Path
    temporary: Sequence[Path]

    @classmethod
    def around(cls, *projects: Path) -> Self:
        temporary = [Path(folder).resolve() for folder in {tempfile.gettempdir(), "/tmp", "/var/tmp"}]
        return cls([folder.resolve() for folder in projects], Path.home().resolve(), temporary)

    def project_of(self, path: Path) -> Path | None:
        """Started in the home folder or above it, Pi has no project to speak of."""
        holding = (it for it in self.projects if path.is_relative_to(it))
        return next((it for it in holding if not self.home.is_relative_to(it)), None)

    def name(self, path: Path | str) -> str:
        """As short as it can be written."""
        path = Path(path)
        if self.projects[0] in path.parents:
            return path.relative_to(self.projects[0]).as_posix()
        return f"~/{path.relative_to(self.home).as_posix()}" if self.home in path.parents else str(path)


def folded(path: Path | str) -> str:
    """One spelling for all that a file system which ignores letter case and accents' forms takes as one."""
    text = str(path).replace("\\", "/").rstrip("/")
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode()).casefold()


def is_within(path: str, folder: str) -> bool:
    """Both are `folded`."""
    return path == folder or path.startswith(f"{folder}/")


def upwards(key: str) -> Iterator[str]:
    """A folded path, and then each folder that it is in."""
    while key:
        yield key
        key = key.rpartition("/")[0]
