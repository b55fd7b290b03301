"""Starts a tool's cache from the real one: `python -IS _copy_cache.py REAL COPY [options]`.

It runs inside the sandbox. Times are kept, since build tools go by them.
"""

import argparse
import os
import re
import shutil
import tempfile
import time
from pathlib import Path

# Past this, the tool builds what it misses.
_MAX_SECONDS = 10


def _copy(real: Path, copy: Path, link: str, skip: str) -> None:
    deadline, folders = time.monotonic() + _MAX_SECONDS, [""]
    while folders:
        folder = folders.pop()
        for entry in list(os.scandir(real / folder)):
            name = folder + entry.name
            if time.monotonic() > deadline:
                raise TimeoutError
            if re.search(skip, name):
                continue
            if entry.is_dir(follow_symlinks=False):
                (copy / name).mkdir()
                folders.append(f"{name}/")
            elif entry.is_file(follow_symlinks=False) and not re.search(link, name):
                status = entry.stat()
                with os.fdopen(os.open(copy / name, os.O_WRONLY | os.O_CREAT, status.st_mode), "wb") as file:
                    with Path(entry).open("rb") as source:
                        shutil.copyfileobj(source, file)
                    file.flush()
                    os.utime(file.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
            else:
                (copy / name).symlink_to(entry.path)


def _main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("real", type=Path)
    parser.add_argument("copy", type=Path)
    parser.add_argument("--link", default="^$", help="a pattern for the files to link to, and not copy")
    parser.add_argument("--skip", default="^$", help="a pattern for the paths to leave out")
    parser.add_argument("--partial", action="store_true", help="a part of this cache is of use")
    given = parser.parse_args()
    if not given.real.is_dir() or given.copy.exists():
        return
    draft = Path(tempfile.mkdtemp(dir=given.copy.parent))
    try:
        _copy(given.real.resolve(), draft, given.link, given.skip)
        draft.rename(given.copy)
    except TimeoutError:
        if given.partial:
            draft.rename(given.copy)
    finally:
        given.copy.mkdir(exist_ok=True)  # so that a copy which failed is not tried again
        shutil.rmtree(draft, ignore_errors=True)


if __name__ == "__main__":
    _main()
