"""Writing files so that half of one is never left behind."""

import os
import stat
import tempfile
from pathlib import Path


def replace_file(path: Path, text: str, *, private: bool = False) -> None:
    """Replace the file behind `path`, keeping symlinks and mode. A new file is its owner's alone."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    draft = Path(name)
    try:
        # In JSON, the backslash form of a lone surrogate is its correct escape.
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        if target.exists() and not private:
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def create_file(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Make a file that is not there yet, and its folders. If the disk is full, nothing is left of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode, exist_ok=False)
    try:
        path.write_bytes(data)
    except OSError:
        path.unlink()
        raise
