"""A private folder for confined commands. They can write in its `tmp`, and only read the rest."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_PREFIX = "piplug-scratch-"


class Scratch:
    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self._lock = _lock(self.root)
        self.tmp = self.root / "tmp"
        self.tmp.mkdir()
        self.lists = self.root / "refusals"
        self.lists.mkdir()
        self.used = False
        """Once a command may have run, `tmp` can hold links to anywhere, and only commands write in it."""
        self._paths = [self.tmp, self.lists]

    def store(self, suffix: str, content: bytes) -> str:
        """A file that commands cannot change. Its name is new, as a running one may be reading the last."""
        path = self.root / f"{len(self._paths)}{suffix}"
        path.write_bytes(content)
        self._paths.append(path)
        return str(path)

    def is_intact(self) -> bool:
        return all(path.exists() for path in self._paths)

    def close(self) -> None:
        _remove(self.root)
        os.close(self._lock)


def remove_abandoned() -> None:
    """Those that a killed host left behind. A folder gets its `tmp` only once it is locked."""
    for root in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if root.lstat().st_uid == os.getuid() and (root / "tmp").exists():
                lock = _lock(root)
                _remove(root)
                os.close(lock)


def _lock(root: Path) -> int:
    assert sys.platform != "win32"
    import fcntl

    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(root: Path) -> None:
    # Not TemporaryDirectory: before Python 3.11.8, its clean-up changes modes through symlinks.
    with suppress(OSError, RecursionError):
        for parent, names, _ in os.walk(root):
            for folder in (Path(parent, name) for name in names):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(root)
